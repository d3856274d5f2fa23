"""The default model's network."""

import math

import torch
from torch import Tensor, nn

from ....audio.rotor_lines import BANDS, BANDS_PER_OCTAVE, PLANES

_HARMONICS = 6
_WIDTH = 64


def _layer(
    inputs: int, outputs: int, kernel: tuple[int, int], stride: tuple[int, int]
) -> nn.Module:
    padding = ((kernel[0] - 1) // 2, (kernel[1] - 1) // 2)
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class RotorNet(nn.Module):
    """Finds the shapes of lines, pools them over time, then gathers each band's harmonics.

    It takes any number of frames, and gives a score and the embedding that `adapt` builds on.
    """

    def __init__(self) -> None:
        super().__init__()
        self.shapes = nn.Sequential(
            _layer(len(PLANES), 16, (3, 5), (2, 2)),
            _layer(16, 24, (3, 3), (2, 1)),
            _layer(24, 32, (3, 3), (2, 1)),
        )
        self.steady = _layer(len(PLANES), 16, (1, 7), (1, 2))
        self.place = nn.Parameter(torch.zeros(1, 2 * 32 + 16, 1, BANDS // 2))
        self.summary = _layer(2 * 32 + 16, 32, (1, 3), (1, 1))
        self._offsets = [round(BANDS_PER_OCTAVE / 2 * math.log2(k + 1)) for k in range(_HARMONICS)]
        self.series = nn.Sequential(
            _layer(32 * _HARMONICS, _WIDTH, (1, 1), (1, 1)),
            nn.MaxPool2d((1, 2)),
            _layer(_WIDTH, _WIDTH, (1, 5), (1, 2)),
            _layer(_WIDTH, _WIDTH, (1, 7), (1, 2)),
        )
        self.decide = nn.Sequential(
            nn.Dropout(0.1), nn.Linear(2 * _WIDTH, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, 1)
        )

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        image = features.permute(0, 3, 1, 2)
        shapes = self.shapes(image)
        steady = self.steady(features.mean(1, keepdim=True).permute(0, 3, 1, 2))
        pooled = torch.cat([shapes.mean(2, keepdim=True), shapes.amax(2, keepdim=True), steady], 1)
        bands = nn.functional.pad(self.summary(pooled + self.place), (0, self._offsets[-1]))
        harmonics = torch.cat([bands[..., k : k + BANDS // 2] for k in self._offsets], 1)
        series = self.series(harmonics).flatten(2)
        embedding = torch.cat([series.mean(2), series.amax(2)], 1)
        return self.decide(embedding).squeeze(1), embedding
