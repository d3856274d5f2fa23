"""CPU milliseconds a window on one thread: GRU-ANet in the audio chain, and in eager torch.

Our figures include the MFCCs; torch is handed them. The scores are checked to be the same.
Run: python benchmarks/gru_anet.py
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import torch
from gnuradio import drodetect, gr
from gnuradio.drodetect.audio.mel import gru_anet_front_end
from gnuradio.drodetect.chunk import Chunk
from gnuradio.drodetect.decision.audio_scorer import AudioScorer
from gnuradio.drodetect.decision.model import ModelInfo, load_model, save_model
from gnuradio.drodetect.learning.recipes.networks import Classifier
from gnuradio.drodetect.learning.recipes.onnx_export import export_graph
from threadpoolctl import threadpool_limits

RATE, WINDOWS, BATCH, ROUNDS = 16_000, 96, 16, 3


def main() -> None:
    torch.set_num_threads(1)
    front_end, network = gru_anet_front_end(), Classifier("gru-anet", 2).eval()
    sound = np.random.default_rng(0).normal(0, 0.1, WINDOWS * RATE).astype(np.float32)
    features = torch.from_numpy(front_end.features(sound))
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1), torch.no_grad():
        model, recording = Path(folder, "gru-anet.onnx"), Path(folder, "sound.wav")
        graph = export_graph(network, features[:1], ("score", "logits"))
        save_model(graph, ModelInfo("gru-anet", "audio", front_end.settings()), model)
        soundfile.write(recording, sound, RATE, "FLOAT")

        def live() -> list[float]:
            """What the block does when sound comes as it happens."""
            scorer = AudioScorer(load_model(model), RATE)
            return [w.score for s in sound.reshape(-1, RATE, 1) for w in scorer.push(Chunk(s))]

        def flowgraph() -> None:
            top = gr.top_block()
            top.connect(
                drodetect.audio_file_source(recording), drodetect.audio_chain(RATE, 1, model)
            )
            drodetect.run(top)

        def eager(batch: int) -> torch.Tensor:
            return torch.cat([network(part)[0] for part in features.split(batch)])

        np.testing.assert_allclose(live(), eager(BATCH), atol=1e-4)
        contenders: dict[str, Callable[[], Any]] = {
            "the block's scorer, a window at a time": live,
            "audio_chain in a flowgraph, from a file": flowgraph,
            "eager torch, a window at a time": lambda: eager(1),
            f"eager torch, {BATCH} at a time": lambda: eager(BATCH),
        }
        least_ms = dict.fromkeys(contenders, np.inf)
        for _ in range(ROUNDS):
            for name, contender in contenders.items():
                began = time.process_time()
                contender()
                least_ms[name] = min(least_ms[name], 1e3 * (time.process_time() - began) / WINDOWS)
    for name, milliseconds in least_ms.items():
        print(f"{name:42} {milliseconds:5.2f} ms")
    ours_ms, _, torch_ms, _ = least_ms.values()
    print(f"a window at a time, torch takes {torch_ms / ours_ms:.1f}x as long")


if __name__ == "__main__":
    main()
