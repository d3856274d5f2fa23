"""Hopping control links, known by the shape of their bursts and the grid on which they start.

Most hops fall outside the view, so no burst is expected to follow another. The question is whether
more bursts of the right shape start on one grid than chance, or Bluetooth, would put there.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .link import CONTROL_SCORE, SUSPECT_SCORE, Link
from .survey import HIDDEN_END, HIDDEN_MIDDLE, HIDDEN_START, Survey

_HISTORY_S = 3.0
_MAX_BURSTS = 20_000
_MAX_CANDIDATES = 200
_PERIOD_TOLERANCE = 0.003
"""Periods come from open re-implementations, and a maker's own may differ."""
_JITTER_S = 37.5e-6
_BLUETOOTH_SLOT_S, _BLUETOOTH_TOLERANCE, _LONGEST_BLUETOOTH_S = 625e-6, 60e-6, 3e-3
_SAME_CHANNEL_HZ, _SAME_LENGTH_S = 0.4e6, 40e-6
_SURE_EVIDENCE, _SUSPECT_EVIDENCE = 16.0, 5.0
"""Minus the log of the chance of so good a fit. There are a million fits a day."""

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


def _expresslrs(period_ms: float, shortest_ms: float, longest_ms: float) -> Mode:
    lora = shortest_ms > 1
    width_mhz = (0.55, 1.15) if lora else (0.3, 0.85)
    return Mode("expresslrs", period_ms, (shortest_ms, longest_ms), width_mhz, 80, stays=True)


MODES = (
    _expresslrs(1.0, 0.3, 0.48),
    _expresslrs(2.0, 0.3, 0.48),
    _expresslrs(2.0, 1.4, 1.8),
    _expresslrs(3.003, 2.25, 2.5),
    _expresslrs(4.0, 3.1, 3.5),
    _expresslrs(6.666, 5.6, 6.15),
    _expresslrs(10.0, 7.3, 7.9),
    _expresslrs(20.0, 10.4, 11.2),
    _expresslrs(20.0, 17.8, 19.0),
    Mode("frsky", 9.0, (2.8, 8.0), (0.0, 0.45), 47),
    Mode("flysky", 3.85, (0.6, 1.8), (0.25, 1.3), 16),
    Mode("spektrum", 11.0, (0.9, 1.7), (0.5, 1.7), 23, second_packet_ms=4.01),
    Mode("spektrum", 22.0, (0.9, 1.7), (0.5, 1.7), 23, second_packet_ms=4.01),
    Mode("futaba", 6.8, (1.0, 1.6), (0.0, 0.45), 30, second_packet_ms=1.625),
)


class HopperFinder:
    """Remembers the last three seconds of bursts, across retunes, and fits each mode to them."""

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
            if link := _fit(mode, _candidates(mode, unexplained), surveys[0]):
                links.append(link)
                # Every eleventh packet of a 2 ms link lies on a 22 ms grid as well.
                if link.score > 0:
                    unexplained = unexplained[~_could_be(mode, unexplained)]
        return links


def _is_whole(mode: Mode, bursts: NDArray[Any]) -> NDArray[np.bool_]:
    duration_ms = bursts["duration_s"] * 1e3
    return (duration_ms >= mode.duration_ms[0]) & (duration_ms <= mode.duration_ms[1])


def _could_be(mode: Mode, bursts: NDArray[Any]) -> NDArray[np.bool_]:
    width_mhz, duration_ms = bursts["width_hz"] / 1e6, bursts["duration_s"] * 1e3
    hidden = bursts["hidden"]
    cut_short = (hidden & HIDDEN_END > 0) & (duration_ms > 0.3 * mode.duration_ms[0])
    run_together = (hidden & HIDDEN_MIDDLE > 0) & mode.stays
    fits = _is_whole(mode, bursts) | np.where(
        duration_ms > mode.duration_ms[1], run_together, cut_short
    )
    return fits & (width_mhz >= mode.width_mhz[0]) & (width_mhz <= mode.width_mhz[1])


def _candidates(mode: Mode, bursts: NDArray[Any]) -> NDArray[Any]:
    """Bursts with a clear start that could be this mode's, one for each moment."""
    found = bursts[_could_be(mode, bursts) & (bursts["hidden"] & HIDDEN_START == 0)]
    # Side lobes and products of clipping start with the burst that causes them.
    moments = np.cumsum(np.diff(found["start_s"], prepend=-np.inf) > 3 * _JITTER_S)
    order = np.lexsort((-found["strength_dbfs"], moments))
    return found[order[np.diff(moments, prepend=0) > 0]][-_MAX_CANDIDATES:]


def _fit(mode: Mode, bursts: NDArray[Any], first: Survey) -> Link | None:
    if len(bursts) < 4 or np.count_nonzero(_is_whole(mode, bursts)) < 2:
        return None
    period_s, second_s = mode.period_ms / 1e3, mode.second_packet_ms / 1e3
    on_grid, trials = best_grid(bursts["start_s"], period_s, _PERIOD_TOLERANCE, second_s)
    members = _of_one_length(mode, bursts[on_grid])
    chance = 2 * _JITTER_S / period_s * (2 if second_s else 1)

    def evidence(count: int) -> float:
        return _surprise(count, len(bursts) - len(members) + count, chance) - math.log(trials)

    if evidence(len(members)) < _SUSPECT_EVIDENCE or not _hops_as(mode, members):
        return None
    mimicked = mode.duration_ms[0] / 1e3 < _LONGEST_BLUETOOTH_S
    margin = evidence(_count_off_bluetooth_grid(members["start_s"]) if mimicked else len(members))
    latest = members[-1]
    if margin < _SUSPECT_EVIDENCE or latest["start_s"] < first.start_s - period_s:
        return None
    return Link(
        mode.family,
        float(latest["tuning_hz"]),
        first.sample_rate_hz,
        float(latest["offset_hz"]),
        float(np.median(members["width_hz"])),
        float(np.median(members["strength_dbfs"])),
        CONTROL_SCORE if margin >= _SURE_EVIDENCE else SUSPECT_SCORE,
    )


def _of_one_length(mode: Mode, members: NDArray[Any]) -> NDArray[Any]:
    """A link's packets are alike. Those of several devices that share a grid by chance are not."""
    whole_s = members["duration_s"][
        _is_whole(mode, members) & (members["hidden"] & HIDDEN_END == 0)
    ]
    if len(whole_s) == 0:
        return members
    usual_s = whole_s[np.argmax((np.abs(whole_s[:, None] - whole_s) < _SAME_LENGTH_S).sum(axis=1))]
    excess_s = members["duration_s"] - usual_s
    explained = np.where(excess_s < 0, HIDDEN_END, HIDDEN_MIDDLE) & members["hidden"] > 0
    return members[(np.abs(excess_s) < 2 * _SAME_LENGTH_S) | explained]


def best_grid(
    times_s: NDArray[np.float64], period_s: float, tolerance: float, second_s: float = 0.0
) -> tuple[NDArray[np.bool_], int]:
    """Which of the rising times lie on the best grid near that period, and how many were tried."""
    elapsed_s = times_s - times_s[0]
    steps = math.ceil(tolerance * elapsed_s[-1] / (1.5 * _JITTER_S))
    errors = np.arange(-steps, steps + 1) * tolerance / max(steps, 1)
    cells = round(period_s / _JITTER_S)
    phases = (elapsed_s * (cells / period_s / (1 + errors[:, None]))).astype(np.int64) % cells
    rows = np.arange(len(errors))[:, None]
    counts = np.bincount((rows * cells + phases).ravel(), minlength=len(errors) * cells)
    counts = counts.astype(np.int16).reshape(len(errors), cells)
    second = round(second_s / period_s * cells)
    offsets = sorted({0, 1, second, second + 1})
    sums = sum(np.roll(counts, -offset, axis=1) for offset in offsets)
    row, cell = divmod(int(np.argmax(sums)), cells)
    return np.isin((phases[row] - cell) % cells, offsets), counts.size


def _surprise(hits: int, tries: int, chance: float) -> float:
    """Minus the log of Chernoff's bound on the chance of so many hits."""
    if hits <= chance * tries:
        return 0.0
    share = hits / tries
    misses = (tries - hits) * math.log((1 - share) / (1 - chance)) if hits < tries else 0.0
    return hits * math.log(share / chance) + misses


def _count_off_bluetooth_grid(times_s: NDArray[np.float64]) -> int:
    """Periodic Bluetooth traffic fits some other grids too. Leave out each piconet's share."""
    while len(times_s) >= 4:
        on_slots, _ = best_grid(times_s, _BLUETOOTH_SLOT_S, _BLUETOOTH_TOLERANCE)
        if np.count_nonzero(on_slots) < max(4, 0.35 * len(times_s)):
            break
        times_s = times_s[~on_slots]
    return len(times_s)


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
    on_raster = abs(np.exp(2j * np.pi * frequencies_hz / 1e6).mean()) > 0.6
    return bool(on_raster and repeats >= max(1, len(members) / 10))
