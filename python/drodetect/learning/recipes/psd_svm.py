"""The Drodetect paper's RF classifier: an SVM on averaged spectra."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import StratifiedKFold

from ...decision.model import ModelInfo, save_model
from ...errors import InputError
from .calibration import calibrate
from .svm import Svm

_DC_HALF_WIDTH_BINS = 2
_FOLDS = 4


def psd_front_end(
    sample_rate_hz: float,
    center_hz: float | None,
    *,
    fft_size: int = 4096,
    hop: int = 2048,
    bins: int = 256,
    window_s: float = 2.0,
) -> dict[str, Any]:
    """How the spectra were made, as a model file states it."""
    return {
        "name": "psd",
        "sample_rate_hz": sample_rate_hz,
        "center_hz": center_hz,
        "fft_size": fft_size,
        "hop": hop,
        "bins": bins,
        "window_s": window_s,
    }


def fit_psd_svm(
    density_db: NDArray[Any], is_drone: NDArray[np.bool_], *, kernel: str = "linear", c: float = 1.0
) -> Svm:
    """Balanced class weights; blind to the middle bins, where a receiver has its DC spike."""
    bins = density_db.shape[1]
    columns = np.flatnonzero(np.abs(np.arange(bins) + 0.5 - bins / 2) > _DC_HALF_WIDTH_BINS)
    return Svm(density_db, is_drone, kernel=kernel, c=c, columns=columns)


def save_psd_svm(
    density_db: NDArray[Any],
    is_drone: NDArray[np.bool_],
    front_end: dict[str, Any],
    path: Path,
    *,
    kernel: str = "linear",
    training: dict[str, Any] | None = None,
) -> None:
    """Fit on [windows, bins] in time order, calibrate on stretches left out in turn, and save."""
    is_drone = np.asarray(is_drone, bool)
    folds = int(min(_FOLDS, is_drone.sum(), (~is_drone).sum()))
    if folds < 2:
        raise InputError("psd-svm needs two windows with a drone and two without")
    unseen = np.empty(len(is_drone))
    for kept, left_out in StratifiedKFold(folds).split(density_db, is_drone):
        svm = fit_psd_svm(density_db[kept], is_drone[kept], kernel=kernel)
        unseen[left_out] = svm.scores(density_db[left_out])
    info = ModelInfo(
        "psd-svm",
        "rf",
        front_end,
        **asdict(calibrate(unseen, is_drone)),
        training={"kernel": kernel, "windows": len(is_drone), **(training or {})},
    )
    save_model(fit_psd_svm(density_db, is_drone, kernel=kernel).graph(), info, path)
