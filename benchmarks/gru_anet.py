"""CPU milliseconds a window on one thread: GRU-ANet by us, and in eager torch's own GRUs.

Each line says whether it includes the MFCCs. The scores are checked to be the same.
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


class StockGruAnet(torch.nn.Module):
    """The same weights, run as anyone would write it."""

    def __init__(self, classifier: Classifier) -> None:
        super().__init__()
        self.network = classifier.network

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        own = self.network
        states = own.first(features.transpose(0, 1))[0]
        context = own.attention[0](states).expand_as(states)
        logits = own.head(own.attention[1](own.second(torch.cat([states, context], dim=2))[0]))
        return logits[:, 1] - logits[:, 0]


def main() -> None:
    torch.set_num_threads(1)
    front_end, network = gru_anet_front_end(), Classifier("gru-anet", 2).eval()
    sound = np.random.default_rng(0).normal(0, 0.1, WINDOWS * RATE).astype(np.float32)
    features = torch.from_numpy(front_end.features(sound))
    graph, stock = export_graph(network, features[:1], ("score", "logits")), StockGruAnet(network)
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1), torch.inference_mode():
        model, recording = Path(folder, "gru-anet.onnx"), Path(folder, "sound.wav")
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
            return torch.cat([stock(part) for part in features.split(batch)])

        def batches() -> np.ndarray:
            scores = load_model(model).scores
            return np.concatenate([scores(part.numpy()) for part in features.split(BATCH)])

        np.testing.assert_allclose(batches(), eager(BATCH), atol=1e-4)
        np.testing.assert_allclose(live(), eager(BATCH), atol=1e-4)
        contenders: dict[str, Callable[[], Any]] = {
            "the block's scorer, singly, with MFCCs": live,
            "audio_chain from a file, with MFCCs": flowgraph,
            f"the model file, {BATCH} at a time": batches,
            "eager torch, singly": lambda: eager(1),
            f"eager torch, {BATCH} at a time": lambda: eager(BATCH),
            f"eager torch, {WINDOWS} at a time": lambda: eager(WINDOWS),
        }
        least_ms = dict.fromkeys(contenders, np.inf)
        for _ in range(ROUNDS):
            for name, contender in contenders.items():
                began = time.process_time()
                contender()
                least_ms[name] = min(least_ms[name], 1e3 * (time.process_time() - began) / WINDOWS)
    for name, milliseconds in least_ms.items():
        print(f"{name:42} {milliseconds:5.2f} ms")
    singly_ms, _, batch_ms, torch_singly_ms, *torch_batch_ms = least_ms.values()
    print(f"singly, torch takes {torch_singly_ms / singly_ms:.1f}x as long")
    print(f"in its best batches, torch takes {min(torch_batch_ms) / batch_ms:.1f}x as long")


if __name__ == "__main__":
    main()
