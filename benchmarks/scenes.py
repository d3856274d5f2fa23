"""Simulated samples per CPU-second, beside the usual ways of making the receiver's noise alone.

Run: OPENBLAS_NUM_THREADS=1 python benchmarks/scenes.py
"""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
from gnuradio import analog, blocks, gr
from gnuradio.drodetect.chunk import AudioStream, IqStream
from gnuradio.drodetect.simulation.scene import Scene

COUNT = 2**24


def numpy_noise() -> int:
    rng = np.random.default_rng(0)
    for _ in range(COUNT // 2**15):
        np.rint(3 * rng.standard_normal(2**16, np.float32)).astype(np.int8)
    return COUNT


def stock_noise() -> int:
    flowgraph = gr.top_block()
    source = analog.fastnoise_source_c(analog.GR_GAUSSIAN, 3)
    to_bytes = blocks.complex_to_interleaved_char(True)
    flowgraph.connect(source, blocks.head(8, COUNT), to_bytes, blocks.null_sink(2))
    flowgraph.run()
    return COUNT


def read(stream: AudioStream | IqStream) -> int:
    return sum(len(chunk.samples) for chunk in stream.chunks())


def per_cpu_s(work: Callable[[], int]) -> float:
    start_s = time.process_time()
    return work() / (time.process_time() - start_s)


def main() -> None:
    contenders = {"NumPy, noise only": numpy_noise, "Fast Noise Source, noise only": stock_noise}
    for name, fields in {
        "noise only": {"traffic": "none", "drone": False},
        "busy air, default scan": {"drone": False},
        "busy air and a video link, 2440 MHz": {"plan": "2440"},
        "the same at 100 MS/s": {"plan": "2440", "iq_rate_hz": 100e6, "seconds": 2},
    }.items():
        scene = Scene(**{"seed": 11, "seconds": 10, "plan": "default"} | fields)
        contenders[f"scene, {name}"] = partial(lambda scene: read(scene.iq), scene)
    for name, work in contenders.items():
        first, again = per_cpu_s(work) / 1e6, per_cpu_s(work) / 1e6
        print(f"{name:45}{again:6.0f} MS/s ({first:.0f} with set-up)")
    times = per_cpu_s(partial(read, Scene(11, 60).audio)) / 16000
    print(f"{'scene, four microphones':45}{times:6.0f} times real time")


if __name__ == "__main__":
    main()
