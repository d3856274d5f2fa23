"""Seconds of sound a CPU-second through the whole audio chain, with the default model.

Run: python benchmarks/audio_chain.py
"""

import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from gnuradio import drodetect, gr
from gnuradio.drodetect.blocks.base import FiniteSource
from gnuradio.drodetect.blocks.tags import audio_item
from gnuradio.drodetect.chunk import Chunk
from gnuradio.drodetect.decision.audio_scorer import AudioScorer
from gnuradio.drodetect.decision.model import load_model
from gnuradio.drodetect.recordings.geometry import array_of
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

SECONDS, ROUNDS, LIVE_CHUNKS_PER_S = 60, 2, 10
CASES = (
    (16_000, [1], ""),
    (48_000, [1, 1], ""),
    (16_000, [1] * 6, "respeaker"),
    (16_000, [1, 1, 0.3, 0.1, 0.03, 1], "respeaker"),
)
"""Rate, each channel's gain, and array. In the last, all four microphones differ and are scored."""
Sound = NDArray[np.float32]


def flowgraph(source: Callable[[], Any], rate_hz: int, channels: int, array: str) -> None:
    top = gr.top_block()
    top.connect(source(), drodetect.audio_chain(rate_hz, channels, array_m=array))
    drodetect.run(top)


def live_source(sound: Sound) -> FiniteSource:
    def chunks() -> Iterator[Chunk]:
        for piece in np.split(sound, SECONDS * LIVE_CHUNKS_PER_S):
            time.sleep(0.005)  # So that the blocks wake for each chunk, as they do live.
            yield Chunk(piece)

    return FiniteSource("live", audio_item(sound.shape[1]), chunks(), buffer_items=1 << 16)


def scorer(sound: Sound, rate_hz: int, channels: int, array: str) -> None:
    scorer = AudioScorer(load_model("default"), rate_hz, channels, array=array_of(array))
    list(scorer.score(map(Chunk, np.split(sound, SECONDS * LIVE_CHUNKS_PER_S))))


def times_real_time(work: Callable[..., None], *arguments: Any) -> float:
    spent_s = []
    for _ in range(ROUNDS):
        began = time.process_time()
        work(*arguments)
        spent_s.append(time.process_time() - began)
    return SECONDS / min(spent_s)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        for rate_hz, gains, array in CASES:
            noise = np.random.default_rng(0).standard_normal((SECONDS * rate_hz, len(gains)))
            sound, case = (0.1 * noise * gains).astype(np.float32), (rate_hz, len(gains), array)
            soundfile.write(path := Path(folder, "sound.wav"), sound, rate_hz)
            from_file = times_real_time(
                flowgraph, partial(drodetect.audio_file_source, path), *case
            )
            print(
                f"{rate_hz} Hz, gains {gains}{', bearing' if array else ''}: "
                f"flowgraph from a file {from_file:.0f}x; on 0.1 s chunks, "
                f"scorer {times_real_time(scorer, sound, *case):.0f}x, "
                f"flowgraph {times_real_time(flowgraph, partial(live_source, sound), *case):.0f}x"
            )


if __name__ == "__main__":
    main()
