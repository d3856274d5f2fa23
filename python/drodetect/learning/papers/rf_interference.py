"""Spectra of a recording with noise or Wi-Fi added to its IQ."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...chunk import Chunk, IqStream, SampleClock, to_complex
from ...rf.psd import Psd
from ...simulation.air import make_look_alike
from ...simulation.receiver import Flaws, Receiver
from ..data.spectra import averager

LEVELS_DB = {"noise": (-6.0, 0.0, 10.0), "Wi-Fi": (0.0, 10.0, 20.0)}
"""Density over the recording's own noise floor; for Wi-Fi, while it sends."""
CONDITIONS = (("nothing", 0.0), *((k, db) for k, levels in LEVELS_DB.items() for db in levels))
WINDOW_STRIDE = 3
WIFI_LOAD = 0.3
_WIFI_HZ, _TUNING_HZ = 2447e6, 2450e6
_LEVEL_LSB = 12.0
"""Interference is made well within eight bits, and scaled afterwards."""
_WIFI_SNR_DB = 60.0


def disturbed_spectra(
    iq: IqStream, front_end: Mapping[str, Any], floor_db: float, seed: int
) -> list[list[Psd]]:
    """For each of CONDITIONS, the spectra of every third window."""
    rate_hz = iq.sample_rate_hz
    wifi = make_look_alike("wifi", seed, snr_db=_WIFI_SNR_DB, center_hz=_WIFI_HZ, load=WIFI_LOAD)
    sources = {
        "noise": Receiver([], rate_hz, seed=seed, flaws=Flaws(_LEVEL_LSB)),
        "Wi-Fi": Receiver([wifi], rate_hz, flaws=Flaws(_LEVEL_LSB / 10 ** (_WIFI_SNR_DB / 20))),
    }
    made_db = 10 * math.log10(2 * (_LEVEL_LSB / 128) ** 2 / rate_hz)
    averagers = [averager(rate_hz, "cf32", front_end) for _ in CONDITIONS]
    found: list[list[Psd]] = [[] for _ in CONDITIONS]
    for start_s, samples in _excerpts(iq, round(front_end["window_s"] * rate_hz)):
        clean = to_complex(samples)
        added = {
            kind: to_complex(source.capture(start_s, len(clean), _TUNING_HZ))
            for kind, source in sources.items()
        }
        mixed = np.empty_like(clean)
        for (kind, level_db), estimator, spectra in zip(CONDITIONS, averagers, found, strict=True):
            if kind in added:
                np.multiply(added[kind], 10 ** ((floor_db + level_db - made_db) / 20), out=mixed)
                mixed += clean
            spectra += estimator.push(Chunk(mixed if kind in added else clean, start_s))
    return found


def _excerpts(iq: IqStream, window: int) -> Iterator[tuple[float, NDArray[Any]]]:
    """The pieces of chunks that lie in the chosen windows, each with its time."""
    clock, counted = SampleClock(iq.sample_rate_hz), 0
    period = WINDOW_STRIDE * window
    for chunk in iq.chunks():
        start_s, end = clock.advance(chunk), counted + len(chunk.samples)
        for window_start in range(counted - counted % period, end, period):
            low, high = max(window_start - counted, 0), window_start + window - counted
            if low < high:
                yield start_s + low / iq.sample_rate_hz, chunk.samples[low:high]
        counted = end
