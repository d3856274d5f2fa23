"""The default model's first stage, which listens for rotor lines."""

import math

import onnx
import torch
from torch import Tensor, nn

from ....audio.rotor_lines import BANDS, BANDS_PER_OCTAVE, ENVELOPE_SCALE, PLANES

SHAPES = 32
_HARMONICS = 6


def split_planes(features: Tensor) -> tuple[list[Tensor], Tensor]:
    """The planes [windows, frames, BANDS] free of gain, and each frame's level as log power."""
    lines, *combs, envelope = features.permute(3, 0, 1, 2).contiguous().unbind()
    level = lines.mean(2, keepdim=True) + envelope.mean(2, keepdim=True) / ENVELOPE_SCALE
    return [lines, *combs, envelope - ENVELOPE_SCALE * level], level


def image(*planes: Tensor) -> Tensor:
    """[windows, planes, frames, bands], stored with the planes last, which is faster on a CPU."""
    return torch.stack(planes, 3).permute(0, 3, 1, 2)


def layer(inputs: int, outputs: int, kernel: tuple[int, int], stride: tuple[int, int]) -> nn.Module:
    padding = ((kernel[0] - 1) // 2, (kernel[1] - 1) // 2)
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def head(inputs: int, width: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Dropout(0.1), nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, 1), nn.Flatten(0)
    )


class HarmonicSeries(nn.Module):
    """Joins each band with its harmonics: [windows, inputs, 1, bands] to [windows, 2 * width]."""

    def __init__(self, inputs: int, summary: int, width: int, last_kernel: int) -> None:
        super().__init__()
        self.place = nn.Parameter(torch.zeros(1, inputs, 1, BANDS // 2))
        self.summary = layer(inputs, summary, (1, 3), (1, 1))
        self._offsets = [round(BANDS_PER_OCTAVE / 2 * math.log2(k + 1)) for k in range(_HARMONICS)]
        self.series = nn.Sequential(
            layer(summary * _HARMONICS, width, (1, 1), (1, 1)),
            nn.MaxPool2d((1, 2)),
            layer(width, width, (1, 5), (1, 2)),
            layer(width, width, (1, last_kernel), (1, 2)),
        )

    def forward(self, *pooled: Tensor) -> Tensor:
        bands = self.summary(torch.cat(pooled, 1) + self.place)
        bands = nn.functional.pad(bands, (0, self._offsets[-1]))
        harmonics = torch.cat([bands[..., k : k + BANDS // 2] for k in self._offsets], 1)
        series = self.series(harmonics).flatten(2)
        return torch.cat([series.mean(2), series.amax(2)], 1)


class FirstStage(nn.Module):
    """Finds the shapes of lines, pools them over time, then gathers each band's harmonics."""

    def __init__(self) -> None:
        super().__init__()
        self.shapes = nn.Sequential(
            layer(len(PLANES), 16, (3, 5), (2, 2)),
            layer(16, 24, (3, 3), (2, 1)),
            layer(24, SHAPES, (3, 3), (2, 1)),
        )
        self.steady = layer(len(PLANES), 16, (1, 7), (1, 2))
        self.harmonics = HarmonicSeries(2 * SHAPES + 16, 32, 64, 7)
        self.decide = head(2 * 64, 64)

    def forward(self, *planes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The score, the embedding, and the shapes [windows, SHAPES, frames / 8, BANDS / 2]."""
        shapes = self.shapes(image(*planes))
        steady = self.steady(image(*(plane.mean(1, keepdim=True) for plane in planes)))
        embedding = self.harmonics(
            shapes.mean(2, keepdim=True), shapes.amax(2, keepdim=True), steady
        )
        return self.decide(embedding), embedding, shapes

    @classmethod
    def frozen(cls, graph: onnx.GraphProto) -> "FirstStage":
        """The one with which a graph begins. Export has folded its batch norms away."""
        weights = {w.name: torch.tensor(onnx.numpy_helper.to_array(w)) for w in graph.initializer}
        stage = cls()
        for block in stage.modules():
            if isinstance(block, nn.Sequential) and isinstance(block[0], nn.Conv2d):
                block[0].bias = block.pop(1).get_parameter("bias")
        for kind, operator in ((nn.Conv2d, "Conv"), (nn.Linear, "Gemm")):
            nodes = (node for node in graph.node if node.op_type == operator)
            for module in stage.modules():
                if isinstance(module, kind):
                    _, weight, bias = next(nodes).input
                    module.load_state_dict({"weight": weights[weight], "bias": weights[bias]})
        stage.harmonics.place.data.copy_(next(w for name, w in weights.items() if "place" in name))
        stage.decide[0] = nn.Identity()  # No dropout, even while the second stage learns.
        return stage.eval().requires_grad_(False)
