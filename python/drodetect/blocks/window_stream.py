"""What the stages share that take sound, and give vectors for each window of it."""

import hashlib
import json
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import pmt
from gnuradio import blocks, gr
from numpy.typing import NDArray

from ..audio.front_end import FrontEnd
from ..audio.windows import Windower
from ..chunk import Chunk
from .base import WORK_DONE, GuardedBlock
from .tags import audio_item, chunks_of

_WORK_CALLED_PRODUCE = -2
_PAGE_BYTES = 4096
_INPUT_BUFFER_BYTES = 1 << 21
_ITEMS_A_CALL = 16
FRONT_END = pmt.intern("front_end")


class Vectors(NamedTuple):
    port: int
    items: Sequence[NDArray[np.float32]] | NDArray[np.float32]
    tags: Mapping[str, Any]
    """For the first item."""


class Stage(Protocol):
    @property
    def front_end(self) -> FrontEnd: ...
    @property
    def windower(self) -> Windower: ...
    def push(self, chunk: Chunk) -> Iterable[Vectors]: ...
    def finish(self) -> Iterable[Vectors]: ...


class WindowStream(gr.hier_block2):
    """Runs a stage. Port 0 gives its vectors of `lengths[0]`, and any other port plain floats."""

    def __init__(self, name: str, channels: int, stage: Stage, lengths: Sequence[int]) -> None:
        frame_bytes, sizes = audio_item(channels).itemsize, [4 * lengths[0], 4][: len(lengths)]
        outputs = gr.io_signature.makev(len(sizes), len(sizes), sizes)
        super().__init__(name, gr.io_signature(1, 1, frame_bytes), outputs)
        # A Python block cannot see that its input has ended, but it can see that a block has.
        inlet = blocks.copy(frame_bytes)
        inlet.set_min_output_buffer(
            0, _whole_pages(_INPUT_BUFFER_BYTES // frame_bytes, frame_bytes)
        )
        self._worker = _Worker(name, inlet, channels, stage, lengths)
        self.connect(self, inlet, self._worker, self)
        for port, length in enumerate(lengths[1:], 1):
            self.connect((self._worker, port), blocks.vector_to_stream(4, length), (self, port))


class _Worker(GuardedBlock):
    def __init__(
        self, name: str, inlet: Any, channels: int, stage: Stage, lengths: Sequence[int]
    ) -> None:
        items = [np.dtype((np.float32, (length,))) for length in lengths]
        super().__init__(name, [audio_item(channels)], items)
        room = 2 * (_ITEMS_A_CALL + channels)  # A window may have a vector a channel.
        for port, item in enumerate(items):
            self.set_min_output_buffer(port, _whole_pages(room, item.itemsize))
        # With one size to offer, the scheduler asks for one forecast instead of a dozen.
        self.set_output_multiple(_ITEMS_A_CALL)
        self.set_max_noutput_items(_ITEMS_A_CALL)
        self._most_wanted = _INPUT_BUFFER_BYTES // audio_item(channels).itemsize // 4
        self._inlet, self._stage = inlet, stage
        self._unsent: deque[Vectors] = deque()
        self._ended = self._flushed = False

    def begin(self) -> None:
        self._ended = self._flushed = False

    def finish(self) -> None:
        # A start notes each buffer's size as its limit, and the next would ignore the least size.
        for block in (self._inlet, self):
            block.set_max_output_buffer(0, -1)

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        """Waits for a window's worth of sound, since each call of Python costs much."""
        if self._unsent or self._inlet.detail().done():
            return [0]
        return [min(max(self._stage.windower.frames_wanted, 1), self._most_wanted)]

    def step(self, inputs: list[NDArray[Any]], outputs: list[NDArray[Any]]) -> int:
        if not self._unsent:
            if self._flushed:
                return WORK_DONE
            self._take(inputs[0])
        counts = [0] * len(outputs)
        while self._unsent:
            port, items, tags = self._unsent[0]
            if (room := len(outputs[port]) - counts[port]) == 0:
                break
            count = min(len(items), room)
            for key, value in tags.items():
                offset = self.nitems_written(port) + counts[port]
                self.add_item_tag(port, offset, pmt.intern(key), value)
            outputs[port][counts[port] : counts[port] + count] = items[:count]
            counts[port] += count
            self._unsent.popleft()
            if count < len(items):
                self._unsent.appendleft(Vectors(port, items[count:], {}))
        if counts[0] and self.nitems_written(0) == 0:
            self.add_item_tag(0, 0, FRONT_END, front_end_tag(self._stage.front_end))
        for port, count in enumerate(counts):
            self.produce(port, count)
        return _WORK_CALLED_PRODUCE

    def _take(self, samples: NDArray[Any]) -> None:
        if len(samples):
            first = self.nitems_read(0)
            tags = self.get_tags_in_range(0, first, first + len(samples))
            for chunk in chunks_of(samples, tags, first):
                self._unsent.extend(self._stage.push(chunk))
            self.consume(0, len(samples))
        elif self._ended:
            self._unsent.extend(self._stage.finish())
            self._flushed = True
        else:  # The last samples may have come since this call's were counted, so look once more.
            self._ended = self._inlet.detail().done()


def front_end_tag(front_end: FrontEnd) -> Any:
    """By which a classifier knows that a stream was made with its own model's settings."""
    settings = json.dumps(front_end.settings(), sort_keys=True)
    return pmt.intern(hashlib.sha256(settings.encode()).hexdigest()[:12])


def _whole_pages(least_items: int, item_bytes: int) -> int:
    """GNU Radio warns of any other size of buffer."""
    step = _PAGE_BYTES // int(np.gcd(_PAGE_BYTES, item_bytes))
    return -(-least_items // step) * step
