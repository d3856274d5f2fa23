"""Demodulates one DJI DroneID burst: OFDM with 600 QPSK carriers, in 8 or 9 symbols."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy import fft
from numpy.typing import NDArray

from .droneid_code import decode_record

RATE_HZ, FFT_SIZE, PREFIX = 15.36e6, 1024, 72
CARRIERS = np.arange(-300, 301)
BODY_STARTS = np.array([-2192, -1096, 0, 1096, 2192, 3288, 4384, 5488])
"""Of the last eight symbols, from that of the first reference. A ninth comes first, and is idle."""
REFERENCE_ROOTS = {2: 600, 4: 147}
DATA_SYMBOLS = [0, 1, 3, 5, 6, 7]
_MAX_SHIFT = 150
"""Carriers by which the stated offset may be out."""
_EARLY = 20
"""Samples of the prefix that each FFT takes in, so that no early echo spoils it."""
_MARGIN = 4096

Samples = NDArray[np.complexfloating]


class DecodedBurst(NamedTuple):
    record: bytes
    offset_hz: float


@cache
def reference(root: int) -> Samples:
    """The carriers of a Zadoff-Chu symbol."""
    n = np.arange(len(CARRIERS))
    values = np.exp(-1j * np.pi * root * n * (n + 1) / len(n)) * (CARRIERS != 0)
    return values.astype(np.complex64)


def decode_burst(samples: Samples, rate_hz: float, offset_hz: float = 0.0) -> DecodedBurst | None:
    """`samples` hold one whole burst, centred within 2 MHz of `offset_hz`."""
    burst = _resampled(samples, rate_hz, offset_hz)
    start, shift = _find_first_reference(burst), 0.0
    # A Zadoff-Chu symbol off its frequency seems delayed, so each estimate improves the other.
    for _ in range(2):
        shift += _fraction_of_carrier(burst, start, near=shift)
        shift += _whole_carriers(_spectra(burst, start, shift))
        start += _delay(_spectra(burst, start, shift)[:, CARRIERS])
    record = decode_record(_soft_bits(_spectra(burst, start, shift)[:, CARRIERS]))
    return DecodedBurst(record, offset_hz + shift * RATE_HZ / FFT_SIZE) if record else None


def _resampled(samples: Samples, rate_hz: float, offset_hz: float) -> Samples:
    """At RATE_HZ and centred, with silence around it."""
    # Of the lengths that hold it, the one whose ratio is most nearly the rates'.
    lengths = np.arange(len(samples), len(samples) + len(samples) // 4 + 1)
    wanted = lengths * RATE_HZ / rate_hz
    length = int(lengths[np.argmin(np.round(np.abs(wanted - np.rint(wanted)), 3))])
    count = round(length * RATE_HZ / rate_hz)
    centred = samples - samples.mean()
    centred *= _tone(-offset_hz / rate_hz * np.arange(len(samples))) / (
        np.abs(centred).max() + 1e-30
    )
    reach = min(length // 2 - 1, round(6.8e6 / rate_hz * length))
    kept = np.arange(-reach, reach + 1)
    spectrum = np.zeros(count, np.complex64)
    spectrum[kept] = fft.fft(centred, length)[kept]
    return np.pad(fft.ifft(spectrum), (_MARGIN, 2 * _MARGIN))


def _tone(turns: NDArray[np.floating]) -> Samples:
    angle = (2 * np.pi * (turns % 1)).astype(np.float32)
    return np.cos(angle) + np.complex64(1j) * np.sin(angle)


def _find_first_reference(burst: Samples) -> int:
    """Amplitudes are levelled first, or a strong packet nearby could match better."""
    symbol = np.zeros(FFT_SIZE, np.complex64)
    symbol[CARRIERS] = reference(600)
    size = 1 << (len(burst) - 2 * _MARGIN).bit_length()
    heard = burst[_MARGIN : -2 * _MARGIN]
    spectrum = fft.fft(heard / (np.abs(heard) + 1e-20), size)
    match = fft.ifft(spectrum * fft.fft(fft.ifft(symbol), size).conj())
    return _MARGIN + int(np.argmax(np.abs(match[: len(heard)])))


def _fraction_of_carrier(burst: Samples, start: int, near: float) -> float:
    """The frequency's excess over `near`, within half a carrier, from the cyclic prefixes."""
    prefixes = start + BODY_STARTS[:, None] - np.arange(PREFIX)
    copies, originals = burst[prefixes], burst[prefixes + FFT_SIZE]
    powers = (np.abs(copies) ** 2 + np.abs(originals) ** 2).sum(axis=1) + 1e-20
    turn = ((originals * copies.conj()).sum(axis=1) / powers).sum()
    return float(np.angle(turn) / (2 * np.pi) - near + 0.5) % 1 - 0.5


def _spectra(burst: Samples, start: int, shift: float) -> Samples:
    """[8 symbols, FFT_SIZE], with the burst moved down by `shift` carriers."""
    places = BODY_STARTS[:, None] + np.arange(FFT_SIZE) - _EARLY
    bodies = burst[start + places] * _tone(-shift / FFT_SIZE * places)
    return fft.fft(np.roll(bodies, -_EARLY, axis=1))


def _whole_carriers(spectra: Samples) -> int:
    """Only at the right shift do both references show the same channel."""
    products = spectra[4] * spectra[2].conj()
    products /= np.abs(products) + 1e-20
    near = products[np.arange(CARRIERS[0] - _MAX_SHIFT, CARRIERS[-1] + _MAX_SHIFT + 1)]
    match = np.correlate(near, reference(147) * reference(600).conj())
    return int(np.argmax(np.abs(match))) - _MAX_SHIFT


def _gains(symbols: Samples) -> list[Samples]:
    return [symbols[index] * reference(root).conj() for index, root in REFERENCE_ROOTS.items()]


def _delay(symbols: Samples) -> int:
    gains = np.array(_gains(symbols))
    profile = (np.abs(fft.ifft(gains / (np.abs(gains) + 1e-20), FFT_SIZE)) ** 2).sum(axis=0)
    return (int(np.argmax(profile)) + FFT_SIZE // 2) % FFT_SIZE - FFT_SIZE // 2


def _smoothed(values: NDArray, width: int) -> NDArray:
    window = np.hanning(width + 2)[1:-1]
    return np.convolve(values, window, "same") / np.convolve(CARRIERS != 0, window, "same")


def _soft_bits(symbols: Samples) -> NDArray[np.float64]:
    """A bit is weighted by the noise on its carrier and in its symbol: Wi-Fi comes and goes."""
    first, second = _gains(symbols)
    agreement = second * first.conj()
    drift = np.angle((agreement / (np.abs(agreement) + 1e-20)).sum()) / BODY_STARTS[4]
    symbols = symbols * np.exp(-1j * drift * BODY_STARTS)[:, None]
    powers = (np.abs(symbols) ** 2).mean(axis=1) + 1e-20
    trust = powers[list(REFERENCE_ROOTS)].astype(float) ** -3
    gains = np.average(_gains(symbols), axis=0, weights=trust)
    channel, data = _smoothed(gains, 21), symbols[DATA_SYMBOLS]
    products = data * channel.conj()
    # What is left of the drift turns each symbol as a whole.
    for _ in range(2):
        decided = (np.sign(products.real) + 1j * np.sign(products.imag)) / np.sqrt(2)
        error = (products * decided.conj()).sum(axis=1, keepdims=True)
        turn = np.exp(-1j * np.angle(error))
        data, products = data * turn, products * turn
    residues = np.abs(data - channel * decided) ** 2
    noise = np.array([_smoothed(row, 41) for row in residues]) + 1e-20
    soft = (products / (noise + np.median(noise)))[:, CARRIERS != 0]
    return np.stack([soft.real, soft.imag], axis=-1).ravel()
