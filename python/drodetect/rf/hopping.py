"""Hopping control links, known by the shape of their bursts and the gaps between their starts.

Most hops fall outside the view, so a gap may be any whole number of periods. The question is
whether more gaps are whole than chance, or Bluetooth, would make so. No longer span is relied on,
since a receiver that drops samples shifts all that follows.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .link import CONTROL_CEILING, NO_LINK_SCORE, Link, graded
from .survey import HIDDEN_END, HIDDEN_MIDDLE, HIDDEN_START, Survey

_HISTORY_S = 10.0
_MAX_BURSTS = 20_000
_MAX_CANDIDATES, _MAX_LENGTHS = 600, 3
_PERIOD_TOLERANCE = 0.003
"""Periods come from open re-implementations, and a maker's own may differ."""
_JITTER_S, _LONGEST_GAP_S = 35e-6, 0.3
_LOST_S = 1.5e-3
"""What a receiver may drop within one gap. A gap that falls short by less says nothing."""
_BLUETOOTH_SLOT_S, _LONGEST_BLUETOOTH_S = 625e-6, 3e-3
_SUBFRAME_S = 1e-3
_MOST_EQUAL_GAPS = 4
"""Two other devices can keep a distance that happens to be whole, but only that one."""
_SAME_CHANNEL_HZ, _SAME_LENGTH_S, _LEAST_SHOWN = 0.4e6, 45e-6, 0.8
_EVIDENCE_LIMIT = 16.0
"""Minus the log of the chance of so good a fit. There are a million fits a day."""

_HIDDEN_EDGE = HIDDEN_START | HIDDEN_END
_BURST = np.dtype(
    [
        (name, float)
        for name in ("start_s", "duration_s", "offset_hz", "width_hz", "strength_dbfs", "tuning_hz")
    ]
    + [("hidden", int)]
)


@dataclass(frozen=True)
class Mode:
    """One packet rate of one family. Widths are measured 6 dB down."""

    family: str
    period_ms: float
    duration_ms: tuple[float, float]
    width_mhz: tuple[float, float]
    channels: int
    second_packet_ms: float = 0.0
    """From the start of a period's first packet to its second, if there is one."""
    stays: bool = False
    """Whether it sends several packets on a channel, on a 1 MHz raster, before it hops."""

    @property
    def is_mimicked(self) -> bool:
        """Whether Bluetooth sends such bursts."""
        return self.hops and self.duration_ms[0] / 1e3 < _LONGEST_BLUETOOTH_S

    @property
    def gap_limits_s(self) -> set[float]:
        """Long gaps seldom escape lost samples, but may be all that a narrow view gets."""
        if not self.hops:  # It is in view every time, or it is some sensor's slow beacon.
            return {4.5e-3 * self.period_ms}
        return {
            _LONGEST_GAP_S,
            max(_LONGEST_GAP_S, self.stays * self.channels * self.period_ms / 1e3),
        }

    @property
    def hops(self) -> bool:
        return self.channels > 2


def _expresslrs(period_ms: float, shortest_ms: float, longest_ms: float) -> Mode:
    lora = shortest_ms > 1
    width_mhz = (0.55, 1.15) if lora else (0.2, 0.85)
    return Mode("expresslrs", period_ms, (shortest_ms, longest_ms), width_mhz, 80, stays=True)


MODES = (
    _expresslrs(1.0, 0.3, 0.48),
    _expresslrs(1.0, 0.62, 0.76),
    _expresslrs(2.0, 0.3, 0.48),
    _expresslrs(2.0, 1.4, 1.8),
    _expresslrs(3.003, 2.25, 2.5),
    _expresslrs(4.0, 3.1, 3.5),
    _expresslrs(6.666, 4.85, 5.3),
    _expresslrs(6.666, 5.6, 6.15),
    _expresslrs(10.0, 7.3, 8.2),
    _expresslrs(20.0, 10.4, 11.2),
    _expresslrs(20.0, 17.8, 19.0),
    Mode("frsky", 9.0, (3.0, 8.0), (0.0, 0.45), 47),
    Mode("flysky", 3.85, (0.6, 1.8), (0.25, 1.3), 16),
    Mode("flysky", 1.51, (0.4, 1.35), (0.25, 1.3), 16),
    Mode("spektrum", 11.0, (1.1, 1.7), (0.5, 1.7), 23, second_packet_ms=4.01),
    Mode("spektrum", 22.0, (1.1, 1.7), (0.5, 1.7), 23, second_packet_ms=4.01),
    Mode("spektrum", 11.0, (1.1, 1.7), (0.5, 1.7), 2),  # DSM2, at 22 ms too.
    Mode("futaba", 6.8, (1.0, 1.6), (0.0, 0.45), 30, second_packet_ms=1.625),
)


class HopperFinder:
    """Remembers the last ten seconds of bursts, across retunes, and fits each mode to them."""

    def __init__(self) -> None:
        self._bursts: NDArray[Any] = np.empty(0, _BURST)

    def find(self, surveys: Sequence[Survey]) -> list[Link]:
        """The links that sent a burst within these surveys, which follow the last call's."""
        start_s, end_s = surveys[0].start_s, surveys[-1].end_s
        rows = [
            (*seen[1:6], survey.center_hz, int(seen.detail))
            for survey in surveys
            for seen in survey.observations
            if seen.kind == "burst" and not seen.significance
        ]
        old_s = self._bursts["start_s"]
        kept = self._bursts[(old_s > end_s - _HISTORY_S) & (old_s < start_s)]
        bursts = np.concatenate([kept, np.array(rows, _BURST)])[-_MAX_BURSTS:]
        self._bursts = bursts[np.argsort(bursts["start_s"], kind="stable")]
        if not rows:
            return []
        links, unexplained = [], self._bursts
        for mode in MODES:
            for alike in _by_length(mode, _candidates(mode, unexplained), start_s):
                if link := _fit(mode, alike, surveys[0]):
                    links.append(link)
                    # Every other gap of a 2 ms link is a whole number of 4 ms as well.
                    if link.score > 0:
                        unexplained = unexplained[~_could_be(mode, unexplained)]
        return links


def _is_whole(mode: Mode, bursts: NDArray[Any]) -> NDArray[np.bool_]:
    duration_ms = bursts["duration_s"] * 1e3
    return (duration_ms >= mode.duration_ms[0]) & (duration_ms <= mode.duration_ms[1])


def _could_be(mode: Mode, bursts: NDArray[Any]) -> NDArray[np.bool_]:
    width_mhz, duration_ms = bursts["width_hz"] / 1e6, bursts["duration_s"] * 1e3
    hidden = bursts["hidden"]
    cut_short = (hidden & _HIDDEN_EDGE > 0) & (duration_ms > _LEAST_SHOWN * mode.duration_ms[0])
    run_together = (hidden & HIDDEN_MIDDLE > 0) & mode.stays
    fits = _is_whole(mode, bursts) | np.where(
        duration_ms > mode.duration_ms[1], run_together, cut_short
    )
    return fits & (width_mhz >= mode.width_mhz[0]) & (width_mhz <= mode.width_mhz[1])


def _candidates(mode: Mode, bursts: NDArray[Any]) -> NDArray[Any]:
    """Bursts that could be this mode's, one for each moment."""
    found = bursts[_could_be(mode, bursts)]
    # Side lobes and products of clipping start with the burst that causes them.
    moments = np.cumsum(np.diff(found["start_s"], prepend=-np.inf) > 3 * _JITTER_S)
    order = np.lexsort((-found["strength_dbfs"], moments))
    return found[order[np.diff(moments, prepend=0) > 0]][-_MAX_CANDIDATES:]


def _by_length(mode: Mode, bursts: NDArray[Any], since_s: float) -> Iterator[NDArray[Any]]:
    """A link's packets are alike. So take the commonest recent lengths, each with its bursts."""
    clear = bursts[_is_whole(mode, bursts) & (bursts["hidden"] & _HIDDEN_EDGE == 0)]
    lengths_s = clear["duration_s"][clear["start_s"] >= since_s - _LONGEST_GAP_S][-60:]
    for _ in range(_MAX_LENGTHS):
        if len(bursts) < 4 or not len(lengths_s):
            return
        usual_s = _commonest(lengths_s, _SAME_LENGTH_S)
        lengths_s = lengths_s[np.abs(lengths_s - usual_s) > _SAME_LENGTH_S]
        excess_s = bursts["duration_s"] - usual_s
        # A part of a burst says little, and where Bluetooth sends the like it says nothing.
        shown = (excess_s > (_LEAST_SHOWN - 1) * usual_s) & (not mode.is_mimicked)
        hidden = np.where(excess_s < 0, _HIDDEN_EDGE * shown, HIDDEN_MIDDLE * mode.stays)
        alike = bursts[(np.abs(excess_s) < _SAME_LENGTH_S) | (bursts["hidden"] & hidden > 0)]
        late = alike["hidden"] & HIDDEN_START > 0  # Its end tells when it began.
        alike["start_s"][late] += alike["duration_s"][late] - usual_s
        alike = alike[np.argsort(alike["start_s"])]
        if mode.is_mimicked:
            alike = alike[~_is_bluetooth(alike["start_s"])]
        elif not mode.hops:
            frequencies_hz = alike["tuning_hz"] + alike["offset_hz"]
            channel_hz = _commonest(frequencies_hz[-60:], _SAME_CHANNEL_HZ)
            alike = alike[np.abs(frequencies_hz - channel_hz) < _SAME_CHANNEL_HZ]
        if len(alike) >= 4:
            yield alike


def _commonest(values: NDArray[np.float64], within: float) -> float:
    near = np.abs(values[:, None] - values) < within
    return float(values[near[np.argmax(near.sum(axis=1))]].mean())


def _fit(mode: Mode, bursts: NDArray[Any], first: Survey) -> Link | None:
    fits = [whole_gaps(mode, np.diff(bursts["start_s"]), limit_s) for limit_s in mode.gap_limits_s]
    whole, evidence = max(fits, key=lambda fit: fit[1])
    score = graded(evidence, _EVIDENCE_LIMIT, CONTROL_CEILING)
    members = bursts[np.convolve(whole, [True, True])]
    if score <= NO_LINK_SCORE or (mode.hops and not _hops_as(mode, members)):
        return None
    # One that stays is heard every period or two. Other traffic repeats a longer gap by chance.
    periods = np.diff(bursts["start_s"])[whole] * 1e3 / mode.period_ms
    if not mode.hops and np.mean(periods < 2.5) < 1 / 3:
        return None
    latest = members[-1]
    if latest["start_s"] < first.start_s - mode.period_ms / 1e3:
        return None
    return Link(
        mode.family,
        float(latest["tuning_hz"]),
        first.sample_rate_hz,
        float(latest["offset_hz"]),
        float(np.median(members["width_hz"])),
        float(np.median(members["strength_dbfs"])),
        score,
    )


def whole_gaps(
    mode: Mode, gaps_s: NDArray[np.float64], longest_s: float = _LONGEST_GAP_S
) -> tuple[NDArray[np.bool_], float]:
    """Which successive gaps fit the best period near the mode's, and their evidence."""
    period_s, second_s = mode.period_ms / 1e3, mode.second_packet_ms / 1e3
    judged = (mode.duration_ms[0] / 1e3 < gaps_s) & (gaps_s < longest_s)
    if mode.is_mimicked:
        judged &= ~_may_be_bluetooth(gaps_s)
    whole, gaps_s = np.zeros(len(gaps_s), bool), gaps_s[judged]
    if len(gaps_s) < 3:
        return whole, 0.0
    steps = max(1, math.ceil(_PERIOD_TOLERANCE * gaps_s.max() / _JITTER_S))
    paces = 1 + _PERIOD_TOLERANCE / steps * np.arange(-steps, steps + 1)[:, None]
    offsets_s = np.unique([0, second_s, -second_s])[:, None, None]
    errors_s = _remainder(gaps_s * paces - offsets_s, period_s)
    fits = (np.abs(errors_s) < _JITTER_S).any(axis=0)
    pace = np.argmax(fits.sum(axis=1))
    whole[judged] = best = fits[pace]
    lost_s = min(_LOST_S, period_s / 4 / len(offsets_s))
    short = ((-lost_s < errors_s[:, pace]) & (errors_s[:, pace] < 0)).any(axis=0)
    hits, misses = np.count_nonzero(best), np.count_nonzero(~best & ~short)
    # What LTE sends to one phone or car is whole milliseconds apart, and so often whole periods.
    others_s = gaps_s[(np.abs(errors_s[:, pace]) > _SUBFRAME_S / 2).all(axis=0)]
    subframes = np.abs(_remainder(others_s, _SUBFRAME_S)) < _JITTER_S
    if np.count_nonzero(subframes) > max(2, len(subframes) / 3):
        return whole, 0.0
    if mode.is_mimicked:
        _, repeats = np.unique(np.rint(3 * gaps_s[best] / period_s), return_counts=True)
        hits = int(np.minimum(repeats, _MOST_EQUAL_GAPS).sum())
    chance = 2 * _JITTER_S / (period_s / len(offsets_s) - lost_s)
    return whole, _surprise(hits, hits + misses, chance) - math.log(len(paces))


def _remainder(spans_s: NDArray[np.float64], period_s: float) -> NDArray[np.float64]:
    return spans_s - period_s * np.rint(spans_s / period_s)


def _is_on_slots(spans_s: NDArray[np.float64]) -> NDArray[np.bool_]:
    return np.abs(_remainder(spans_s, _BLUETOOTH_SLOT_S)) < _JITTER_S


def _is_bluetooth(times_s: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Whether a burst shares Bluetooth's slots with two of its nearest four."""
    shared = np.zeros(len(times_s), int)
    for apart in (1, 2):
        on_slots = _is_on_slots(times_s[apart:] - times_s[:-apart])
        shared[apart:] += on_slots
        shared[:-apart] += on_slots
    return shared >= 2


def _may_be_bluetooth(gaps_s: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Whether any two of a gap's bursts and the one before them share the slots."""
    before_s = np.concatenate([gaps_s[:1], gaps_s[:-1]])
    return _is_on_slots(gaps_s) | _is_on_slots(before_s) | _is_on_slots(gaps_s + before_s)


def _surprise(hits: int, tries: int, chance: float) -> float:
    """Minus the log of Chernoff's bound on the chance of so many hits."""
    if hits <= chance * tries:
        return 0.0
    share = hits / tries
    misses = (tries - hits) * math.log((1 - share) / (1 - chance)) if hits < tries else 0.0
    return hits * math.log(share / chance) + misses


def _hops_as(mode: Mode, members: NDArray[Any]) -> bool:
    """A microwave oven or a beacon keeps time too, but does not move as a hopper does."""
    frequencies_hz = members["tuning_hz"] + members["offset_hz"]
    periods = np.ptp(members["start_s"]) * 1e3 / mode.period_ms
    sharing = np.abs(frequencies_hz[:, None] - frequencies_hz) < _SAME_CHANNEL_HZ
    if (
        np.ptp(frequencies_hz) < 2 * _SAME_CHANNEL_HZ
        or sharing.sum(axis=1).max() > 8 + 4 * periods / mode.channels
        or np.count_nonzero(_is_whole(mode, members)) < 2
    ):
        return False
    if not mode.stays:
        return True
    next_packet = np.diff(members["start_s"]) * 1e3 < 1.5 * mode.period_ms
    repeats = np.count_nonzero(next_packet & np.diagonal(sharing, 1))
    # BLE stays for several packets too, on every other megahertz.
    on_1_mhz, on_2_mhz = np.abs(np.exp(2j * np.pi * frequencies_hz / [[1e6], [2e6]]).mean(axis=1))
    on_raster = on_1_mhz > 0.6 and on_2_mhz < 0.9
    return bool(on_raster and repeats >= max(1, len(members) / 10))
