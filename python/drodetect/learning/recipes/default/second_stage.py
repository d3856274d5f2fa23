"""The default model's second stage: it listens in the lulls, and knows what other sounds are."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ....audio.rotor_lines import ENVELOPE_SCALE
from .first_stage import SHAPES, FirstStage, HarmonicSeries, head, image, layer, split_planes

TEACHING_SIZE = 96
_FIRST_WEIGHT, _TIMBRE_WEIGHT = 0.35, 0.5
_WIDTH = 96
_TIMBRE_WIDTH = 160
_BANDS_PER_TIMBRE_BAND = 5
_LEVEL_RANGE = 12.0  # Natural log of power, so 52 dB. Digital silence must not count for more.


class LineBranch(nn.Module):
    """Pools the first stage's shapes and the planes over time, and gathers harmonics anew."""

    def __init__(self) -> None:
        super().__init__()
        self.steady = layer(8, 32, (1, 7), (1, 2))
        self.harmonics = HarmonicSeries(2 * SHAPES + 32, 40, _WIDTH, 5)

    def forward(
        self, shapes: Tensor, lines: Tensor, combs: list[Tensor], colour: Tensor, swell: Tensor
    ) -> Tensor:
        # A faint drone is heard between other sounds, so the lulls in each band count most.
        lulls = torch.sigmoid(-2 * swell)
        lulls = lulls / lulls.sum(1, keepdim=True)
        mean = lines.mean(1, keepdim=True)
        steady = image(
            mean,
            ENVELOPE_SCALE * colour,
            *(2 * (lulls * plane).sum(1, keepdim=True) for plane in (lines, *combs)),
            2 * (lulls * lines.exp()).sum(1, keepdim=True).log(),
            2 * (lines - mean).abs().mean(1, keepdim=True),
            swell.abs().mean(1, keepdim=True),
        )
        coarse = nn.functional.avg_pool2d(lulls[:, None, :, ::2], (9, 1), (8, 1), (4, 0))
        usual = (shapes * (coarse / coarse.sum(2, keepdim=True))).sum(2, keepdim=True)
        embedding: Tensor = self.harmonics(usual, shapes.amax(2, keepdim=True), self.steady(steady))
        return embedding


class TimbreBranch(nn.Module):
    """Describes a coarse spectrogram as the teacher would. It never learns from drone labels."""

    def __init__(self) -> None:
        super().__init__()
        self.textures = nn.Sequential(
            layer(3, 24, (3, 3), (2, 2)),
            layer(24, 48, (3, 3), (2, 2)),
            layer(48, 64, (3, 3), (2, 2)),
            layer(64, 96, (3, 3), (1, 2)),
        )
        self.across_bands = layer(4 * 96, _TIMBRE_WIDTH, (1, 1), (1, 1))
        self.describe = nn.Sequential(
            nn.Linear(2 * _TIMBRE_WIDTH, _TIMBRE_WIDTH),
            nn.ReLU(),
            nn.Linear(_TIMBRE_WIDTH, TEACHING_SIZE),
        )

    def forward(self, lines: Tensor, colour: Tensor, swell: Tensor) -> Tensor:
        def coarse(plane: Tensor) -> Tensor:
            return nn.functional.avg_pool1d(plane, _BANDS_PER_TIMBRE_BAND)

        peaks, change = coarse(lines.exp()).log(), coarse(swell)
        level = ENVELOPE_SCALE * (peaks + change + coarse(colour))
        textures = self.textures(image(level, peaks, 0.5 * change))
        moments = self.across_bands(textures.transpose(2, 3).flatten(1, 2)[..., None]).flatten(2)
        description: Tensor = self.describe(torch.cat([moments.mean(2), moments.amax(2)], 1))
        return description


class Opinions(NamedTuple):
    first_score: Tensor
    line_score: Tensor
    timbre_score: Tensor
    embedding: Tensor
    """All that the three scores are drawn from."""
    description: Tensor


class SecondStage(nn.Module):
    """Holds the first stage, and takes any number of frames."""

    def __init__(self, first: FirstStage, has_teacher: bool) -> None:
        super().__init__()
        self.first, self.lines, self.timbre = first, LineBranch(), TimbreBranch()
        self.line_head, self.timbre_head = head(2 * _WIDTH, 64), head(TEACHING_SIZE, 64)
        self._timbre_weight = _TIMBRE_WEIGHT if has_teacher else 0.0

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The score, and the embedding that `adapt` builds on."""
        opinions = self.opinions(features)
        by_lines = _FIRST_WEIGHT * opinions.first_score + (1 - _FIRST_WEIGHT) * opinions.line_score
        return by_lines + self._timbre_weight * opinions.timbre_score, opinions.embedding

    def opinions(self, features: Tensor) -> Opinions:
        """Each score learns alone, so that the lines' cannot lean on the timbre of a few drones."""
        (lines, *combs, envelope), level = split_planes(features)
        first_score, first_embedding, shapes = self.first(lines, *combs, envelope)
        # Only differences of level are used, so that gain changes nothing.
        level = (level - level.amax(1, keepdim=True)).clamp(min=-_LEVEL_RANGE)
        envelope = envelope / ENVELOPE_SCALE + level
        usual = envelope.mean(1, keepdim=True)
        colour, swell = usual - usual.mean(2, keepdim=True), envelope - usual
        embedding = self.lines(shapes, lines, combs, colour, swell)
        description = self.timbre(lines, colour, swell)
        scores = first_score, self.line_head(embedding), self.timbre_head(description.detach())
        return Opinions(
            *scores, torch.cat([first_embedding, embedding, description], 1), description
        )
