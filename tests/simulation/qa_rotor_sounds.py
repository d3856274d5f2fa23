"""The synthetic sources, and the front end that looks at them."""

import numpy as np
import pytest
from gnuradio.drodetect.audio import rotor_lines
from gnuradio.drodetect.audio.front_end import build_front_end
from gnuradio.drodetect.audio.rotor_lines import RotorLineFrontEnd
from gnuradio.drodetect.errors import InputError
from gnuradio.drodetect.simulation.confusers import CONFUSERS, confuser
from gnuradio.drodetect.simulation.rotors import Airframe, Multirotor
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

RATE = 16_000
FRONT_END = RotorLineFrontEnd()


def noise(seconds, seed=0):
    return np.random.default_rng(seed).standard_normal(round(seconds * RATE), np.float32)


def band_of(frequency_hz):
    return rotor_lines.BANDS_PER_OCTAVE * np.log2(frequency_hz / rotor_lines.LOWEST_HZ)


@pytest.mark.parametrize("rate", [8000, 44_100])
def test_a_multirotor_peaks_at_its_blade_pass_frequency(rate):
    sound = Multirotor(Airframe(blade_pass_hz=240, trim=0.005, rolloff=2), rate, 1).read(6 * rate)
    frequencies_hz, density = signal.welch(sound, rate, nperseg=rate // 4)
    assert frequencies_hz[density.argmax()] == pytest.approx(240, rel=0.04)
    assert sound.std() == pytest.approx(1, abs=0.3)


@settings(max_examples=10)
@given(st.integers(0, 2**32 - 1), st.lists(st.integers(0, 12_000), min_size=1, max_size=4))
def test_a_multirotor_does_not_depend_on_how_it_is_read(seed, counts):
    airframe = Airframe.random(np.random.default_rng(seed))
    whole, cut = (Multirotor(airframe, 8000, seed) for _ in range(2))
    assert np.array_equal(whole.read(sum(counts)), np.concatenate([cut.read(n) for n in counts]))


@pytest.mark.parametrize("kind", CONFUSERS)
def test_confusers_are_seeded_and_at_unit_level(kind):
    first, again, other = (confuser(kind, np.random.default_rng(s), 2, RATE) for s in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)
    assert np.mean(first**2) == pytest.approx(1, rel=1e-3)


def test_spectra_match_scipy():
    sound = noise(1)
    *_, expected = signal.stft(sound, nperseg=2048, noverlap=1048, boundary=None, padded=False)
    np.testing.assert_allclose(rotor_lines.spectra(sound), 1024 * expected.T, atol=1e-3)


@settings(max_examples=15)
@given(st.floats(110, 340))
def test_the_combs_find_a_fundamental_that_is_itself_missing(pitch_hz):
    phases = 2 * np.pi * pitch_hz * np.arange(3 * RATE) / RATE
    sound = noise(3) + 0.25 * sum(np.sin(k * phases) for k in range(2, 17))
    lines, _, high_comb, _ = FRONT_END.features(sound.astype(np.float32))[0].mean(axis=0).T
    assert lines[round(band_of(3 * pitch_hz))] > 1 > lines[round(band_of(pitch_hz))]
    assert high_comb.argmax() == pytest.approx(band_of(2 * pitch_hz), abs=1)


@settings(max_examples=15)
@given(st.floats(-100, 90), st.floats(-20, 20))
def test_features_ignore_gain_and_offset(gain_db, offset):
    changed = (noise(1) + offset) * 10 ** (gain_db / 20)
    np.testing.assert_allclose(FRONT_END.features(changed), FRONT_END.features(noise(1)), atol=0.02)


def test_a_window_depends_on_its_own_samples_alone():
    sound = noise(4.7)
    features = FRONT_END.features(sound)
    assert len(features) == 4
    np.testing.assert_allclose(features[3:], FRONT_END.features(sound[24_000:72_000]), atol=1e-3)
    assert [len(FRONT_END.features(noise(seconds))) for seconds in (0.4, 0.5, 2.9)] == [0, 1, 1]


def test_settings_round_trip_and_impossible_ones_are_refused():
    assert build_front_end(FRONT_END.settings()) == FRONT_END
    with pytest.raises(InputError, match="impossible settings"):
        RotorLineFrontEnd(hop_s=0.3)
