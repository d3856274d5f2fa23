"""Trains the small CNN that the default model's card compares with.

It sees 2 s of the "lines" plane alone, and learns from real sound only, shifted in pitch by up to
0.3 octave and with negatives mixed into both classes. The training loop is the default model's.
Run: python benchmarks/small_cnn.py MANIFEST HELD_OUT_SOURCE,... OUT.onnx
"""

import sys
from pathlib import Path

import torch
from gnuradio.drodetect.audio.rotor_lines import RotorLineFrontEnd
from gnuradio.drodetect.decision.model import save_model
from gnuradio.drodetect.learning.recipes.default.fitting import fit
from gnuradio.drodetect.learning.recipes.default.mixing import Ingredients, Mixer
from gnuradio.drodetect.learning.recipes.default.recipe import export, real_clips
from gnuradio.drodetect.recordings.manifest import read_data_set, select
from torch import Tensor, nn

STEPS = 5000
INGREDIENTS = Ingredients(0, 0, shift_bands=14, colouring=False, mining=0)
FRONT_END = RotorLineFrontEnd(window_s=2.0)


class SmallCnn(nn.Module):
    """0.1 M parameters."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs in ((1, 16), (16, 32), (32, 48), (48, 64), (64, 96)):
            convolution = nn.Conv2d(inputs, outputs, 3, 2, 1, bias=False)
            layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU()]
        self.layers = nn.Sequential(*layers)
        self.decide = nn.Linear(2 * 96, 1)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        maps = self.layers(features[..., :1].permute(0, 3, 1, 2)).flatten(2)
        embedding = torch.cat([maps.mean(2), maps.amax(2)], 1)
        return self.decide(embedding).squeeze(1), embedding


def main() -> None:
    manifest, held_out, out = sys.argv[1:]
    items = select(read_data_set(manifest), [], [f"source={held_out}"])
    mixer = Mixer([clip for item in items for clip in real_clips(item)], INGREDIENTS, 0)
    torch.manual_seed(0)
    network = SmallCnn()
    fit(network, mixer, STEPS, print, doubt=0, frame_counts=(30,))
    trained = export(network, FRONT_END)
    save_model(trained.graph, trained.info, Path(out))


if __name__ == "__main__":
    main()
