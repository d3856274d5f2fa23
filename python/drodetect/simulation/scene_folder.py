"""Writes a scene as a recording folder."""

import csv
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..recordings.writer import RecordingWriter, free_bytes, require_unused
from .scene import Scene

FLIGHT_LOG_FILE = "flight.csv"
_LOG_STEP_S = 0.25
_SPARE_BYTES = 50e6


def size_bytes(scene: Scene, *, audio: bool = True, rf: bool = True) -> float:
    """An upper bound: a scan loses some time to retuning."""
    audio_values = audio * scene.audio_rate_hz * scene.audio.channels
    return 2 * scene.seconds * (audio_values + rf * scene.band_plan.sample_rate_hz)


def write_scene(
    scene: Scene,
    folder: Path,
    *,
    audio: bool = True,
    rf: bool = True,
    start_utc: datetime | None = None,
    progress: Callable[[int], object] = lambda _written_bytes: None,
) -> None:
    """Refuses a used folder, or a disk without room, before anything is written."""
    require_unused(folder)
    needed_bytes, room_bytes = size_bytes(scene, audio=audio, rf=rf), free_bytes(folder)
    if room_bytes < needed_bytes + _SPARE_BYTES:
        raise InputError(
            f"{folder}: the scene needs {needed_bytes / 1e9:.1f} GB, "
            f"and the disk has {room_bytes / 1e9:.1f} GB free"
        )
    iq = scene.iq if rf else None
    with RecordingWriter(
        folder,
        replace(scene.notes, start_utc=start_utc),
        audio_rate_hz=scene.audio_rate_hz if audio else None,
        audio_channels=scene.audio.channels,
        iq_rate_hz=iq.sample_rate_hz if iq else None,
        iq_hardware="simulated",
    ) as writer:
        if scene.drone:
            _write_flight_log(scene, folder / FLIGHT_LOG_FILE)
        for chunk in scene.audio.chunks() if audio else ():
            writer.write_audio(chunk)
            progress(2 * chunk.samples.size)
        for chunk in iq.chunks() if iq else ():
            writer.write_iq(chunk)
            progress(chunk.samples.size)


def _write_flight_log(scene: Scene, path: Path) -> None:
    start_s, end_s = scene.visits[0]
    time_s = np.append(np.arange(start_s, end_s - 1e-3, _LOG_STEP_S), end_s)
    rows = np.column_stack([time_s, scene.distance_m(time_s), scene.azimuth_deg(time_s)])
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(
            [("time_s", "distance_m", "azimuth_deg"), *rows.round(3).tolist()]
        )
