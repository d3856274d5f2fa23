"""DJI OcuSync, told from LTE, which has the same carrier spacing and cyclic prefix."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from .link import (
    CONTROL_SCORE,
    GLIMPSE_SCORE,
    OCUSYNC_CONTROL,
    OCUSYNC_VIDEO,
    SUSPECT_SCORE,
    VIDEO_SCORE,
    Link,
)
from .survey import Observation, Survey

_BANDS_HZ = ((2400e6, 2483.5e6), (5150e6, 5250e6), (5645e6, 5945e6))
_LEAST_SHARE_IN_BAND = 0.75
_VIDEO_WIDTHS_HZ = (9e6, 18e6, 36e6)
_WIDTH_TOLERANCE = 0.08
_CONTROL_WIDTHS_HZ = (2.2e6, 7.6e6)
_FILTER_EDGE = 0.33
"""Beyond this share of the sample rate, a band's edge may be the receiver's own."""
_ALIAS_REACH = 0.2
_UNBROKEN_S, _ON_AIR_PER_GAP_S = 0.02, 0.04
_SURE_ON_AIR_S = 2.4e-3
_DRONEID_ON_AIR_S = 1.6e-3
_SURE_GLIMPSE, _SURE_PACKET = 60.0, 30.0
_PACKET_S = (0.42e-3, 0.62e-3)


class _Sighting(NamedTuple):
    survey: Survey
    seen: Observation

    def link(self, family: str, score: float) -> Link:
        return Link.of(family, self.survey, self.seen, score)

    @property
    def cut_edges(self) -> int:
        limit_hz = _FILTER_EDGE * self.survey.sample_rate_hz - self.seen.width_hz / 2
        return (self.seen.offset_hz > limit_hz) + (-self.seen.offset_hz > limit_hz)

    @property
    def is_whole_video(self) -> bool:
        """Whether it has a video mode's width, or fills a view that is narrower."""
        width_hz = self.seen.width_hz
        ends_in_view = abs(self.seen.offset_hz) + width_hz / 2 < 0.485 * self.survey.sample_rate_hz
        fits = any(abs(width_hz / hz - 1) <= _WIDTH_TOLERANCE for hz in _VIDEO_WIDTHS_HZ)
        return (fits and ends_in_view) or self.cut_edges == 2

    @property
    def is_out_of_band(self) -> bool:
        """Cellular networks are licensed next door, and OcuSync is not."""
        center_hz, rate_hz = self.survey.center_hz, self.survey.sample_rate_hz
        offset_hz, width_hz = self.seen.offset_hz, self.seen.width_hz
        if not center_hz:
            return False
        offsets_hz = [offset_hz]
        # What hugs one edge of the view may have leaked in past the other.
        if self.cut_edges and abs(offset_hz) - width_hz / 2 > _ALIAS_REACH * rate_hz:
            offsets_hz.append(offset_hz - math.copysign(rate_hz, offset_hz))
        return not all(_is_in_band(center_hz + hz, width_hz) for hz in offsets_hz)


def _is_in_band(frequency_hz: float, width_hz: float) -> bool:
    low_hz, high_hz = frequency_hz - width_hz / 2, frequency_hz + width_hz / 2
    inside_hz = max(min(high_hz, top) - max(low_hz, bottom) for bottom, top in _BANDS_HZ)
    return inside_hz >= _LEAST_SHARE_IN_BAND * width_hz


def find_ocusync(surveys: Sequence[Survey]) -> list[Link]:
    """The video and control links in one window's surveys."""
    links: list[Link] = []
    packets: list[_Sighting] = []
    wide: list[_Sighting] = []
    droneids = [seen for s in surveys for seen in s.observations if seen.kind == "droneid"]
    for channel in _channels(surveys, droneids):
        typical = _typical(channel)
        on_air_s = sum(sighting.seen.duration_s for sighting in channel)
        gaps = sum(sighting.seen.detail for sighting in channel)
        if typical.is_out_of_band or _never_pauses(channel):
            wide += channel
        elif typical.seen.width_hz > _CONTROL_WIDTHS_HZ[1] or typical.cut_edges:
            links.append(typical.link(OCUSYNC_VIDEO, _video_score(typical, on_air_s, gaps)))
            wide += channel
        elif typical.seen.width_hz >= _CONTROL_WIDTHS_HZ[0] and gaps:
            packets += channel
    for survey in surveys:
        packets += (
            _Sighting(survey, seen)
            for seen in survey.observations
            if seen.kind == "burst"
            and seen.significance
            and not any(_is_part_of(seen, droneid) for droneid in droneids)
        )
    packets = [packet for packet in packets if _is_control_packet(packet, wide)]
    return links + _control_links(packets)


def _typical(channel: list[_Sighting]) -> _Sighting:
    """The one of median width, weighted by significance."""
    ordered = sorted(channel, key=lambda sighting: sighting.seen.width_hz)
    weights = list(accumulate(sighting.seen.significance for sighting in ordered))
    return ordered[bisect_left(weights, weights[-1] / 2)]


def _never_pauses(channel: list[_Sighting]) -> bool:
    """OcuSync pauses every 5 ms for its uplink, though Wi-Fi hides some of the pauses."""
    seen = [sighting.seen for sighting in channel]
    on_air_s = sum(one.duration_s for one in seen)
    unbroken_s = sum(
        one.duration_s for one in seen if one.duration_s > _UNBROKEN_S and not one.detail
    )
    gaps = sum(one.detail for one in seen)
    return unbroken_s > on_air_s / 2 or on_air_s > _ON_AIR_PER_GAP_S * max(gaps, 0.25)


def _channels(surveys: Sequence[Survey], droneids: list[Observation]) -> list[list[_Sighting]]:
    """Sightings of wide OFDM, gathered by tuning and frequency."""
    channels: list[list[_Sighting]] = []

    for survey in surveys:
        for seen in survey.observations:
            if seen.kind != "ofdm" or _is_droneid(survey, seen, droneids):
                continue
            for channel in channels:
                first = channel[0]
                if first.survey.center_hz == survey.center_hz and _overlap(first.seen, seen):
                    channel.append(_Sighting(survey, seen))
                    break
            else:
                channels.append([_Sighting(survey, seen)])
    return channels


def _overlap(one: Observation, other: Observation) -> bool:
    return abs(one.offset_hz - other.offset_hz) < max(one.width_hz, other.width_hz) / 2


def _is_part_of(burst: Observation, droneid: Observation) -> bool:
    return abs(burst.start_s - droneid.start_s) < droneid.duration_s and _overlap(burst, droneid)


def _is_droneid(survey: Survey, seen: Observation, droneids: list[Observation]) -> bool:
    bursts = sum(
        survey.start_s - 3e-3 < burst.start_s < survey.end_s and _overlap(burst, seen)
        for burst in droneids
    )
    return seen.duration_s <= bursts * _DRONEID_ON_AIR_S


def _video_score(best: _Sighting, on_air_s: float, gaps: float) -> float:
    tuned = bool(best.survey.center_hz)
    # With no frequency to go by, only the width tells OcuSync from LTE at the edge of the view.
    whole = best.is_whole_video
    if gaps and on_air_s >= _SURE_ON_AIR_S and (whole or (tuned and best.seen.width_hz >= 3e6)):
        return VIDEO_SCORE
    if whole and on_air_s < _SURE_ON_AIR_S and (gaps or tuned):
        return GLIMPSE_SCORE if best.seen.significance >= _SURE_GLIMPSE else SUSPECT_SCORE
    return SUSPECT_SCORE


def _is_control_packet(packet: _Sighting, wide: list[_Sighting]) -> bool:
    if packet.is_out_of_band or packet.cut_edges > (packet.seen.kind == "burst"):
        return False
    # Parts of a wide signal look like packets, and so do their images and aliases.
    return not any(
        other.survey.center_hz == packet.survey.center_hz
        and (
            _overlap(other.seen, packet.seen)
            or other.seen.strength_dbfs > packet.seen.strength_dbfs + 15
        )
        for other in wide
    ) and (bool(packet.survey.center_hz) or _has_packet_length(packet))


def _has_packet_length(packet: _Sighting) -> bool:
    """LTE's shortest allocation lasts twice as long."""
    if packet.seen.kind == "ofdm":
        return packet.seen.duration_s <= 2 * _PACKET_S[0] * packet.seen.detail
    return _PACKET_S[0] <= packet.seen.duration_s <= _PACKET_S[1]


def _control_links(packets: list[_Sighting]) -> list[Link]:
    if not packets:
        return []
    link = max(packets, key=lambda packet: packet.seen.start_s).link(OCUSYNC_CONTROL, SUSPECT_SCORE)
    channels = {round((p.survey.center_hz + p.seen.offset_hz) / 1e6) for p in packets}
    hops = max(channels) - min(channels) > 1
    sure = sum(p.seen.significance >= _SURE_PACKET and _has_packet_length(p) for p in packets)
    if (hops and len(packets) + sure >= 4) or (link.tuning_hz and sure >= 3):
        return [replace(link, score=CONTROL_SCORE)]
    return [link]
