"""The simulated air, measured from its samples and against real captures."""

import json
from itertools import pairwise

import numpy as np
import pytest
from gnuradio.drodetect.errors import InputError
from gnuradio.drodetect.rf.scanning import band_plan
from gnuradio.drodetect.simulation.air import LOOK_ALIKES, make_look_alike, site_air
from gnuradio.drodetect.simulation.iq_stream import SimulatedIq
from gnuradio.drodetect.simulation.links import LINK_VARIANTS, make_link
from gnuradio.drodetect.simulation.receiver import Flaws, Receiver
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

RATE = 20e6
CLEAN = Flaws(noise_lsb=0.05)
LOUD_DB = 55


def receive(emitters, start_s, seconds, center_hz, rate=RATE, flaws=CLEAN):
    samples = Receiver(emitters, rate, flaws=flaws).capture(
        start_s, round(seconds * rate), center_hz
    )
    return samples.astype(np.float32).view(np.complex64).ravel()


def longest_burst(emitter):
    sent = emitter.on_air(1, 6)
    return sent[sent["duration_s"].argmax()]


def burst_samples(emitter, rate=RATE, flaws=CLEAN):
    emitter.rice_db = np.inf
    burst = longest_burst(emitter)
    return receive(
        [emitter], burst["start_s"], burst["duration_s"], burst["center_hz"], rate, flaws
    )


def real(data, name):
    fields = json.loads((data / "rf" / f"{name}.sigmf-meta").read_text())["global"]
    kind = {"cf32_le": "<f4", "ci16_le": "<i2"}[fields["core:datatype"]]
    return np.fromfile(data / "rf" / f"{name}.sigmf-data", kind).astype("f4").view("c8")


def occupied_hz(samples, rate, share=0.95):
    hz, density = map(
        np.fft.fftshift,
        signal.welch(samples, rate, nperseg=1024, return_onesided=False, detrend=False),
    )
    edges = np.interp([(1 - share) / 2, (1 + share) / 2], np.cumsum(density) / density.sum(), hz)
    return edges[1] - edges[0]


def correlation(samples, lag):
    return abs(np.vdot(samples[:-lag], samples[lag:])) / np.vdot(samples, samples).real


def prefix_correlation(samples):
    """At 50 MS/s: 4.7 µs that repeat 66.7 µs later, in six symbols 71.35 µs apart."""
    products = (samples[3333:] * samples[:-3333].conj())[: 6 * 3568].reshape(6, -1).mean(axis=0)
    means = np.convolve(np.tile(products, 2), np.ones(234) / 234, "valid")
    return np.abs(means).max() / np.mean(np.abs(samples) ** 2)


def frequency_hz(samples, rate):
    return np.angle(samples[1:] * samples[:-1].conj()) * rate / (2 * np.pi)


def line_rate_hz(samples, rate):
    spectrum = np.abs(np.fft.rfft(frequency_hz(samples, rate), 2**21))
    hz = np.fft.rfftfreq(2**21, 1 / rate)
    near = (hz > 10e3) & (hz < 20e3)
    return hz[near][spectrum[near].argmax()]


@pytest.fixture(scope="module")
def busy():
    return Receiver([*site_air(1), make_link("ocusync-video", 1, center_hz=2441e6)], RATE)


@given(start=st.integers(0, 10**10), cuts=st.lists(st.integers(0, 100_000), max_size=4))
def test_samples_do_not_depend_on_cuts_or_earlier_tunings(busy, start, cuts):
    whole = busy.capture(start / RATE, 100_000, 2440e6)
    busy.capture(3.0, 1000, 2470e6)
    edges = [0, *sorted(cuts), 100_000]
    parts = [busy.capture((start + a) / RATE, b - a, 2440e6) for a, b in pairwise(edges)]
    differences = np.concatenate(parts).astype(int) - whole
    # Vector and scalar arithmetic may round a value on a step's edge differently.
    assert np.abs(differences).max() <= 1
    assert np.count_nonzero(differences) < 20


@pytest.mark.parametrize(
    ("family", "variant"), [(f, v) for f, variants in LINK_VARIANTS.items() for v in variants]
)
def test_every_link_has_its_stated_width_and_snr(family, variant):
    link = make_link(family, 2, snr_db=15, variant=variant, fading=False)
    flaws, rate = (
        Flaws(noise_lsb=3),
        100e6 if link.width_hz > 20e6 else 40e6 if link.width_hz > 12e6 else RATE,
    )
    noise = receive([], 0, 0.02, 2440e6, rate, flaws)
    noise_density = np.median(signal.welch(noise, rate, return_onesided=False)[1][3:50])
    power = np.mean(np.abs(burst_samples(link, rate, flaws)) ** 2) - np.mean(np.abs(noise) ** 2)
    assert 10 * np.log10(power / noise_density / link.width_hz) == pytest.approx(15, abs=0.6)
    loud = make_link(family, 2, snr_db=LOUD_DB, variant=variant, fading=False)
    assert 0.6 < occupied_hz(burst_samples(loud, rate), rate, 0.98) / link.width_hz < 1.35


@pytest.mark.parametrize("kind", LOOK_ALIKES)
@pytest.mark.parametrize("rate", [8e6, 61.44e6])
def test_every_look_alike_is_received_where_and_when_it_says(kind, rate):
    emitter = make_look_alike(kind, 3, snr_db=LOUD_DB - 5)
    assert np.abs(burst_samples(emitter, rate)).mean() > 0.5
    burst = longest_burst(emitter)
    assert not receive([emitter], burst["start_s"], 1e-3, 2e9, rate).any()


def test_noise_does_not_repeat():
    noise = receive([], 0, 0.2, 2440e6, flaws=Flaws(noise_lsb=10))
    blocks = noise[: 2**15 * 120].reshape(120, -1)
    assert len({block[:64].tobytes() for block in blocks}) == 120
    lags = np.abs(np.fft.ifft(np.abs(np.fft.fft(noise[: 2**21])) ** 2))
    assert lags[100:20_000].max() / lags[0] < 5 / np.sqrt(2**21)
    assert np.mean(np.abs(noise) ** 4) / np.mean(np.abs(noise) ** 2) ** 2 == pytest.approx(2, 0.01)


def test_the_receivers_flaws_show_as_stated():
    flaws = Flaws(noise_lsb=2, dc_lsb=3 - 2j, image=0.03, error_ppm=20)
    tone = make_look_alike("carrier", 0, snr_db=45, center_hz=2443e6)
    tone.error_ppm, tone.rice_db = 0, np.inf
    samples = receive([tone], 0, 0.02, 2440e6, flaws=flaws)
    spectrum = np.abs(np.fft.fft(samples)) / len(samples)
    assert samples.mean() == pytest.approx(3 - 2j, abs=0.15)
    assert spectrum.argmax() / 0.02 == pytest.approx(3e6 - 20 * 2440, abs=50)
    assert spectrum[-spectrum.argmax()] / spectrum.max() == pytest.approx(0.03, rel=0.05)


def test_an_overload_clips_and_does_not_wrap():
    tone = make_look_alike("carrier", 0, snr_db=150, center_hz=2440.1e6)
    samples = receive([tone], 0, 1e-3, 2440e6, flaws=Flaws())
    assert np.mean(np.abs(samples.real) >= 127) > 0.9
    assert np.count_nonzero(np.diff(samples.real > 0)) < 400


def test_fading_keeps_the_mean_power():
    gains = np.abs(make_link("flysky", 1, snr_db=0).on_air(0, 30)["gain"]) ** 2
    assert gains.mean() == pytest.approx(1, abs=0.05)
    assert gains.std() > 0.2


def test_a_scan_marks_each_retune_and_loses_time():
    iq = SimulatedIq(Receiver([], RATE), 0.3, band_plan("5740,5800"))
    marks = [(c.center_hz, round(c.time_s, 2), c.gap) for c in iq.chunks() if c.center_hz]
    assert marks[:3] == [(5740e6, 0, False), (5800e6, 0.08, True), (5740e6, 0.16, True)]


def test_unknown_names_and_rates_are_refused():
    for refused in (
        lambda: make_link("lightbridge", 0),
        lambda: make_link("frsky", 0, variant="d8"),
        lambda: site_air(0, traffic="dense"),
        lambda: Receiver([], 2e6),
    ):
        with pytest.raises(InputError):
            refused()


def test_droneid_matches_the_real_burst_symbol_for_symbol(data):
    capture = real(data, "drone/dji-mavic-air-2")[92_000:126_500]
    link = make_link("droneid", 0, snr_db=LOUD_DB, variant="9-symbol", fading=False)
    ours = burst_samples(link, 50e6)
    assert occupied_hz(ours, 50e6) == pytest.approx(occupied_hz(capture, 50e6), rel=0.03)
    # Only the two Zadoff-Chu symbols are common to both, and they are 2/9 of the burst.
    size, best = 2**16, 0
    spectrum, template = np.fft.fft(capture, size), np.fft.fft(ours, size).conj()
    for shift in range(round(1.9e6 / 50e6 * size), round(2.2e6 / 50e6 * size)):
        best = max(best, np.abs(np.fft.ifft(np.roll(spectrum, -shift) * template)).max())
    assert best / np.linalg.norm(capture) / np.linalg.norm(ours) > 0.17


def test_ocusync_control_matches_the_real_burst(data):
    capture = real(data, "drone/dji-mavic-air-2")[3500:28_600]
    spectrum = np.fft.fft(capture) * (np.abs(np.fft.fftfreq(len(capture), 1 / 50e6) - 2.5e6) < 1e6)
    link = make_link("ocusync-control", 0, snr_db=LOUD_DB, variant="1.4mhz", fading=False)
    ours = burst_samples(link, 50e6)
    assert len(ours) == pytest.approx(len(capture), rel=0.01)
    assert occupied_hz(ours, 50e6) == pytest.approx(occupied_hz(np.fft.ifft(spectrum), 50e6), 0.1)
    assert min(prefix_correlation(ours), prefix_correlation(np.fft.ifft(spectrum))) > 0.8


def test_analog_video_has_the_real_line_rate(data):
    capture = real(data, "drone/analog-fpv")
    for variant, expected_hz in (("ntsc", line_rate_hz(capture, 10e6)), ("pal", 15625)):
        link = make_link("analog-video", 1, snr_db=LOUD_DB, variant=variant)
        ours = receive([link], 0.99, 0.05, link.center_hz)
        assert line_rate_hz(ours, RATE) == pytest.approx(expected_hz, abs=15)


def test_wifi_matches_the_real_frames(data):
    capture = real(data, "other/wifi-dot11a_6mbps")
    emitters = (make_look_alike("wifi", n, snr_db=LOUD_DB, center_hz=5745e6) for n in range(50))
    emitter = next(emitter for emitter in emitters if emitter.variant == "g")
    ours = burst_samples(emitter, 40e6)
    assert occupied_hz(ours, 40e6, 0.995) == pytest.approx(
        occupied_hz(capture, 20e6, 0.995), rel=0.08
    )
    assert correlation(ours, 128) == pytest.approx(correlation(capture, 64), abs=0.08)


@pytest.mark.parametrize(
    ("kind", "name", "span"),
    [("ble-advertising", "BLE_124B", (4000, 14_000)), ("802.15.4", "802154_84B", (8000, 35_000))],
)
def test_narrow_look_alikes_match_the_real_packets(data, kind, name, span):
    capture = real(data, f"other/{name}")[slice(*span)]
    ours = burst_samples(make_look_alike(kind, 0, snr_db=LOUD_DB + 5), 10e6)
    assert occupied_hz(ours, 10e6) == pytest.approx(occupied_hz(capture, 10e6), rel=0.12)
    assert frequency_hz(ours, 10e6).std() == pytest.approx(frequency_hz(capture, 10e6).std(), 0.12)


def test_lost_samples_shift_what_follows_and_leave_no_mark():
    receiver = Receiver([], RATE)
    chunks = list(SimulatedIq(receiver, 0.1, 2440e6, losses_per_s=50).chunks())
    assert sum(len(chunk.samples) for chunk in chunks) == round(0.1 * RATE)
    assert not any(chunk.gap or chunk.time_s for chunk in chunks)
    air = receiver.capture(0, round(0.12 * RATE), 2440e6).tobytes()
    lost_s = (air.find(chunks[-1].samples[-64:].tobytes()) / 2 + 64) / RATE - 0.1
    assert 0.1e-3 < lost_s < 10e-3
