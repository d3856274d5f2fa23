"""A recording's averaged spectra, as the RF chain computes them."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..recordings.manifest import Item
from ..recordings.recording import open_recording
from ..rf.psd import Psd, PsdAverager
from .psd_svm import psd_front_end

_SAME_TUNING_HZ = 1e3


def common_psd_front_end(items: Sequence[Item], window_s: float | None) -> dict[str, Any]:
    """The first item's rate and tuning; `spectra` holds the others to them."""
    iq = open_recording(items[0].path).iq
    assert iq is not None
    return psd_front_end(iq.sample_rate_hz, next(iq.chunks()).center_hz, window_s=window_s or 2.0)


def spectra(path: Path, front_end: Mapping[str, Any]) -> Iterator[Psd]:
    iq = open_recording(path).iq
    assert iq is not None
    sizes = {name: front_end[name] for name in ("fft_size", "hop", "bins", "window_s")}
    averager = PsdAverager(iq.sample_rate_hz, sample_format=iq.sample_format, **sizes)
    for chunk in iq.chunks():
        yield from averager.push(chunk)
