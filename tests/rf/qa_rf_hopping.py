"""The timing of hopping links, on lists of bursts."""

import numpy as np
import pytest
import support_rf as rf
from gnuradio.drodetect.rf.hopping import MODES, HopperFinder, whole_gaps
from gnuradio.drodetect.simulation.air import make_look_alike
from hypothesis import given
from hypothesis import strategies as st

TUNING_HZ = 2440e6


def surveys(starts_s, durations_s, frequencies_hz, width_hz, seconds=2):
    columns = np.broadcast_arrays(starts_s, durations_s, np.asarray(frequencies_hz) - TUNING_HZ)
    bursts = [
        rf.sighting("burst", start_s, offset_hz, duration_s=duration_s, width_hz=width_hz)
        for start_s, duration_s, offset_hz in zip(*(c.tolist() for c in columns), strict=True)
        if abs(offset_hz) < 7.5e6
    ]
    return rf.dwell(0, seconds, TUNING_HZ, bursts)


def hops(mode, rng, error=0.0, jitter_s=8e-6, losses_per_s=0, seconds=2):
    """Channels are drawn at random, as no real link draws them: only the timing may count."""
    periods_s = np.arange(rng.random() * 1e-2, seconds, mode.period_ms * 1e-3 * (1 + error))
    starts_s = np.unique(np.add.outer(periods_s, [0, mode.second_packet_ms * 1e-3]))
    channels = np.repeat(rng.integers(80, size=len(starts_s)), 2 if mode.stays else 1)
    return surveys(
        after_losses(starts_s, losses_per_s, rng) + rng.normal(0, jitter_s, len(starts_s)),
        np.mean(mode.duration_ms) * 1e-3,
        2400.4e6 + 1e6 * channels[: len(starts_s)] if mode.hops else TUNING_HZ + 3e6,
        np.mean(mode.width_mhz) * 1e6,
        seconds,
    )


def after_losses(times_s, per_s, rng):
    """As a receiver counts them that drops 0.1 to 1 ms now and then."""
    losses_s = np.sort(rng.uniform(0, times_s.max(), round(per_s * times_s.max())))
    lost_s = np.cumsum(np.r_[0, rng.uniform(1e-4, 1e-3, len(losses_s))])
    return times_s - lost_s[np.searchsorted(losses_s, times_s)]


@pytest.mark.parametrize("error", [-0.002, 0, 0.002])
@pytest.mark.parametrize("mode", MODES, ids=lambda mode: f"{mode.family}-{mode.period_ms}")
def test_each_mode_is_found_with_most_hops_out_of_view(mode, error):
    links = rf.links_of(hops(mode, np.random.default_rng(1), error))
    assert list(links) == [mode.family]
    assert 0 < links[mode.family]["score"] < 4


@pytest.mark.parametrize("mode", MODES, ids=lambda mode: f"{mode.family}-{mode.period_ms}")
def test_the_right_shape_off_the_grid_is_no_link(mode):
    assert not rf.links_of(hops(mode, np.random.default_rng(1), jitter_s=0.02))


@pytest.mark.parametrize("mode", MODES, ids=lambda mode: f"{mode.family}-{mode.period_ms}")
def test_each_mode_is_found_though_samples_are_lost_ten_times_a_second(mode):
    for seed in range(3):
        links = rf.links_of(hops(mode, np.random.default_rng(seed), losses_per_s=10, seconds=3))
        assert list(links) == [mode.family]


@pytest.mark.parametrize("distance_s", [3.85e-3, 1.51e-3, 4.01e-3])
def test_two_ble_devices_that_stay_a_links_period_apart(distance_s):
    rng = np.random.default_rng(0)
    starts_s = after_losses(np.add.outer(np.arange(0, 8, 7.5e-3), [0, distance_s]).ravel(), 10, rng)
    channels_hz = 2404e6 + 2e6 * rng.integers(37, size=len(starts_s))
    assert not rf.links_of(surveys(starts_s, 1.06e-3, channels_hz, 0.8e6, 8))


@pytest.mark.parametrize("interval_s", [7.5e-3, 10e-3, 50e-3, 55e-3, 27.5e-3])
@pytest.mark.parametrize("duration_s", [0.37e-3, 1.2e-3, 1.6e-3])
def test_a_ble_connection_whose_interval_fits_a_links_grid(interval_s, duration_s):
    starts_s = np.arange(0, 3, interval_s)
    channels_hz = TUNING_HZ + 2e6 * (np.arange(len(starts_s)) * 3 % 7 - 3)
    assert not rf.links_of(surveys(starts_s, duration_s, channels_hz, 0.8e6, 3))


@pytest.mark.parametrize(
    ("duration_s", "width_hz"), [(0.93e-3, 0.9e6), (1.2e-3, 0.9e6), (4e-3, 0.36e6)]
)
@pytest.mark.parametrize("channels", [1, 8])
def test_what_a_cell_grants_on_its_millisecond_grid(duration_s, width_hz, channels):
    rng = np.random.default_rng(channels)
    starts_s = 1e-3 * np.cumsum(rng.integers(5, 40, 400))
    channels_hz = TUNING_HZ + 0.9e6 * rng.integers(channels, size=400)
    assert not rf.links_of(surveys(starts_s, duration_s, channels_hz, width_hz, 9))


def test_an_oven_that_keeps_expresslrs_time():
    starts_s = np.arange(0, 2, 10e-3)
    wander_hz = TUNING_HZ + 1e6 * np.round(2 * np.sin(3 * starts_s))
    assert not rf.links_of(surveys(starts_s, 7.6e-3, wander_hz, 0.8e6))


@pytest.mark.parametrize("seed", range(6))
def test_a_room_full_of_bluetooth(seed):
    kinds = ["bluetooth"] * 3 + ["ble"] * 7
    sent = np.concatenate(
        [make_look_alike(kind, 10 * seed + n).on_air(0, 4) for n, kind in enumerate(kinds)]
    )
    starts_s = after_losses(sent["start_s"], 10 * (seed % 2), np.random.default_rng(seed))
    assert not rf.links_of(surveys(starts_s, sent["duration_s"], sent["center_hz"], 0.8e6, 4))


@given(st.floats(-0.0029, 0.0029), st.integers(0, 99))
def test_every_gap_is_whole_at_any_pace_within_the_tolerance(error, seed):
    periods = np.random.default_rng(seed).integers(1, 30, 20)
    frsky = next(mode for mode in MODES if mode.family == "frsky")
    whole, evidence = whole_gaps(frsky, periods * 9e-3 * (1 + error))
    assert whole.all() and evidence > 60


def test_a_fixed_channel_that_repeats_one_whole_gap_is_no_dsm2():
    laps_s = np.arange(0, 1.9, 0.05243)
    starts_s = np.sort(np.r_[laps_s, laps_s + 0.033])
    assert HopperFinder().find(surveys(starts_s, 1.48e-3, TUNING_HZ + 1e6, 1.35e6)) == []
