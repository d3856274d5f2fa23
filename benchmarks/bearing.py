"""Bearing errors on real talkers and on simulated fly-bys, and whether an array helps detection.

Run: python benchmarks/bearing.py FOLDER

The folder holds the four-channel recordings of talkers from GitHub's BrownsugarZeer/Multi_SSL.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile
from gnuradio.drodetect.assets import DEFAULT_AUDIO_MODEL
from gnuradio.drodetect.audio.arrays import RESPEAKER
from gnuradio.drodetect.chunk import Chunk
from gnuradio.drodetect.decision.audio_scorer import AudioScorer
from gnuradio.drodetect.decision.model import load_model
from gnuradio.drodetect.recordings.geometry import array_of
from gnuradio.drodetect.records import Window
from gnuradio.drodetect.simulation.flight import Flight
from gnuradio.drodetect.simulation.rotors import Airframe
from gnuradio.drodetect.simulation.scene import Scene
from numpy.typing import ArrayLike, NDArray

RATE, SECONDS, PASSES = 16_000, 12, 24
TALKER_ARRAY_M = 0.02285 * np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)])


def windows_of(frames: NDArray[np.float32], array_m: ArrayLike | None = None) -> list[Window]:
    scorer = AudioScorer(
        load_model(DEFAULT_AUDIO_MODEL), RATE, frames.shape[1], array=array_of(array_m)
    )
    return scorer.push(Chunk(frames)) + scorer.finish()


def error_deg(window: Window, truth_deg: float) -> float:
    return abs((window.details["azimuth_deg"] - truth_deg + 180) % 360 - 180)


def describe(name: str, errors_deg: ArrayLike) -> None:
    errors = np.asarray(errors_deg)
    print(
        f"{name:38} {len(errors):4} windows: median {np.median(errors):.1f}, "
        f"95% {np.quantile(errors, 0.95):.1f}, worst {errors.max():.0f}, "
        f"within 10 degrees {np.mean(errors <= 10):.1%}"
    )


def talkers(folder: Path) -> None:
    errors = []
    for path in sorted(folder.glob("a180e20_[0-9]*.wav")):
        frames = soundfile.read(path, dtype="float32")[0]
        for turns in range(4):
            windows = windows_of(np.roll(frames, turns, axis=1), TALKER_ARRAY_M)
            errors += [error_deg(window, 180 + 90 * turns) for window in windows]
    describe("real talkers, four rotations", errors)


def fly_by(index: int) -> tuple[Scene, NDArray[np.float32], NDArray[np.float32]]:
    """A random airframe at 6 m/s, 30 m away and 15 m up; its sound and the noise, equally loud."""
    heading = np.exp(2j * np.pi * index / PASSES)
    start, end = (((z := heading * (30 + 1j * along)).real, z.imag, 15.0) for along in (-36, 36))
    airframe = Airframe.random(np.random.default_rng(index))
    scene = Scene(index, SECONDS, flight=Flight(0, SECONDS, start, end), airframe=airframe)
    both, noise = (
        np.concatenate([chunk.samples for chunk in heard.audio.chunks()])
        for heard in (scene, replace(scene, drone=False))
    )
    # Levels are taken from 150 Hz to 5 kHz; wind adds much more noise below that.
    band = np.fft.rfft([both[:, 0] - noise[:, 0], noise[:, 0]])[:, 150 * SECONDS : 5000 * SECONDS]
    drone_level, noise_level = np.linalg.norm(band, axis=1)
    return scene, ((both - noise) * (noise_level / drone_level)).astype("f4"), noise.astype("f4")


def main() -> None:
    talkers(Path(sys.argv[1]))
    passes = [fly_by(index) for index in range(PASSES)]
    rows = []
    for snr_db in (0, -10):
        found = [
            (
                error_deg(w, scene.azimuth_deg((w.start_s + w.end_s) / 2)),
                w.details["azimuth_confidence"],
            )
            for scene, drone, noise in passes
            for w in windows_of(drone * 10 ** (snr_db / 20) + noise, RESPEAKER.positions_m)
        ]
        describe(f"simulated fly-bys at {snr_db} dB", [error for error, _ in found])
        rows += found
    errors, confidences = np.transpose(rows)
    describe("of both, confidence 0.1 or more", errors[confidences >= 0.1])
    describe("of both, confidence below 0.1", errors[confidences < 0.1])
    for snr_db in (-5, -10):
        mixes = [drone * 10 ** (snr_db / 20) + noise for _, drone, noise in passes]
        one, mean = (
            np.mean([w.detected for mix in mixes for w in windows_of(pick(mix))])
            for pick in (lambda mix: mix[:, :1], lambda mix: mix.mean(axis=1, keepdims=True))
        )
        print(f"detected at {snr_db} dB: one microphone {one:.1%}, the mean of four {mean:.1%}")


if __name__ == "__main__":
    main()
