"""A recording's averaged spectra: computed from its IQ, or as `record` kept them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ...chunk import IqStream
from ...decision.rf_psd import SAME_TUNING_HZ, psd_front_end
from ...errors import InputError
from ...recordings.manifest import Item
from ...recordings.recording import Recording, open_recording
from ...rf.psd import Psd, PsdAverager


def common_psd_front_end(items: Sequence[Item], window_s: float | None) -> dict[str, Any]:
    """The items' rate and the first tuning that one states; `spectra` holds all to them."""
    tunings = [_tuning(item.path) for item in items]
    center_hz = next((center_hz for _, center_hz in tunings if center_hz), None)
    return psd_front_end(tunings[0][0], center_hz, window_s=window_s or 2.0)


def spectra(path: Path, front_end: Mapping[str, Any]) -> Iterator[Psd]:
    """Refuses another rate or tuning: a bin would mean another frequency."""
    rate_hz, center_hz = front_end["sample_rate_hz"], front_end["center_hz"]
    if not math.isclose(own_hz := _tuning(path)[0], rate_hz, rel_tol=1e-4):
        raise InputError(f"{path}: has {own_hz / 1e6:g} MS/s; the model is for {rate_hz / 1e6:g}")
    psd, window_s = None, front_end["window_s"]
    for psd in recording_spectra(open_recording(path), front_end):
        if center_hz and psd.center_hz and abs(psd.center_hz - center_hz) > SAME_TUNING_HZ:
            raise InputError(
                f"{path}: is tuned to {psd.center_hz / 1e6:g} MHz; "
                f"the model is for {center_hz / 1e6:g} alone"
            )
        yield psd
    if psd is None and open_recording(path).duration_s > 3 * window_s:
        raise InputError(
            f"{path}: never stays {window_s:g} s on one tuning; record without scanning"
        )


def _tuning(path: Path) -> tuple[float, float | None]:
    """The sample rate and the first centre frequency."""
    recording = open_recording(path)
    if recording.iq:
        return recording.iq.sample_rate_hz, next(recording.iq.chunks()).center_hz
    if recording.surveys:
        return recording.surveys.sample_rate_hz, recording.surveys.center_hz
    raise InputError(f"{path}: holds neither IQ nor spectra")


def recording_spectra(recording: Recording, front_end: Mapping[str, Any] | None) -> Iterator[Psd]:
    """At the front end's sizes, or else the paper's, whatever the rate and tuning."""
    front_end = front_end or psd_front_end(0, None)
    if iq := recording.iq:
        yield from iq_spectra(iq, front_end)
    elif surveys := recording.surveys:
        if vars(kept := surveys.psd_settings) != _sizes(front_end):
            raise InputError(f"{recording.name}: holds no IQ, and spectra of {kept.window_s:g} s")
        yield from (survey.psd for survey in surveys if survey.psd)
    else:
        raise InputError(f"{recording.name}: holds neither IQ nor spectra")


def iq_spectra(iq: IqStream, front_end: Mapping[str, Any]) -> Iterator[Psd]:
    push = averager(iq.sample_rate_hz, iq.sample_format, front_end).push
    return (psd for chunk in iq.chunks() for psd in push(chunk))


def averager(rate_hz: float, sample_format: str, front_end: Mapping[str, Any]) -> PsdAverager:
    return PsdAverager(rate_hz, sample_format=sample_format, **_sizes(front_end))


def _sizes(front_end: Mapping[str, Any]) -> dict[str, Any]:
    return {name: front_end[name] for name in ("fft_size", "hop", "bins", "window_s")}
