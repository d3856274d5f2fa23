"""The C++ demodulators: real captures, GNU Radio's modulator, and ours through a flawed channel."""

import zlib

import numpy as np
import pytest
from gnuradio import blocks, digital, gr
from gnuradio.drodetect.identity.checksums import bluetooth_crc, plcp_crc
from gnuradio.drodetect.recordings.iq_file import open_iq
from gnuradio.drodetect.simulation import frame_waveforms as waveforms
from hypothesis import given
from hypothesis import strategies as st
from scapy.layers.bluetooth4LE import BTLE
from scapy.layers.dot11 import Dot11
from scipy.signal import resample_poly
from support_identity import SENDER, Demodulator, as_complex, demodulate, through_air

BEACON, ADVERT = SENDER.beacon(0), SENDER.advertisements(0)[1]
WIFI = {
    "ofdm": (waveforms.wifi_ofdm, 7),
    "dsss": (waveforms.wifi_dsss, 3),
    "dsss-2": (lambda frame: waveforms.wifi_dsss(frame, 2), 7),
    "dsss-short": (lambda frame: waveforms.wifi_dsss(frame, 2, short_preamble=True), 7),
}


def real(data, name):
    iq = open_iq(data / f"{name}.sigmf-meta")
    return np.concatenate([chunk.samples for chunk in iq.chunks()]), iq.sample_rate_hz


def wifi_air(burst, rate_hz=20e6, seed=0, snr_db=20, **flaws):
    rng = np.random.default_rng(seed)
    return through_air(burst, 40e6, rate_hz, rng, snr_db=snr_db, width_hz=16.6e6, **flaws)


@pytest.mark.parametrize(("up", "offset_hz"), [(4, 0), (5, 2.3e6), (10, -15.1e6)])
def test_real_wifi_has_good_checksums_and_is_dropped(data, up, offset_hz):
    samples, rate_hz = real(data, "rf/other/wifi-dot11a_6mbps")
    samples, rate_hz = resample_poly(samples, up, 4), rate_hz * up / 4
    samples = (samples * np.exp(2j * np.pi * offset_hz / rate_hz * np.arange(len(samples)))).astype(
        "c8"
    )
    found = demodulate(samples, rate_hz, 2437e6, markers=[])
    assert [Dot11(frame.data).type for frame in found] == [2, 1] * 10  # Data, and its receipt.
    assert [frame.frequency_hz for frame in found] == pytest.approx(
        [2437e6 + offset_hz] * 20, abs=1e5
    )
    assert demodulate(samples, rate_hz, 2437e6) == []


@pytest.mark.parametrize("center_hz", [2402e6, None])
def test_a_real_advertisement_has_a_good_checksum_and_is_dropped(data, center_hz):
    samples, rate_hz = real(data, "remote-id/ble-advert")
    first, second = demodulate(samples, rate_hz, center_hz, markers=[])
    assert b"Argon-B8DYK4" in first.data == second.data
    assert demodulate(samples, rate_hz, center_hz) == []


@pytest.mark.parametrize("kind", WIFI)
@pytest.mark.parametrize(
    ("rate_hz", "offset_hz", "flaws"),
    [
        (20e6, 0, {"cutoff": 0.375, "clock_ppm": 40}),
        (20e6, -2e6, {"cutoff": 0.375, "echo": 0.5}),
        (16e6, 0, {"clock_ppm": -40}),
        (22e6, 0, {}),
        (30.72e6, 5e6, {"echo": 0.7}),
        (61.44e6, -20e6, {"clock_ppm": 40}),
    ],
)
def test_weak_wifi_at_any_rate_and_offset(kind, rate_hz, offset_hz, flaws):
    modulate, snr_db = WIFI[kind]
    for seed, error_hz in enumerate((-230e3, 20e3, 230e3)):
        air = wifi_air(
            modulate(BEACON), rate_hz, seed, snr_db, offset_hz=offset_hz + error_hz, **flaws
        )
        (frame,) = demodulate(air, rate_hz, 2440e6)
        assert frame.data == BEACON
        assert frame.frequency_hz == pytest.approx(2440e6 + offset_hz + error_hz, abs=30e3)
        assert 0.29e-3 < frame.time_s < 0.41e-3


@pytest.mark.parametrize("offset_hz", [-10e6, 10e6])
def test_dsss_heard_from_the_next_tuning_is_placed_on_its_own_channel(offset_hz):
    for seed in range(4):
        air = wifi_air(waveforms.wifi_dsss(BEACON), seed=seed, offset_hz=offset_hz, cutoff=0.375)
        (frame,) = demodulate(air, 20e6, 2437e6 - offset_hz)
        assert frame.frequency_hz == pytest.approx(2437e6, abs=4.5e6)


def test_every_scrambler_seed_without_noise():
    bursts = [np.pad(waveforms.wifi_ofdm(BEACON, seed), 400) for seed in range(1, 128)]
    assert [frame.data for frame in demodulate(np.concatenate(bursts), 40e6)] == [BEACON] * 127


@pytest.mark.parametrize(("kind", "size"), [("ofdm", 2300), ("dsss", 1000)])
@pytest.mark.parametrize("clock_ppm", [-45, 45])
def test_a_long_frame_is_followed_as_its_clock_drifts(kind, size, clock_ppm):
    frame = BEACON + np.random.default_rng(0).bytes(size - len(BEACON))
    air = wifi_air(WIFI[kind][0](frame), snr_db=10, clock_ppm=clock_ppm, offset_hz=2437 * clock_ppm)
    assert [found.data for found in demodulate(air, 20e6)] == [frame]


def test_the_dsss_header_has_the_checksum_of_the_standards_example():
    bits = np.unpackbits(np.frombuffer(plcp_crc(b"\x0a\0\xc0\0"), np.uint8), bitorder="little")
    assert "".join(map(str, bits)) == "0101101101010111"


@pytest.mark.parametrize("kind", ["ofdm", "dsss"])
def test_other_peoples_frames_and_damaged_ones_are_dropped(kind):
    modulate = WIFI[kind][0]
    damaged = modulate(BEACON)
    damaged[-3000:-1000] = damaged[-3000:-1000][::-1]
    neighbour, data = b"\x80" + bytes(80), b"\x08" + BEACON[1:]
    air = np.concatenate([wifi_air(b) for b in (damaged, modulate(neighbour), modulate(data))])
    assert [frame.data for frame in demodulate(air, 20e6, markers=[])] == [neighbour, data]
    assert demodulate(air, 20e6) == []


def through(bits, block, sink):
    top = gr.top_block()
    top.connect(blocks.vector_source_b(bits), block, sink)
    top.run()
    return sink.data()


def gnuradio_gfsk(bits, index):
    modulator = digital.gfsk_mod(8, np.pi * index / 8, bt=0.5, do_unpack=False)
    return np.array(through([*bits, 0, 1, 0, 1, 0, 1], modulator, blocks.vector_sink_c()))


@pytest.mark.parametrize("index", [0.45, 0.5, 0.55])
@pytest.mark.parametrize(
    ("channel", "rate_hz", "offset_hz", "center_hz"),
    [
        (37, 20e6, 2e6, 2400e6),
        (38, 2e6, 0, 2426e6),
        (39, 15.36e6, 4e6, 2476e6),
        (38, 10e6, -3.3e6, None),
        (39, 50e6, 17e6, None),
    ],
)
def test_advertisements_from_gnuradios_modulator(channel, rate_hz, offset_hz, center_hz, index):
    burst = gnuradio_gfsk(waveforms.bluetooth_bits(ADVERT, channel).tolist(), index)
    rng = np.random.default_rng(channel)
    for snr_db, error_hz in ((14, -150e3), (14, 150e3), (40, 0)):
        flaws = {"snr_db": snr_db, "offset_hz": offset_hz + error_hz, "clock_ppm": error_hz / 3e3}
        air = through_air(burst, 8e6, rate_hz, rng, width_hz=1e6, **flaws)
        assert [frame.data for frame in demodulate(air, rate_hz, center_hz)] == [ADVERT]


@pytest.mark.parametrize("gap_us", [0, 50, 150, 1000])
@pytest.mark.parametrize("center_hz", [2402e6, None])
def test_advertisements_in_a_row_from_the_first_sample_to_the_last(gap_us, center_hz):
    pdus = SENDER.advertisements(0) * 20
    bursts = [np.pad(waveforms.bluetooth(pdu, 37), (8 * gap_us, 0)) for pdu in pdus]
    air = np.concatenate(bursts)[8 * gap_us :]
    assert [frame.data for frame in demodulate(air, 8e6, center_hz)] == pdus


@pytest.mark.parametrize("samples_per_chip", [1, 2, 4])
@pytest.mark.parametrize("seed", [0, 0b1101100, 0b1010101])
def test_square_chips_from_gnuradios_scrambler(samples_per_chip, seed):
    header = b"\x0a\x04" + (8 * len(BEACON) + 32).to_bytes(2, "little")
    sent = b"\xff" * 16 + b"\xa0\xf3" + header + plcp_crc(header) + BEACON
    sent += zlib.crc32(BEACON).to_bytes(4, "little") + b"\0"
    bits = np.unpackbits(np.frombuffer(sent, np.uint8), bitorder="little")
    scrambled = through(
        bits.tolist(), digital.scrambler_bb(0b1001, seed, 6), blocks.vector_sink_b()
    )
    symbols = np.cumprod(1 - 2 * np.array(scrambled[7:]))  # It delays by its length.
    air = np.repeat(np.outer(symbols, waveforms.BARKER), samples_per_chip).astype(np.complex64)
    assert [frame.data for frame in demodulate(air, 11e6 * samples_per_chip)] == [BEACON]


def test_our_advertisements_checksum_is_scapys():
    assert bluetooth_crc(ADVERT) == BTLE.compute_crc(ADVERT)


@pytest.fixture(scope="module")
def long_air():
    """All three kinds, each many times, so that some straddle the demodulators' batches."""
    rng = np.random.default_rng(0)
    advert = waveforms.bluetooth(ADVERT, 38)
    parts = [wifi_air(waveforms.wifi_ofdm(BEACON)), wifi_air(waveforms.wifi_dsss(BEACON))]
    parts.append(through_air(advert, 8e6, 20e6, rng, snr_db=20, width_hz=1e6, offset_hz=-1e6))
    return np.concatenate(parts * 30)


@given(st.integers(1000, 900_000), st.integers(0, 6000), st.booleans())
def test_the_frames_do_not_depend_on_how_the_stream_is_cut(long_air, size, skipped, is_float):
    air = as_complex(long_air[skipped:]) if is_float else long_air[skipped:]
    demodulator = Demodulator(20e6, "cf32" if is_float else "ci8")
    found = demodulator.push(air[:0], 2427e6, time_s=5.0)
    for start in range(0, len(air), size):
        found += demodulator.push(air[start : start + size])
    found += demodulator.finish()
    assert [frame.data for frame in found] == [BEACON, BEACON, ADVERT] * 30
    assert 5 < found[0].time_s < found[-1].time_s < 5 + len(air) / 20e6


@pytest.mark.parametrize("value", [0, np.nan, np.inf, 1e30, 9e6, 1e-30])
@pytest.mark.parametrize("rate_hz", [1e6, 20e6, 250e6])
def test_senseless_samples_give_nothing_and_spoil_nothing(value, rate_hz):
    junk = np.random.default_rng(0).choice([value, -value, 0], 40_000).astype("f4").view("c8")
    assert demodulate(junk, rate_hz, markers=[]) == []
    if rate_hz == 20e6:
        air = np.concatenate([junk, as_complex(wifi_air(waveforms.wifi_ofdm(BEACON)))])
        assert [frame.data for frame in demodulate(air, rate_hz)] == [BEACON]
