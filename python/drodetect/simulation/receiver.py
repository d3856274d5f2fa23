"""A HackRF in front of simulated emitters: its filter, noise, flaws and eight bits."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ..errors import InputError
from ..rf.scanning import MAX_SAMPLE_RATE_HZ, MIN_SAMPLE_RATE_HZ, filter_hz
from .emitter import Emitter, random_phases
from .modulation import Samples, butterworth, phasor

_BLOCK = 2**15
"""Samples made at a time: they stay in the processor's cache."""
_NOISE_BANK = 2**17
_BLOCKS_PER_DRAW = 1024
_FILTER_ORDER = 8
_CONVERTER_NOISE = 0.06
"""The share of the noise density that arises after the filter."""
_UNSEEN_GAIN = 0.05
"""A piece this far under the noise (26 dB) is left out."""
_LOUDEST_LSB = 2000.0
"""Far into clipping, and within what the converter's arithmetic holds."""
_TONE_STEP = 2048

_Placed = tuple[int, int, Samples, np.complex64]
"""First sample, end, waveform and gain."""


@dataclass(frozen=True)
class Flaws:
    """One receiver's imperfections. Levels are in steps of the converter (full scale 128)."""

    noise_lsb: float = 3.0
    """RMS of I or Q, were the noise as dense everywhere as in the passband. It sets the gain."""
    dc_lsb: complex = 0j
    image: float = 0.0
    """The mirrored signal's relative amplitude, from unequal gains of I and Q."""
    error_ppm: float = 0.0
    tilt_db: float = 0.0
    """Gain at the upper edge of the view over that at the lower."""

    @classmethod
    def draw(cls, seed: int) -> "Flaws":
        """A HackRF with a sensible gain setting."""
        rng = np.random.default_rng([seed, 3])
        dc_phase = random_phases(rng, 2)[0]
        return cls(
            noise_lsb=rng.uniform(2, 5),
            dc_lsb=rng.uniform(1, 5) * complex(dc_phase),
            image=10 ** (rng.uniform(-40, -25) / 20),
            error_ppm=rng.uniform(-20, 20),
            tilt_db=rng.uniform(-1.5, 1.5),
        )


class _Converter:
    """Rounds and clips in 16-bit offset binary, which NumPy does several times faster."""

    def __init__(self, flaws: Flaws) -> None:
        i_gain, q_gain = 1 + abs(flaws.image), 1 - abs(flaws.image)
        self._gains = np.resize(np.array([i_gain, q_gain], np.float32), 2 * _BLOCK)
        self._limits = np.repeat(np.array([[0], [255]], np.int16), 2 * _BLOCK, axis=1)
        self.offset = np.complex64(flaws.dc_lsb + 128.5 * complex(1 / i_gain, 1 / q_gain))
        """Must be added to the signal."""

    def digitise(self, signal: Samples, scratch: Samples, output: NDArray[np.int8]) -> None:
        count = output.size
        values, levels = signal.view(np.float32), scratch.view(np.int16)[:count]
        values *= self._gains[:count]
        np.copyto(levels, values, casting="unsafe")
        np.maximum(levels, self._limits[0, :count], out=levels)
        np.minimum(levels, self._limits[1, :count], out=levels)
        codes = output.reshape(-1).view(np.uint8)
        np.copyto(codes, levels, casting="unsafe")
        codes ^= 128


class Receiver:
    """Any stretch of the air at any tuning. The samples do not depend on how captures are cut."""

    def __init__(
        self,
        emitters: Iterable[Emitter],
        sample_rate_hz: float = 20e6,
        *,
        seed: int = 0,
        flaws: Flaws | None = None,
    ) -> None:
        if not MIN_SAMPLE_RATE_HZ <= sample_rate_hz <= MAX_SAMPLE_RATE_HZ:
            raise InputError(
                f"simulated radio: {sample_rate_hz / 1e6:g} MS/s is outside 8 to 100 MS/s"
            )
        self.emitters = list(emitters)
        self.sample_rate_hz = sample_rate_hz
        self.flaws = flaws or Flaws.draw(seed)
        self.bandwidth_hz = filter_hz(sample_rate_hz)
        self.seed = seed
        self._noise = self._make_noise_banks()
        self._converter = _Converter(self.flaws)
        self._noise[:, 1] += self._converter.offset
        self._view = lru_cache(maxsize=128)(self._make_view)
        self._noise_draws = lru_cache(maxsize=2)(self._draw_noise)

    def capture(self, start_s: float, count: int, center_hz: float) -> NDArray[np.int8]:
        """`count` samples from `start_s` on, as int8 [count, 2]."""
        first = round(start_s * self.sample_rate_hz)
        end = first + count
        blocks: dict[int, list[_Placed]] = {
            block: [] for block in range(first // _BLOCK, (end - 1) // _BLOCK + 1)
        }
        for emitter in self.emitters:
            for placed in self._place(emitter, first, end, center_hz):
                for block in range(placed[0] // _BLOCK, (placed[1] - 1) // _BLOCK + 1):
                    blocks[block].append(placed)
        output = np.empty((count, 2), np.int8)
        work = np.empty((2, _BLOCK), np.complex64)
        for block, heard in blocks.items():
            low, high = max(first, block * _BLOCK), min(end, (block + 1) * _BLOCK)
            total, scratch = work[:, : high - low]
            self._write_noise(total, block, low % _BLOCK)
            for start, stop, waveform, gain in heard:
                a, b = max(start, low), min(stop, high)
                part = total[a - low : b - low]
                part += np.multiply(waveform[a - start : b - start], gain, scratch[: b - a])
            self._converter.digitise(total, scratch, output[low - first : high - first])
        return output

    def _response(self, offset_hz: NDArray[np.floating]) -> NDArray[np.float32]:
        slope = self.flaws.tilt_db * math.log(10) / 20 / self.bandwidth_hz
        tilt = np.exp(slope * np.clip(offset_hz, -self.bandwidth_hz, self.bandwidth_hz))
        return butterworth(offset_hz, self.bandwidth_hz / 2, _FILTER_ORDER) * tilt.astype("f4")

    def _make_noise_banks(self) -> Samples:
        """Two for even blocks and two for odd ones: neighbours that shared one could echo.

        Every bin has exactly its expected power, so that reuse leaves no ripple in averages.
        """
        offset_hz = fft.fftfreq(_NOISE_BANK, 1 / self.sample_rate_hz).astype(np.float32)
        alias_hz = offset_hz - np.copysign(self.sample_rate_hz, offset_hz)
        filtered = self._response(offset_hz) ** 2 + self._response(alias_hz) ** 2
        density = (1 - _CONVERTER_NOISE) * filtered + _CONVERTER_NOISE
        phases = random_phases(np.random.default_rng([self.seed, 4]), (2, 2, _NOISE_BANK))
        bank = fft.ifft(np.sqrt(density) * phases, norm="ortho") * np.float32(self.flaws.noise_lsb)
        return np.concatenate([bank, bank[..., :_BLOCK]], axis=-1)

    def _draw_noise(self, group: int) -> list[tuple[int, int, np.complex64]]:
        rng = np.random.default_rng([self.seed, 5, group % 2**32])
        one, other = rng.integers(_NOISE_BANK, size=(2, _BLOCKS_PER_DRAW))
        turns = random_phases(rng, _BLOCKS_PER_DRAW)
        return list(zip(one.tolist(), other.tolist(), turns, strict=True))

    def _write_noise(self, total: Samples, block: int, skip: int) -> None:
        """Random slices of two banks at a random angle: no block is ever made twice."""
        one, other, turn = self._noise_draws(block // _BLOCKS_PER_DRAW)[block % _BLOCKS_PER_DRAW]
        plain, with_offset = self._noise[block % 2, :, skip:]
        np.multiply(plain[one : one + len(total)], turn, total)
        total += with_offset[other : other + len(total)]

    def _place(self, emitter: Emitter, first: int, end: int, center_hz: float) -> list[_Placed]:
        rate_hz = self.sample_rate_hz
        tuned_hz = center_hz * (1 + self.flaws.error_ppm * 1e-6)
        reach_hz = 0.8 * rate_hz + 0.6 * emitter.width_hz
        if not emitter.band_hz[0] - reach_hz < tuned_hz < emitter.band_hz[1] + reach_hz:
            return []
        sent = emitter.on_air((first - 1) / rate_hz, (end + 1) / rate_hz)
        sent = sent[np.abs(sent["center_hz"] - tuned_hz) < reach_hz]
        if not len(sent):
            return []
        offset_hz = sent["center_hz"] - tuned_hz
        nearest_hz = np.maximum(np.abs(offset_hz) - 0.6 * emitter.width_hz, 0)
        seen = np.abs(sent["gain"]) * self._response(nearest_hz) > _UNSEEN_GAIN
        sent, offset_hz = sent[seen], offset_hz[seen]
        noise_lsb = self.flaws.noise_lsb * math.sqrt(2 * emitter.width_hz / rate_hz)
        gains = sent["gain"] * np.float32(noise_lsb)
        if emitter.is_narrow:
            gains *= self._response(offset_hz)
        gains /= np.maximum(np.abs(gains) / _LOUDEST_LSB, 1)
        starts = np.clip(np.rint(sent["start_s"] * rate_hz), first, end)
        stops = np.clip(np.rint((sent["start_s"] + sent["duration_s"]) * rate_hz), first, end)
        shifts = np.rint((sent["tape_s"] - sent["start_s"]) * rate_hz)
        bounds = np.stack([starts, stops, shifts], axis=1).astype(np.int64).tolist()
        placed, is_narrow = [], emitter.is_narrow
        for (start, stop, shift), hz, gain in zip(bounds, offset_hz.tolist(), gains, strict=True):
            if start < stop:
                view = self._view(emitter, None if is_narrow else hz)
                # The view begins with one spare sample, for the rounding above.
                waveform = view[start + shift + 1 : stop + shift + 1]
                if is_narrow:
                    tone = _tone(hz / rate_hz, start, stop)
                    waveform = np.multiply(waveform, tone, tone)
                placed.append((start, stop, waveform, gain))
        return placed

    def _make_view(self, emitter: Emitter, offset_hz: float | None) -> Samples:
        """An emitter's tape at our rate: shifted, filtered and aliased, or with None as it is."""
        spectrum, spacing_hz = emitter.spectrum
        count = round(self.sample_rate_hz / spacing_hz)
        reach = count // 2 if offset_hz is None else count
        lowest = round((offset_hz or 0) / spacing_hz) - len(spectrum) // 2
        low, high = max(lowest, -reach), min(lowest + len(spectrum), reach)
        bins = np.zeros(2 * count, np.complex64)
        if low < high:
            bins[count + low : count + high] = spectrum[low - lowest : high - lowest]
            if offset_hz is not None:
                bins_hz = np.arange(low, high, dtype=np.float32) * np.float32(spacing_hz)
                bins[count + low : count + high] *= self._response(bins_hz)
        view = fft.ifft(bins[:count] + bins[count:], norm="forward")
        return np.concatenate([view[-1:], view, view[:8]])


def _tone(cycles_per_sample: float, start: int, stop: int) -> Samples:
    """The product of a slow and a quick tone, which is far cheaper than a sine for each sample."""
    steps = np.arange(start // _TONE_STEP, (stop - 1) // _TONE_STEP + 1) * _TONE_STEP
    slow = np.exp(2j * np.pi * cycles_per_sample * steps).astype(np.complex64)
    tone = (slow[:, None] * _quick_tone(cycles_per_sample)).ravel()
    return tone[start % _TONE_STEP :][: stop - start]


@lru_cache(maxsize=1024)
def _quick_tone(cycles_per_sample: float) -> Samples:
    return phasor(np.arange(_TONE_STEP) * cycles_per_sample)
