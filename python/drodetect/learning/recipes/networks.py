"""GRU-ANet and its paper's comparisons. Each takes [windows, 61 frames, 40 coefficients].

The paper gives only parameter counts. Widths are chosen to meet them with two classes.
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from .gru_layer import GruLayer

FRAMES, COEFFICIENTS = 61, 40


def _head(inputs: int, hidden: int, classes: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(inputs, hidden), nn.ReLU(), nn.Dropout(0.5), nn.Linear(hidden, classes)
    )


def _final_states(states: Tensor) -> Tensor:
    """Both directions' last states, side by side."""
    return torch.cat([states[-2], states[-1]], dim=1)


class Attention(nn.Module):
    """The mean of the states over time, weighted by softmax(tanh(W h + b))."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.importance = nn.Linear(width, 1)

    def forward(self, states: Tensor) -> Tensor:
        weights = torch.softmax(torch.tanh(self.importance(states)), dim=0)
        return (weights * states).sum(dim=0)


class GruAnet(nn.Module):
    """Attention over layer 1 gives layer 2's gates their context; over layer 2, the output."""

    def __init__(self, classes: int, attention: bool = True, width: int = 144) -> None:
        super().__init__()
        self.first = GruLayer(COEFFICIENTS, width)
        self.second = GruLayer(2 * width, width, context=2 * width if attention else 0)
        self.attention = nn.ModuleList(Attention(2 * width) for _ in range(2 if attention else 0))
        self.head = _head(2 * width, 128, classes)

    def forward(self, frames: Tensor) -> Tensor:
        states = self.first.states(frames.transpose(0, 1))
        if not self.attention:
            forward, backward = self.second.states(states).chunk(2, dim=2)
            return self.head(torch.cat([forward[-1], backward[0]], dim=1))
        states = self.second.states(states, context=self.attention[0](states))
        return self.head(self.attention[1](states))


class Lstm(nn.Module):
    def __init__(self, classes: int, width: int = 284) -> None:
        super().__init__()
        self.layers = nn.LSTM(COEFFICIENTS, width, num_layers=2)
        self.head = _head(width, 128, classes)

    def forward(self, frames: Tensor) -> Tensor:
        return self.head(self.layers(frames.transpose(0, 1))[0][-1])


def _convolution(
    inputs: int, outputs: int, size: int = 3, stride: int = 1, groups: int = 1
) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU())


def _pooled_convolutions(*channels: int) -> nn.Module:
    """Each stage halves the frames and the coefficients."""
    stages = zip((1, *channels), channels, strict=False)
    return nn.Sequential(
        nn.Unflatten(1, (1, FRAMES)),
        *(nn.Sequential(_convolution(*stage), nn.MaxPool2d(2)) for stage in stages),
    )


class Crnn(nn.Module):
    def __init__(self, classes: int, width: int = 254) -> None:
        super().__init__()
        self.convolutions = _pooled_convolutions(16, 32, 64)
        self.layers = nn.GRU(64 * (COEFFICIENTS // 8), width, num_layers=2, bidirectional=True)
        self.head = _head(2 * width, 64, classes)

    def forward(self, frames: Tensor) -> Tensor:
        steps = self.convolutions(frames).permute(2, 0, 1, 3).flatten(2)
        return self.head(_final_states(self.layers(steps)[1]))


def _cnn(classes: int) -> nn.Module:
    cells = (FRAMES // 8) * (COEFFICIENTS // 8)
    return nn.Sequential(
        _pooled_convolutions(16, 32, 64), nn.Flatten(), _head(64 * cells, 548, classes)
    )


def _dnn(classes: int) -> nn.Module:
    return nn.Sequential(
        nn.Flatten(), nn.Linear(FRAMES * COEFFICIENTS, 232), nn.ReLU(), _head(232, 144, classes)
    )


def _ds_cnn(classes: int) -> nn.Module:
    layers = [nn.Unflatten(1, (1, FRAMES)), _convolution(1, 32, stride=2)]
    inputs = 32
    for outputs, stride in ((64, 2), (128, 2), (256, 2), (512, 1), (1024, 2), (1040, 1)):
        layers += [
            _convolution(inputs, inputs, stride=stride, groups=inputs),
            _convolution(inputs, outputs, size=1),
        ]
        inputs = outputs
    return nn.Sequential(
        *layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout(0.5), nn.Linear(inputs, classes)
    )


ARCHITECTURES: dict[str, Callable[[int], nn.Module]] = {
    "gru-anet": GruAnet,
    "gru": partial(GruAnet, attention=False),
    "cnn": _cnn,
    "dnn": _dnn,
    "crnn": Crnn,
    "ds-cnn": _ds_cnn,
    "lstm": Lstm,
}


class Classifier(nn.Module):
    """A network with its input's standardisation, as a model file holds it. Class 0 is "other"."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, architecture: str, classes: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(COEFFICIENTS))
        self.register_buffer("deviation", torch.ones(COEFFICIENTS))
        self.network = ARCHITECTURES[architecture](classes)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The log-odds of any drone, and each class's logit."""
        logits = self.network((features - self.mean) / self.deviation)
        return torch.logsumexp(logits[:, 1:], dim=1) - logits[:, 0], logits

    @property
    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())
