"""DJI OcuSync and O4, and Autel's like link, told from LTE and 5G, which have the same symbols."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from .link import (
    CONTROL_CEILING,
    OCUSYNC_CONTROL,
    OCUSYNC_VIDEO,
    SUSPECT_SCORE,
    VIDEO_CEILING,
    Link,
    graded,
)
from .survey import Observation, Survey

_BANDS_HZ = ((2400e6, 2483.5e6), (5150e6, 5945e6))
_LEAST_SHARE_IN_BAND = 0.75
_NARROWEST_VIDEO_HZ = 8.2e6
_CONTROL_WIDTHS_HZ = (2.2e6, 7.6e6)
_FILTER_EDGE = 0.33
"""Beyond this share of the sample rate, a band's edge may be the receiver's own."""
_ALIAS_REACH = 0.2
_UNBROKEN_S, _ON_AIR_PER_GAP_S = 0.02, 0.04
_SURE_ON_AIR_S = 2.4e-3
_DRONEID_ON_AIR_S = 1.6e-3
_CELL_REACH_HZ, _CELL_MEMORY_S = 10e6, 8.0
_SLICE_S, _CLEAR_SLICE, _CLEAR_SLICE_IN_BAND = 0.5e-3, 22.5, 19.5
"""Where a slice's prefix is weaker than this, a cell's own signals may be too weak to find."""
_O4_BURST_S = 1.5e-3
_SUBFRAME_S = (0.66e-3, 1.15e-3)
"""LTE sends to and from a phone or a car for this long, and no known control link does."""
_PACKET_S = (0.39e-3, 0.62e-3)
_BRIEF_S, _GLIMPSE_CEILING = 0.012, 3.0
# Sums of significances that score 0.
_VIDEO_LIMIT, _GLIMPSE_LIMIT, _CONTROL_LIMIT = 110.0, 45.0, 65.0
_MOST_OF_A_PACKET = 50.0
"""One packet is not a link, however clear it is."""


class _Signal(NamedTuple):
    survey: Survey
    seen: Observation

    def link(self, family: str, score: float) -> Link:
        return Link.of(family, self.survey, self.seen, score)

    @property
    def frequency_hz(self) -> float:
        return self.survey.center_hz + self.seen.offset_hz

    @property
    def spacing_hz(self) -> float:
        return 30e3 if self.seen.kind == "ofdm-30khz" else 15e3

    @property
    def cut_edges(self) -> int:
        limit_hz = _FILTER_EDGE * self.survey.sample_rate_hz - self.seen.width_hz / 2
        return (self.seen.offset_hz > limit_hz) + (-self.seen.offset_hz > limit_hz)

    @property
    def is_whole_video(self) -> bool:
        """Whether it has a video mode's width, or fills a view that is narrower."""
        return self.seen.width_hz >= _NARROWEST_VIDEO_HZ or self.cut_edges == 2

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


class OcuSyncFinder:
    """Remembers where it has found cellular signals, since not every survey looks for them."""

    def __init__(self) -> None:
        self._cells: list[_Signal] = []

    def find(self, surveys: Sequence[Survey]) -> list[Link]:
        """The video and control links in one window's surveys."""
        signals = [
            _Signal(survey, seen)
            for survey in surveys
            for seen in survey.observations
            if seen.significance
        ]
        now_s = surveys[-1].end_s
        self._cells = [c for c in self._cells if abs(now_s - c.survey.end_s) < _CELL_MEMORY_S]
        self._cells += [signal for signal in signals if signal.seen.kind == "cellular"]
        droneids = [seen for _, seen in signals if seen.kind == "droneid"]
        links: list[Link] = []
        wide: list[_Signal] = []
        packets = [
            signal
            for signal in signals
            if signal.seen.kind == "burst"
            and not any(_is_part_of(signal.seen, droneid) for droneid in droneids)
        ]
        for channel in _channels(signals, droneids):
            typical = _typical(channel)
            if typical.is_out_of_band or self._is_cellular(typical) or _never_pauses(channel):
                wide += channel
            elif typical.seen.width_hz > _CONTROL_WIDTHS_HZ[1] or typical.cut_edges:
                is_brief = now_s - surveys[0].start_s < _BRIEF_S
                links.append(typical.link(OCUSYNC_VIDEO, _video_score(typical, channel, is_brief)))
                wide += channel
            elif typical.seen.width_hz >= _CONTROL_WIDTHS_HZ[0]:
                packets += [signal for signal in channel if signal.seen.detail]
        packets = [p for p in packets if _is_control_packet(p, wide) and not self._is_cellular(p)]
        return links + _control_links(packets)

    def _is_cellular(self, signal: _Signal) -> bool:
        reach_hz = max(_CELL_REACH_HZ, signal.seen.width_hz / 2)
        return any(
            cell.seen.detail == signal.spacing_hz
            and abs(cell.frequency_hz - signal.frequency_hz) < reach_hz
            for cell in self._cells
        )


def _typical(channel: list[_Signal]) -> _Signal:
    """The one of median width, weighted by significance."""
    ordered = sorted(channel, key=lambda signal: signal.seen.width_hz)
    weights = list(accumulate(signal.seen.significance for signal in ordered))
    return ordered[bisect_left(weights, weights[-1] / 2)]


def _never_pauses(channel: list[_Signal]) -> bool:
    """OcuSync pauses every 5 ms for its uplink, though Wi-Fi hides some of the pauses."""
    seen = [signal.seen for signal in channel]
    on_air_s = sum(one.duration_s for one in seen)
    unbroken_s = sum(
        one.duration_s for one in seen if one.duration_s > _UNBROKEN_S and not one.detail
    )
    gaps = sum(one.detail for one in seen)
    return unbroken_s > on_air_s / 2 or on_air_s > _ON_AIR_PER_GAP_S * max(gaps, 0.25)


def _channels(signals: list[_Signal], droneids: list[Observation]) -> list[list[_Signal]]:
    """Wide OFDM, gathered by spacing, tuning and frequency."""
    channels: list[list[_Signal]] = []
    for signal in signals:
        survey, seen = signal
        if not seen.kind.startswith("ofdm") or _is_droneid(survey, seen, droneids):
            continue
        for channel in channels:
            first = channel[0]
            same = (first.survey.center_hz, first.seen.kind) == (survey.center_hz, seen.kind)
            if same and _overlap(first.seen, seen):
                channel.append(signal)
                break
        else:
            channels.append([signal])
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


def _video_score(typical: _Signal, channel: list[_Signal], is_brief: bool) -> float:
    on_air_s = sum(seen.duration_s for _, seen in channel)
    gaps = sum(seen.detail for _, seen in channel)
    evidence = sum(seen.significance for _, seen in channel)
    clarity = evidence * _SLICE_S / max(on_air_s, _SLICE_S)
    if typical.survey.center_hz:
        is_told_apart = clarity >= _CLEAR_SLICE_IN_BAND and typical.seen.width_hz >= 3e6
    else:
        # With no frequency to go by, a cell must have had the chance to show what it is. A 5G
        # carrier can be far wider than the view, but does not keep to bursts as short as O4's.
        may_be_5g = (
            typical.spacing_hz == 30e3 and typical.cut_edges and on_air_s > _O4_BURST_S * gaps
        )
        is_told_apart = clarity >= _CLEAR_SLICE and typical.is_whole_video and not may_be_5g
    score = graded(evidence, _VIDEO_LIMIT, VIDEO_CEILING)
    if is_told_apart and on_air_s >= _SURE_ON_AIR_S and gaps:
        return score
    # A recording may hold no more than one packet. On the air, a link would have sent another.
    if (
        is_told_apart
        and on_air_s < _SURE_ON_AIR_S
        and is_brief
        and typical.is_whole_video
        and (gaps or typical.survey.center_hz)
    ):
        return graded(evidence, _GLIMPSE_LIMIT, _GLIMPSE_CEILING)
    return min(score, SUSPECT_SCORE)


def _is_control_packet(packet: _Signal, wide: list[_Signal]) -> bool:
    if packet.is_out_of_band or packet.cut_edges > (packet.seen.kind == "burst"):
        return False
    if packet.seen.kind == "burst" and _SUBFRAME_S[0] < packet.seen.duration_s < _SUBFRAME_S[1]:
        return False
    # Parts of a wide signal look like packets, and so do their images and aliases.
    return not any(
        other.survey.center_hz == packet.survey.center_hz
        and (
            _overlap(other.seen, packet.seen)
            or other.seen.strength_dbfs > packet.seen.strength_dbfs + 15
        )
        for other in wide
    )


def _has_packet_length(packet: _Signal) -> bool:
    """LTE's shortest allocation lasts twice as long."""
    if packet.seen.kind != "burst":
        return packet.seen.duration_s <= _SUBFRAME_S[1] * packet.seen.detail
    return not packet.seen.detail and _PACKET_S[0] <= packet.seen.duration_s <= _PACKET_S[1]


def _control_links(packets: list[_Signal]) -> list[Link]:
    if not packets:
        return []
    evidence = sum(
        min(packet.seen.significance, _MOST_OF_A_PACKET * max(1, packet.seen.duration_s // 1e-3))
        * (1 if _has_packet_length(packet) else 0.5)
        for packet in packets
    )
    latest = max(packets, key=lambda packet: packet.seen.start_s)
    frequencies_hz = [packet.frequency_hz for packet in packets]
    hops = max(frequencies_hz) - min(frequencies_hz) > 1e6
    score = graded(evidence if hops else evidence / 2, _CONTROL_LIMIT, CONTROL_CEILING)
    # A cell's broadcast channel is such a packet too, but always at one frequency.
    if not hops and not latest.survey.center_hz:
        score = min(score, SUSPECT_SCORE)
    return [latest.link(OCUSYNC_CONTROL, score)]
