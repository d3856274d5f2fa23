"""Seconds of sound a CPU-second through the whole audio chain, with the default model.

Run: python benchmarks/audio_chain.py
"""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from gnuradio import drodetect, gr
from gnuradio.drodetect.assets import DEFAULT_AUDIO_MODEL
from gnuradio.drodetect.chunk import Chunk
from gnuradio.drodetect.decision.audio_scorer import AudioScorer
from gnuradio.drodetect.decision.model import load_model
from gnuradio.drodetect.recordings.geometry import RESPEAKER_M
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

SECONDS, ROUNDS, LIVE_CHUNKS_PER_S = 120, 3, 10
CASES = ((16_000, 1, None), (48_000, 2, None), (16_000, 6, RESPEAKER_M))
Array = tuple[tuple[float, float], ...] | None


def from_file(path: Path, rate_hz: int, channels: int, array_m: Array) -> None:
    top = gr.top_block()
    chain = drodetect.audio_chain(rate_hz, channels, array_m=array_m)
    top.connect(drodetect.audio_file_source(path), chain)
    drodetect.run(top)


def live(sound: NDArray[np.float32], rate_hz: int, channels: int, array_m: Array) -> None:
    """What the block does when sound comes as it happens."""
    scorer = AudioScorer(load_model(DEFAULT_AUDIO_MODEL), rate_hz, channels, array_m=array_m)
    for piece in np.split(sound, SECONDS * LIVE_CHUNKS_PER_S):
        scorer.push(Chunk(piece))


def times_real_time(work: Callable[[], None]) -> float:
    spent_s = []
    for _ in range(ROUNDS):
        began = time.process_time()
        work()
        spent_s.append(time.process_time() - began)
    return SECONDS / min(spent_s)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        for case in CASES:
            rate_hz, channels, array_m = case
            shape = (SECONDS * rate_hz, channels)
            sound = 0.1 * np.random.default_rng(0).standard_normal(shape, np.float32)
            soundfile.write(path := Path(folder, "sound.wav"), sound, rate_hz)
            print(
                f"{rate_hz} Hz, {channels} channels{', bearing' if array_m else ''}: "
                f"flowgraph from a file {times_real_time(partial(from_file, path, *case)):.0f}x, "
                f"scorer on 0.1 s chunks {times_real_time(partial(live, sound, *case)):.0f}x"
            )


if __name__ == "__main__":
    main()
