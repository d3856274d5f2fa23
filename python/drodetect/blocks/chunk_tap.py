"""Hands a stream's samples to Python code."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..chunk import Chunk
from .base import ChunkSink


class ChunkTap(ChunkSink):
    """Gives each receiver the same copy of each chunk, to keep but not to change."""

    def __init__(self, item: np.dtype[Any], receivers: Sequence[Callable[[Chunk], object]]) -> None:
        super().__init__("chunk_tap", item)
        self._receivers = receivers

    def take(self, chunk: Chunk) -> None:
        copy = replace(chunk, samples=chunk.samples.copy())
        for receiver in self._receivers:
            receiver(copy)
