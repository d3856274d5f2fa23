"""Blocks that hand a flowgraph's records and samples to Python code, or print them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..chunk import Chunk
from ..records import Record, Status, Window
from ..reports.lines import SightingThinner, json_line, text_line
from .base import GuardedBlock, MessageBlock
from .tags import chunks_of


class record_sink(MessageBlock):
    """Calls `receiver` with each record that arrives at `in`, on the block's own thread.

    Status comes every second, so it is passed on only `with_status`.
    """

    def __init__(self, receiver: Callable[[Record], object], with_status: bool = False) -> None:
        super().__init__("record_sink")
        self._receiver, self._with_status = receiver, with_status

    def handle(self, record: Record) -> None:
        if self._with_status or not isinstance(record, Status):
            self._receiver(record)


class terminal(record_sink):
    """Prints a line for each event and change of health at `in`, and for each window if asked."""

    def __init__(
        self, show_windows: bool = False, as_json: bool = False, recording: str = "live"
    ) -> None:
        thinner = SightingThinner()

        def show(record: Record) -> None:
            if show_windows or (
                not isinstance(record, Window) and (as_json or thinner.passes(record))
            ):
                print(json_line(record, recording) if as_json else text_line(record), flush=True)

        super().__init__(show)


class ChunkTap(GuardedBlock):
    """Gives `receiver` each chunk. It must copy the samples that it keeps."""

    def __init__(self, item: np.dtype[Any], receiver: Callable[[Chunk], object]) -> None:
        super().__init__("chunk_tap", [item])
        self._receiver = receiver

    def step(self, inputs: list[NDArray[Any]], outputs: list[NDArray[Any]]) -> int:
        samples, first = inputs[0], self.nitems_read(0)
        tags = self.get_tags_in_range(0, first, first + len(samples))
        for chunk in chunks_of(samples, tags, first):
            self._receiver(chunk)
        self.consume(0, len(samples))
        return 0
