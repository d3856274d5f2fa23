"""A HackRF in front of simulated emitters: its filter, noise, flaws and eight bits."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ..errors import InputError
from ..rf.scanning import MAX_SAMPLE_RATE_HZ, MIN_SAMPLE_RATE_HZ, USABLE_FRACTION
from .emitter import Emitter, random_phases
from .modulation import Samples, butterworth, phasor

_BLOCK = 2**15
"""Samples made at a time: they stay in the processor's cache."""
_NOISE_BANK = 2**19
_BLOCKS_PER_DRAW = 1024
_FILTER_ORDER = 8
_CONVERTER_NOISE = 0.06
"""The share of the noise density that arises after the filter."""
_UNSEEN_GAIN = 0.05
"""A piece this far under the noise (26 dB) is left out."""
_TONE_STEP = 512

_Placed = tuple[int, int, Samples, np.complex64]
"""First sample, end, waveform and gain."""


@dataclass(frozen=True)
class Flaws:
    """One receiver's imperfections. Levels are in steps of the converter (full scale 128)."""

    noise_lsb: float = 3.0
    """RMS of I or Q, were the noise as dense everywhere as in the passband. It sets the gain."""
    dc_lsb: complex = 0j
    image: complex = 0j
    """The mirrored signal's relative amplitude."""
    error_ppm: float = 0.0
    tilt_db: float = 0.0
    """Gain at the upper edge of the view over that at the lower."""

    @classmethod
    def draw(cls, seed: int) -> "Flaws":
        """A HackRF with a sensible gain setting."""
        rng = np.random.default_rng([seed, 3])
        dc_phase, image_phase = random_phases(rng, 2)
        return cls(
            noise_lsb=rng.uniform(2, 5),
            dc_lsb=rng.uniform(1, 5) * complex(dc_phase),
            image=10 ** (rng.uniform(-40, -25) / 20) * complex(image_phase),
            error_ppm=rng.uniform(-20, 20),
            tilt_db=rng.uniform(-1.5, 1.5),
        )


class Receiver:
    """Any stretch of the air at any tuning. The samples do not depend on how captures are cut."""

    def __init__(
        self,
        emitters: Iterable[Emitter],
        sample_rate_hz: float = 20e6,
        *,
        seed: int = 0,
        flaws: Flaws | None = None,
        bandwidth_hz: float | None = None,
    ) -> None:
        check_sample_rate(sample_rate_hz)
        self.emitters = list(emitters)
        self.sample_rate_hz = sample_rate_hz
        self.flaws = flaws or Flaws.draw(seed)
        self.bandwidth_hz = bandwidth_hz or USABLE_FRACTION * sample_rate_hz
        self._seed = seed
        self._noise = self._make_noise_bank()
        self._noise_with_dc = self._noise + np.complex64(self.flaws.dc_lsb)
        self._view = lru_cache(maxsize=96)(self._make_view)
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
            self._digitise(total, scratch, output[low - first : high - first])
        return output

    def _response(self, offset_hz: NDArray[np.floating]) -> NDArray[np.float32]:
        slope = self.flaws.tilt_db * math.log(10) / 20 / self.bandwidth_hz
        tilt = np.exp(slope * np.clip(offset_hz, -self.bandwidth_hz, self.bandwidth_hz))
        return butterworth(offset_hz, self.bandwidth_hz / 2, _FILTER_ORDER) * tilt.astype("f4")

    def _make_noise_bank(self) -> Samples:
        """Every bin has exactly its expected power, so that reuse leaves no ripple in averages."""
        offset_hz = fft.fftfreq(_NOISE_BANK, 1 / self.sample_rate_hz).astype(np.float32)
        alias_hz = offset_hz - np.copysign(self.sample_rate_hz, offset_hz)
        filtered = self._response(offset_hz) ** 2 + self._response(alias_hz) ** 2
        density = (1 - _CONVERTER_NOISE) * filtered + _CONVERTER_NOISE
        phases = random_phases(np.random.default_rng([self._seed, 4]), _NOISE_BANK)
        bank = fft.ifft(np.sqrt(density) * phases, norm="ortho") * np.float32(self.flaws.noise_lsb)
        return np.resize(bank, _NOISE_BANK + _BLOCK)

    def _draw_noise(self, group: int) -> list[tuple[int, int, np.complex64]]:
        rng = np.random.default_rng([self._seed, 5, group % 2**32])
        one = rng.integers(_NOISE_BANK, size=_BLOCKS_PER_DRAW)
        # Slices that overlapped would make an echo at a short lag.
        other = (one + rng.integers(_BLOCK, _NOISE_BANK - _BLOCK, _BLOCKS_PER_DRAW)) % _NOISE_BANK
        turns = random_phases(rng, _BLOCKS_PER_DRAW)
        return list(zip(one.tolist(), other.tolist(), turns, strict=True))

    def _write_noise(self, total: Samples, block: int, skip: int) -> None:
        """Two random slices of the bank at a random angle: no block is ever made twice."""
        one, other, turn = self._noise_draws(block // _BLOCKS_PER_DRAW)[block % _BLOCKS_PER_DRAW]
        np.multiply(self._noise[one + skip : one + skip + len(total)], turn, total)
        total += self._noise_with_dc[other + skip : other + skip + len(total)]

    def _digitise(self, total: Samples, scratch: Samples, output: NDArray[np.int8]) -> None:
        np.conjugate(total, scratch)
        scratch *= np.complex64(self.flaws.image)
        total += scratch
        values = total.view(np.float32)
        if values.max() > 127 or values.min() < -128:
            np.clip(values, -128, 127, values)
        np.copyto(output.reshape(-1), np.rint(values, values), casting="unsafe")

    def _place(self, emitter: Emitter, first: int, end: int, center_hz: float) -> list[_Placed]:
        rate_hz = self.sample_rate_hz
        tuned_hz = center_hz * (1 + self.flaws.error_ppm * 1e-6)
        reach_hz = 0.8 * rate_hz + 0.6 * emitter.width_hz
        if not emitter.band_hz[0] - reach_hz < tuned_hz < emitter.band_hz[1] + reach_hz:
            return []
        sent = emitter.on_air((first - 1) / rate_hz, (end + 1) / rate_hz)
        offset_hz = sent["center_hz"] - tuned_hz
        nearest_hz = np.maximum(np.abs(offset_hz) - 0.6 * emitter.width_hz, 0)
        seen = np.abs(offset_hz) < reach_hz
        seen &= np.abs(sent["gain"]) * self._response(nearest_hz) > _UNSEEN_GAIN
        sent, offset_hz = sent[seen], offset_hz[seen]
        noise_lsb = self.flaws.noise_lsb * math.sqrt(2 * emitter.width_hz / rate_hz)
        gains = sent["gain"] * np.float32(noise_lsb)
        if emitter.is_narrow:
            gains *= self._response(offset_hz)
        starts = np.clip(np.rint(sent["start_s"] * rate_hz), first, end)
        stops = np.clip(np.rint((sent["start_s"] + sent["duration_s"]) * rate_hz), first, end)
        shifts = np.rint((sent["tape_s"] - sent["start_s"]) * rate_hz)
        bounds = np.stack([starts, stops, shifts], axis=1).astype(np.int64).tolist()
        placed = []
        for (start, stop, shift), hz, gain in zip(bounds, offset_hz.tolist(), gains, strict=True):
            if start < stop:
                view = self._view(emitter, None if emitter.is_narrow else hz)
                # The view begins with one spare sample, for the rounding above.
                waveform = view[start + shift + 1 : stop + shift + 1]
                if emitter.is_narrow:
                    waveform = waveform * _tone(hz / rate_hz, start, stop)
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
    both = phasor(np.concatenate([steps, np.arange(_TONE_STEP)]) * cycles_per_sample)
    tone = (both[: len(steps), None] * both[len(steps) :]).ravel()
    return tone[start % _TONE_STEP :][: stop - start]


def check_sample_rate(sample_rate_hz: float) -> None:
    if not MIN_SAMPLE_RATE_HZ <= sample_rate_hz <= MAX_SAMPLE_RATE_HZ:
        raise InputError(f"simulated radio: {sample_rate_hz / 1e6:g} MS/s is outside 8 to 100 MS/s")
