"""IQ for the RF tests: real captures as another receiver would see them, and textbook waveforms.

Nothing here uses the scene simulator, so the detector is not only checked against its habits.
"""

from dataclasses import replace
from fractions import Fraction
from itertools import pairwise, product

import numpy as np
import scipy.fft
import scipy.signal
from gnuradio.drodetect.chunk import Chunk
from gnuradio.drodetect.decision.rf_scorer import RfScorer
from gnuradio.drodetect.recordings.iq_file import open_iq
from gnuradio.drodetect.rf.survey import Observation, Survey, Surveyor

RATE = 20e6


def read_capture(path):
    stream = open_iq(path)
    return np.concatenate([chunk.samples for chunk in stream.chunks()]), stream.sample_rate_hz


def resampled(samples, from_hz, to_hz):
    ratio = Fraction(round(to_hz), round(from_hz))
    return scipy.signal.resample_poly(samples, ratio.numerator, ratio.denominator)


def shifted(samples, offset_hz, rate=RATE):
    return samples * np.exp(2j * np.pi * offset_hz / rate * np.arange(len(samples)))


def real_droneid(data, rate=RATE):
    """The capture's first burst at 0 Hz, and its width."""
    samples, from_hz = read_capture(data / "rf/drone/dji-mavic-air-2.sigmf-meta")
    burst = samples[round(1.858e-3 * from_hz) : round(2.504e-3 * from_hz)]
    return resampled(shifted(burst, -2.1e6, from_hz), from_hz, rate), 9e6


def real_cellular(data, name, rate=RATE):
    """An LTE cell or one V2X packet, and its width."""
    samples, from_hz = read_capture(data / f"cellular/{name}.sigmf-meta")
    if samples.dtype == np.int8:
        samples = samples.astype(np.float32).view(np.complex64).ravel()
    width_hz = {"lte": 18e6, "v2x-qc9150": 3.6e6, "v2x-cmw500": 1.8e6}[name]
    return resampled(
        samples[: None if name == "lte" else round(1e-3 * from_hz)], from_hz, rate
    ), width_hz


def on_subframes(packet, seconds, per_second, *, spread_hz=0.0, rate=RATE, seed=0):
    """A packet again and again, at random places on a 1 ms grid."""
    rng, length = np.random.default_rng(seed), round(1e-3 * rate)
    signal = np.zeros((round(seconds * 1e3), length), np.complex64)
    for row in rng.choice(len(signal), round(seconds * per_second), replace=False):
        signal[row] = shifted(packet, rng.uniform(-spread_hz, spread_hz), rate)[:length]
    return signal.ravel()


def real_fpv(data, rate=RATE):
    """20 ms of the capture, and its width."""
    samples, from_hz = read_capture(data / "rf/drone/analog-fpv.sigmf-meta")
    return resampled(samples[: round(0.02 * from_hz)], from_hz, rate), 6e6


def received(signal, width_hz, snr_db, *, offset_hz=0.0, rate=RATE, pad_s=0.0, seed=0):
    """Eight bits with a DC spike and an IQ image, in noise. `snr_db` is within `width_hz`."""
    rng = np.random.default_rng(seed)
    snr = 10 ** (snr_db / 10) * width_hz / rate
    signal = signal * np.sqrt(snr / np.mean(np.abs(signal[signal != 0]) ** 2))
    signal = np.pad(shifted(signal, offset_hz, rate), round(pad_s * rate))
    signal += rng.standard_normal(2 * len(signal)).view(complex) / np.sqrt(2)
    signal = (signal + 0.02 * signal.conj()) * min(6, 30 / np.sqrt(1 + snr)) + (2 - 1j)
    return np.clip(np.rint(signal.view(float)), -128, 127).astype(np.int8).reshape(-1, 2)


def surveys_of(samples, rate=RATE, center_hz=None):
    surveyor = Surveyor(rate, "ci8" if samples.dtype == np.int8 else "cf32", center_hz=center_hz)
    return list(surveyor.survey([Chunk(samples)]))


def links_in(samples, rate=RATE, center_hz=None):
    """By family."""
    return links_of(surveys_of(samples, rate, center_hz))


def links_by_tuning(samples, rate=RATE, centers_hz=(0, 2440e6, 5900e6)):
    """The same samples as if from each tuning; 0 is unknown."""
    surveys = surveys_of(samples, rate)
    return [links_of([replace(s, center_hz=hz) for s in surveys]) for hz in centers_hz]


def links_of(surveys, **options):
    windows = RfScorer(**options).score(surveys)
    return {link["family"]: link for window in windows for link in window.details["links"]}


def fm_video(
    seconds, *, line_hz=15625.0, swing_hz=6e6, picture="ramp", emphasis=0.0, sound=0.0, rate=RATE
):
    """Monochrome lines. `emphasis` boosts edges, and `sound` is the index of a 6.5 MHz carrier."""
    time_s = np.arange(round(seconds * rate)) / rate
    line, in_line_us = np.divmod(time_s * 1e6, 1e6 / line_hz)
    across = (in_line_us - 10.5) / (1e6 / line_hz - 12)
    luminance = {
        "ramp": across,
        "black": 0 * across,
        "bars": np.floor(across * 8) % 2,
        "snow": np.random.default_rng(0).random(4999)[(line * 97 + across * 90).astype(int) % 4999],
    }[picture]
    volts = np.where((across >= 0) & (across < 1), 0.3 + 0.7 * luminance, 0.3) * (in_line_us > 4.7)
    pole = np.exp(-2 * np.pi * 0.4e6 / rate)
    volts += emphasis * (volts - scipy.signal.lfilter([1 - pole], [1, -pole], volts))
    phase = 2 * np.pi * np.cumsum(swing_hz * (volts - 0.5)) / rate
    return np.exp(1j * (phase + sound * np.sin(2 * np.pi * 6.5e6 * time_s)))


def ofdm(symbols, carriers, *, spacing_hz=15e3, rate=RATE, seed=0):
    """QPSK with LTE's normal prefixes, scaled to the spacing."""
    return modulated(qpsk(symbols, carriers, seed), spacing_hz, rate)


def qpsk(symbols, carriers, seed=0):
    return 1j ** np.random.default_rng(seed).integers(4, size=(symbols, carriers))


def modulated(values, spacing_hz, rate=RATE):
    """`values` is [symbols, carriers]. The middle carrier is left out."""
    grid = np.zeros((len(values), 2048), np.complex64)
    grid[:, np.arange(values.shape[1]) - values.shape[1] // 2] = values
    grid[:, 0] = 0
    rows = scipy.fft.ifft(grid)
    parts = [np.r_[row[-(144 if n % 7 else 160) :], row] for n, row in enumerate(rows)]
    return resampled(np.concatenate(parts), 2048 * spacing_hz, rate)


def lte_tdd(seconds, carriers=601, root=25, rate=RATE):
    """Fully loaded, so that only its synchronisation signal tells it from OcuSync."""
    grid, n = qpsk(round(seconds * 14e3), carriers), np.arange(63)
    middle = carriers // 2
    grid[16::70, middle - 36 : middle + 37] = np.pad(
        np.exp(-1j * np.pi * root * n * (n + 1) / 63), 5
    )
    grid[np.isin(np.arange(len(grid)) % 70, range(24, 42))] = 0
    return modulated(grid, 15e3, rate)


def lte_references(cell, slot, symbol, count):
    """3GPP TS 36.211, 6.10.1.1: the Gold sequence of one symbol, as QPSK."""
    seed = 2**10 * (7 * (slot + 1) + symbol + 1) * (2 * cell + 1) + 2 * cell + 1
    x, y = [1] + [0] * 30, [seed >> bit & 1 for bit in range(31)]
    for n in range(1600 + 440):
        x.append(x[n + 3] ^ x[n])
        y.append(y[n + 3] ^ y[n + 2] ^ y[n + 1] ^ y[n])
    signs = 1 - 2.0 * (np.array(x) ^ y)[1600:2040]
    return (signs.view(complex) / np.sqrt(2))[110 - count // 2 :][:count]


def lte_edge(seconds, cell=7, ports=1, rate=RATE):
    """The top 8 MHz of a full 20 MHz cell in time division: no synchronisation or idle carrier."""
    frame, grid = np.zeros((140, 1200), complex), qpsk(round(seconds * 14e3), 1200, cell)
    for slot, (symbol, shift), port in product(range(20), ((0, 0), (4, 3)), range(ports)):
        first = (cell + shift + 3 * port) % 6
        frame[7 * slot + symbol, first::6] = lte_references(cell, slot, symbol, 200)
    references = np.resize(frame, grid.shape)
    grid = np.where(references, references, grid)
    grid[np.isin(np.arange(len(grid)) % 70, range(24, 42))] = 0
    return modulated(grid[:, -541:], 15e3, rate)


def new_radio(seconds, carriers=289, *, sync=True, references=True, symbols_on=52, rate=RATE):
    """5G at 30 kHz, on for the first symbols of every five slots."""
    grid, x = qpsk(round(seconds * 28e3), carriers), [0, 1, 1, 0, 1, 1, 1]
    while len(x) < 127:
        x.append(x[-3] ^ x[-7])
    if references:
        grid[2::14, 1::2] = grid[11::14, 1::2] = 0
    if sync:
        grid[212::560, 10:137] = 1 - 2 * np.roll(x, -43)
    grid[np.arange(len(grid)) % 70 >= symbols_on] = 0
    return modulated(grid, 30e3, rate)


def o4(seconds, width_hz, *, symbols=15, rate=RATE):
    """After the published measurements: a burst every 2.4985 ms, its first 50 us not OFDM."""
    frames, length = round(seconds / 2.4985e-3), round(2.4985e-3 * rate)
    bursts = [
        ofdm(symbols - 1, round(width_hz / 30e3), spacing_hz=30e3, rate=rate, seed=n)
        for n in range(frames)
    ]
    bursts = [np.r_[burst[: -round(50e-6 * rate) : -1], burst] for burst in bursts]
    return np.concatenate([np.pad(burst, (0, length - len(burst))) for burst in bursts])


def gated(signal, on_s, period_s, rate=RATE):
    return signal * (np.arange(len(signal)) / rate % period_s < on_s)


def crowded(seconds, rate=RATE):
    """More than the finders will examine: seven channels of short noise bursts, and sweeps."""
    rng, count = np.random.default_rng(0), round(0.05 * rate)
    spectrum = rng.standard_normal(2 * count).view(complex)
    noise = np.fft.ifft(spectrum * (np.abs(np.fft.fftfreq(count, 1 / rate)) < 0.55e6))
    bursts = gated(noise / noise.std(), 0.4e-3, 0.625e-3, rate)
    signal = sum(shifted(np.roll(bursts, 4321 * n), 2.7e6 * n, rate) for n in range(-3, 4))
    sweep_s = np.arange(count) / rate % 0.5e-3 - 33e-6
    signal += 3 * (sweep_s < 33e-6) * np.exp(-1j * np.pi * 135e9 * sweep_s**2)
    return np.resize(received(signal, 7e6, 25, rate=rate), (round(seconds * rate), 2))


def sighting(kind, start_s, offset_hz=0.0, *, duration_s=1e-3, width_hz=6e6, strength_dbfs=-30.0):
    return Observation(kind, start_s, duration_s, offset_hz, width_hz, strength_dbfs, 0.0, 0.0)


def dwell(start_s, seconds, center_hz, observations=(), skipped=0):
    """The surveys of a stay at one tuning, each with the observations that start within it."""
    edges_s = np.linspace(start_s, start_s + seconds, max(1, round(seconds / 0.025)) + 1).tolist()
    return [
        Survey(a, b, center_hz, RATE, skipped, tuple(o for o in observations if a <= o.start_s < b))
        for a, b in pairwise(edges_s)
    ]
