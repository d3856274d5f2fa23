"""Small labelled data sets, and the command run inside the test's own process."""

import csv
import json
from datetime import UTC, datetime

import numpy as np
import soundfile
from click.testing import CliRunner
from gnuradio.drodetect.chunk import Chunk
from gnuradio.drodetect.cli.main import main
from gnuradio.drodetect.recordings.folder import FolderNotes, Label
from gnuradio.drodetect.recordings.writer import RecordingWriter
from gnuradio.drodetect.rf.survey import PsdSettings, Surveyor
from gnuradio.drodetect.simulation.rotors import Airframe, Multirotor

RATE = 16_000
IQ_RATE = 1_000_000
PITCHES_HZ = {"low": 190, "high": 470}
# A bank of ventilation fans with loose speed control: all but a drone.
FANS = Airframe(rotors=3, blade_pass_hz=420, thrust_wander=0.004, attitude_wander=0.005)


def site_sound(seconds, seed, airframe=None):
    sound = 0.01 * np.random.default_rng(seed).standard_normal(seconds * RATE, np.float32)
    return sound + 0.01 * Multirotor(airframe, RATE, 5).read(len(sound)) if airframe else sound


def run(*arguments, status=0):
    """torch and scikit-learn take seconds to import, so these tests do not start a process each."""
    separate = {"mix_stderr": False} if hasattr(CliRunner(), "mix_stderr") else {}
    result = CliRunner(**separate).invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return json.loads(result.stdout) if "--json" in arguments and not status else result


def sound(seconds, seed, airframe=None, span_s=(0, np.inf), rate=RATE):
    """Noise, with an airframe's harmonics during the span."""
    rng = np.random.default_rng(seed)
    time_s = np.arange(round(seconds * rate)) / rate
    samples = rng.normal(0, rng.uniform(0.01, 0.02), len(time_s))
    if airframe:
        pitch_hz = PITCHES_HZ[airframe] * rng.uniform(0.98, 1.02)
        hum = sum(np.sin(2 * np.pi * k * pitch_hz * time_s) / k for k in range(1, 8))
        samples += 0.1 * hum * ((time_s >= span_s[0]) & (time_s < span_s[1]))
    return samples.astype(np.float32)


def write_sound(path, *arguments, rate=RATE, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, sound(*arguments, rate=rate, **options), rate)
    return path


def write_manifest(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def write_data_set(folder, seconds=4, seed=0):
    """Four groups each of two airframes and of noise, from two sources."""
    rows = []
    for number in range(12):
        airframe = ("low", "high", None)[number % 3]
        write_sound(folder / f"{number}.wav", seconds, [seed, number], airframe)
        rows.append(
            {
                "path": f"{number}.wav",
                "label": "drone" if airframe else "other",
                "source": ("north", "south")[number // 6],
                "group": f"{seed}-{number}",
                "kind": airframe or "",
            }
        )
    return write_manifest(folder / "manifest.csv", rows)


def write_iq_folder(folder, seed, *, features_only=False, center_hz=2.45e9, day=1):
    """Eight seconds with a DC spike, and a drone's wide signal in the second half."""
    rng = np.random.default_rng(seed)
    quiet = rng.standard_normal((IQ_RATE // 2, 2), np.float32) * 8 + rng.uniform(5, 30)
    link = rng.standard_normal(quiet.shape, np.float32) * 8
    flown = quiet + link + np.roll(link, 1, axis=0)
    notes = FolderNotes(datetime(2026, 9, day, tzinfo=UTC), True, [Label(4, 8)])
    with RecordingWriter(folder, notes, iq_rate_hz=IQ_RATE, features_only=features_only) as writer:
        halves = [quiet.astype(np.int8)] * 8 + [flown.astype(np.int8)] * 8
        chunks = [Chunk(half, center_hz=None if n else center_hz) for n, half in enumerate(halves)]
        if features_only:
            for survey in Surveyor(IQ_RATE, "ci8", psd=PsdSettings()).survey(chunks):
                writer.write_survey(survey)
        else:
            for chunk in chunks:
                writer.write_iq(chunk)
    return folder
