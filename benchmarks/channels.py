"""What scoring only the channels that differ costs in drones, and saves in false windows.

Run: python benchmarks/channels.py MANIFEST
Real clips are mixed into channels by simulation; no real recording has a drone on one channel.
"""

import sys
from pathlib import Path

import numpy as np
from gnuradio.drodetect.audio.channels import ChannelWindower
from gnuradio.drodetect.audio.rotor_lines import RotorLineFrontEnd
from gnuradio.drodetect.chunk import Chunk
from gnuradio.drodetect.decision.audio_scorer import AudioScorer
from gnuradio.drodetect.decision.model import load_model
from gnuradio.drodetect.recordings.audio_file import open_audio, read_mono
from gnuradio.drodetect.recordings.manifest import Item, read_data_set
from gnuradio.drodetect.simulation.scene import Scene
from numpy.typing import NDArray

RATE, SECONDS, CLIPS, SCENES = 16_000, 5, 80, 12
Sound = NDArray[np.float32]


def clips(items: list[Item], rng: np.random.Generator) -> list[Sound]:
    found: list[Sound] = []
    for index in rng.permutation(len(items)):
        if len(found) < CLIPS and SECONDS <= open_audio(items[index].path).duration_s <= 60:
            found.append(read_mono(items[index].path, RATE)[: SECONDS * RATE])
    return found


def margins(*tracks: Sound) -> NDArray[np.float64]:
    scorer = AudioScorer(load_model("default"), RATE, len(tracks))
    return np.array([w.margin for w in scorer.score([Chunk(np.stack(tracks, 1))])])


def level(sound: Sound) -> float:
    return float(np.linalg.norm(np.fft.rfft(sound)[150 * SECONDS : 5000 * SECONDS]))


def one_sided_drones(items: list[Item]) -> None:
    rng = np.random.default_rng(1)
    drones, places = (clips([i for i in items if i.label == k], rng) for k in ("drone", "other"))
    for snr_db in (0, -5, -10):
        alone, both = [], []
        for drone, left in zip(drones, places, strict=True):
            right = left + drone * np.float32(level(left) / level(drone) * 10 ** (snr_db / 20))
            alone.append(margins(right) >= 0)
            both.append(margins(left, right) >= 0)
        print(
            f"drone on the right only, {snr_db} dB: of {np.sum(alone)} windows that the right "
            f"channel alone detects, {np.sum(np.array(alone) & both)} are detected in stereo"
        )


def drone_free_arrays() -> None:
    counts, rises = [], []
    for seed in range(100, 100 + SCENES):
        scene = Scene(seed, 30, drone=False, wind_m_s=seed % 8)
        frames = np.concatenate([chunk.samples for chunk in scene.audio.chunks()])
        batches = ChannelWindower(RotorLineFrontEnd(), RATE, range(4)).cut([Chunk(frames)])
        counts += [len(batch.channels) for batch in batches for _ in range(len(batch))]
        each = np.array([margins(track) for track in frames.T])
        rises.append(np.array([margins(*frames.T), each.max(axis=0)]) - each[0])
    chosen, every = np.hstack(rises).mean(axis=1)
    print(
        f"simulated array, no drone, {len(counts)} windows: {np.mean(counts):.2f} channels scored; "
        f"the mean score rises by {chosen:.2f} over one microphone's, and by {every:.2f} if all are"
    )


if __name__ == "__main__":
    one_sided_drones(read_data_set(Path(sys.argv[1])))
    drone_free_arrays()
