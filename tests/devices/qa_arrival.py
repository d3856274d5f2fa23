"""Timing from arrival times alone, against simulated devices whose truth is known."""

import math

import numpy as np
import pytest
from gnuradio.drodetect.devices.arrival import AnchorChooser, ArrivalClock
from gnuradio.drodetect.devices.dwells import DwellCutter
from gnuradio.drodetect.rf.scanning import ScanSchedule, band_plan
from hypothesis import given
from hypothesis import strategies as st

RATE_HZ, LENGTH = 16_000, 800


def follow(taken_s, delays_s):
    """The clock, the time given to each chunk's end, and the seconds reported lost."""
    clock, anchors = ArrivalClock(RATE_HZ, queue_s=3, loss_s=0.06), AnchorChooser(RATE_HZ, 0.03)
    now_s, ends_s, lost_s = 0.0, [], 0.0
    for index, arrived_s in enumerate(np.maximum.accumulate(taken_s + delays_s).tolist()):
        lost_s += clock.observe((index + 1) * LENGTH, arrived_s)
        anchor_s = anchors.place(clock.time_of(index * LENGTH), LENGTH, gap_s=None if index else 0)
        now_s = (now_s if anchor_s is None else anchor_s) + LENGTH / RATE_HZ
        ends_s.append(now_s)
    return clock, np.array(ends_s), lost_s


def device(seconds, speed=1.0):
    taken_s = 100 + np.arange(1, seconds * RATE_HZ // LENGTH) * LENGTH / RATE_HZ / speed
    return taken_s, np.random.default_rng(1).exponential(0.01, len(taken_s))


@pytest.mark.parametrize("drift", [-200e-6, 200e-6])
def test_an_hour_of_drift_keeps_the_time_and_is_no_fault(drift):
    taken_s, delays_s = device(3600, 1 + drift)
    clock, ends_s, lost_s = follow(taken_s, delays_s)
    assert np.abs(ends_s - taken_s).max() < 0.04  # Counting alone would be out by 0.72 s.
    assert (np.diff(ends_s) > 0).all()
    assert (lost_s, clock.rate_is_wrong) == (0, False)


@given(st.floats(0.1, 20), st.integers(50, 150))
def test_a_silent_loss_is_measured_and_time_recovers(loss_s, at):
    taken_s, delays_s = device(15)
    taken_s[at:] += loss_s
    _, ends_s, lost_s = follow(taken_s, delays_s)
    assert lost_s == pytest.approx(loss_s, abs=0.07)
    assert np.abs(ends_s - taken_s)[at + 60 :].max() < 0.07


@given(st.floats(0.1, 2.5), st.integers(0, 150))
def test_a_backlog_is_no_loss(pause_s, at):
    taken_s, delays_s = device(15)
    delays_s[at] += pause_s
    _, ends_s, lost_s = follow(taken_s, delays_s)
    assert lost_s == 0
    assert abs(ends_s[-1] - taken_s[-1]) < 0.04
    assert (np.diff(ends_s) > 0).all()


def test_overflows_that_the_driver_counts_are_no_wrong_rate():
    clock = ArrivalClock(RATE_HZ, queue_s=3, loss_s=0.06)
    for index in range(1, 100):
        clock.skip(LENGTH / RATE_HZ)
        assert clock.observe(index * LENGTH, index * 2 * LENGTH / RATE_HZ) == 0
    assert not clock.rate_is_wrong
    assert clock.time_of(99 * LENGTH) == pytest.approx(9.9)


@pytest.mark.parametrize("speed", [44_100 / 48_000, 48_000 / 44_100, 1 / 3, 3])
def test_a_wrong_rate_shows_within_4_s(speed):
    taken_s, delays_s = device(20, speed)
    early = taken_s < 104
    clock, _, _ = follow(taken_s[early], delays_s[early])
    assert clock.rate_is_wrong
    assert clock.measured_rate_hz == pytest.approx(speed * RATE_HZ, rel=0.02)


@given(st.integers(0, 1000), st.floats(0, 0.02), st.floats(0, 0.6), st.floats(-1e-4, 1e-4))
def test_no_block_is_credited_to_a_tuning_that_it_precedes(seed, stall_chance, stall_s, drift):
    """A driver that holds two blocks back and overflows at 64, and a reader that stalls."""
    rng, length = np.random.default_rng(seed), 131_072
    block_s = length / 20e6 * (1 + drift)
    now_s, tunings = 0.0, []

    def retune(center_hz):
        tunings.append((now_s, center_hz))
        return now_s

    dwells = DwellCutter(
        ScanSchedule(band_plan()), retune, latency_s=4 * block_s, queue_s=80 * block_s
    )
    retune(dwells.step.center_hz)
    block, kept_blocks, credited_hz = 0, 0, None
    while dwells.count < 2000 * length:
        blocks = math.ceil(min(dwells.wanted / length, 4))
        now_s = max(now_s + 0.001, (block + blocks + 2) * block_s)
        now_s += stall_s * (rng.random() < stall_chance)
        block = max(block, int(now_s / block_s) - 64)
        tuned_s, tuned_hz = tunings[-1]
        kept = dwells.push(blocks * length, now_s)
        if kept.discarded < blocks * length:
            credited_hz = credited_hz if math.isnan(kept.center_hz) else kept.center_hz
            assert credited_hz == tuned_hz
            assert (block + kept.discarded / length) * block_s >= tuned_s
            kept_blocks += blocks - kept.discarded / length
        block += blocks
    assert kept_blocks > (1300 if stall_chance * stall_s == 0 else 200)
