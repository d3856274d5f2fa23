"""Scores averaged spectra with a site's PSD-SVM."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..records import Window
from ..rf.psd import Psd
from ..rf.survey import PsdSettings
from .model import load_model

SAME_TUNING_HZ = 10e3


def psd_front_end(
    sample_rate_hz: float, center_hz: float | None, window_s: float = 2.0
) -> dict[str, Any]:
    """How the spectra were made, as a model file states it."""
    tuning = {"sample_rate_hz": sample_rate_hz, "center_hz": center_hz}
    return {"name": "psd", **tuning, **vars(PsdSettings(window_s))}


class PsdScorer:
    """A model knows one sample rate and one tuning, and scores no other."""

    def __init__(self, path: str | Path) -> None:
        self.model = load_model(path, sensor="rf")
        front_end = self.model.info.front_end
        try:
            if front_end["name"] != "psd":
                raise ValueError(f"it is {front_end['name']!r}")
            sizes = (int(front_end[name]) for name in ("fft_size", "hop", "bins"))
            self.settings = PsdSettings(float(front_end["window_s"]), *sizes)
            self.sample_rate_hz = float(front_end["sample_rate_hz"])
            self.center_hz = float(front_end["center_hz"] or 0)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path}: the model's front end is not a PSD ({error})") from error
        self.model.scores(np.zeros((1, self.settings.bins), np.float32))

    def check_input(self, sample_rate_hz: float, center_hz: float | None) -> None:
        """Refuse a rate, or a tuning if both are known, that the model was not trained on."""
        if not math.isclose(sample_rate_hz, self.sample_rate_hz, rel_tol=1e-4):
            raise InputError(
                f"{self.model.path}: trained at {self.sample_rate_hz / 1e6:g} MS/s, "
                f"but the input has {sample_rate_hz / 1e6:g} MS/s"
            )
        if center_hz and not self.knows(center_hz):
            raise InputError(
                f"{self.model.path}: trained at {self.center_hz / 1e6:g} MHz, "
                f"but the input is tuned to {center_hz / 1e6:g} MHz"
            )

    def knows(self, center_hz: float | None) -> bool:
        """An unknown tuning, on either side, is taken on trust."""
        if not (center_hz and self.center_hz):
            return True
        return abs(center_hz - self.center_hz) <= SAME_TUNING_HZ

    def score(self, psd: Psd) -> Window | None:
        """None for a spectrum of another tuning."""
        if not self.knows(psd.center_hz):
            return None
        score = float(self.model.scores(psd.density_db[None])[0])
        if not math.isfinite(score):
            return None
        threshold = self.model.info.threshold
        return Window("rf", psd.start_s, psd.end_s, score, threshold, self.model.identity)
