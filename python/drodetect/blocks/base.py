"""Base classes that keep the scheduler's traps out of our Python blocks."""

import ctypes
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pmt
from gnuradio import gr
from numpy.typing import NDArray

from ..chunk import Chunk
from ..records import ChainState, Origin, Record
from .faults import blocks_in_use, report_fault
from .messages import from_message, to_message
from .tags import END, tags_of

WORK_DONE = -1
_IN = pmt.intern("in")
_TICK, _TICK_S = pmt.intern("tick"), 0.5
_PASSED_ON_WITHIN = 16
_SYSTEM = pmt.intern("system")
_DONE = pmt.cons(pmt.intern("done"), pmt.from_long(1))
_GIL_WAS_HELD = 0


class GuardedBlock(gr.basic_block):
    """Reports its exceptions as faults. Subclasses override `begin`, `step` and `finish`.

    `port` names a message output for `publish`. The block that publishes a chain's scores also
    gives its `sensor`, and then announces its start and end to fusion.
    """

    def __init__(
        self,
        name: str,
        inputs: Sequence[np.dtype[Any]] = (),
        outputs: Sequence[np.dtype[Any]] = (),
        *,
        port: str | None = None,
        sensor: str | None = None,
    ) -> None:
        super().__init__(name, list(inputs), list(outputs))
        self._announced_sensor = sensor
        self._failed = False
        self._finished = False
        self._thread_id: int | None = None
        self._port = pmt.intern(port) if port else None
        if port:
            self.message_port_register_out(self._port)
        self.set_tag_propagation_policy(gr.TPP_DONT)
        blocks_in_use[self] = False

    def begin(self) -> None:
        """Called on the block's thread, before any block works."""

    def step(self, inputs: list[NDArray[Any]], outputs: list[NDArray[Any]]) -> int:
        """As `general_work`."""
        raise NotImplementedError

    def finish(self) -> None:
        """Called once: when the input ends, or else when the flowgraph stops."""

    def publish(self, records: Iterable[Record | ChainState]) -> None:
        for record in records:
            self.message_port_pub(self._port, self._message_of(record))

    def guard(self, action: Callable[..., Any], *arguments: Any) -> Any:
        """Call `action`; if it raises, report that and return WORK_DONE."""
        try:
            return action(*arguments)
        except BaseException as error:
            self._failed = True
            report_fault(self.name(), error)
            return WORK_DONE

    def finish_once(self) -> None:
        if not self._finished:
            self._finished = True
            self.guard(self.finish)
            self._announce(running=False)

    def start(self) -> bool:
        # Else Python maps and unmaps a stack for the scheduler's thread at each of its calls.
        ctypes.pythonapi.PyGILState_Ensure()
        self._thread_id = threading.get_ident()
        blocks_in_use[self] = False
        self._finished = False
        self._announce(running=True)
        self.guard(self.begin)
        return True

    def stop(self) -> bool:
        self.finish_once()
        blocks_in_use[self] = True
        if self._thread_id == threading.get_ident():
            self._thread_id = None
            ctypes.pythonapi.PyGILState_Release(_GIL_WAS_HELD)
        return True

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [1] * ninputs

    def general_work(self, inputs: list[NDArray[Any]], outputs: list[NDArray[Any]]) -> int:
        return WORK_DONE if self._failed else int(self.guard(self.step, inputs, outputs))

    def _message_of(self, record: Record | ChainState) -> Any:
        return to_message(record)

    def _announce(self, *, running: bool) -> None:
        if self._announced_sensor:
            self.publish([ChainState(self._announced_sensor, running)])


class ChunkSource(GuardedBlock):
    """Turns chunks into a tagged stream. Subclasses override `next_chunk`."""

    def __init__(
        self, name: str, item: np.dtype[Any], *, buffer_items: int, port: str | None = None
    ) -> None:
        super().__init__(name, outputs=[item], port=port)
        # Python costs tens of microseconds a call, so calls must be long.
        self.set_min_output_buffer(0, buffer_items)
        self.item = item
        self._unsent: NDArray[Any] = np.empty(0)

    def next_chunk(self) -> Chunk | None:
        """More samples, or None if there are none just now. StopIteration ends the stream.

        After a None the scheduler sleeps for about 250 ms, so a live source waits a little first.
        """
        raise NotImplementedError

    def is_last_chunk(self) -> bool:
        """Whether the latest chunk is known to be the last."""
        return False

    def step(self, inputs: list[NDArray[Any]], outputs: list[NDArray[Any]]) -> int:
        written = self.nitems_written(0)
        if len(self._unsent) == 0:
            try:
                chunk = self.next_chunk()
            except StopIteration:
                return WORK_DONE
            if chunk is None:
                return 0
            for key, value in tags_of(chunk):
                self.add_item_tag(0, written, key, value)
            self._unsent = chunk.samples
        count = min(len(self._unsent), len(outputs[0]))
        outputs[0][:count] = self._unsent[:count]
        self._unsent = self._unsent[count:]
        if len(self._unsent) == 0 and self.is_last_chunk():
            self.add_item_tag(0, written + count - 1, END, pmt.PMT_T)
        return count


class FiniteSource(ChunkSource):
    """Plays the chunks of a file or a scene, and tags their origin and the last sample."""

    def __init__(
        self,
        name: str,
        item: np.dtype[Any],
        chunks: Iterable[Chunk],
        origin: Origin = "replay",
        *,
        buffer_items: int,
    ) -> None:
        super().__init__(name, item, buffer_items=buffer_items)
        self._chunks: Iterator[Chunk] = (chunk for chunk in chunks if len(chunk.samples))
        self._ahead: Chunk | None = None
        self._origin = origin

    def next_chunk(self) -> Chunk:
        if (chunk := self._ahead) is None:
            chunk = next(self._chunks)
            chunk = replace(chunk, origin=chunk.origin or self._origin)
        self._ahead = next(self._chunks, None)
        return chunk

    def is_last_chunk(self) -> bool:
        return self._ahead is None


class MessageBlock(GuardedBlock):
    """Handles the records that arrive at `in`, every one of them. Subclasses override `handle`.

    With `ticks`, `tick` is called twice a second, on the same thread.
    """

    def __init__(
        self,
        name: str,
        *,
        outputs: Sequence[np.dtype[Any]] = (),
        port: str | None = None,
        sensor: str | None = None,
        ticks: bool = False,
    ) -> None:
        super().__init__(name, outputs=outputs, port=port, sensor=sensor)
        self._ticks = ticks
        self._stopped = threading.Event()
        self._received: deque[tuple[object, Any]] = deque(maxlen=_PASSED_ON_WITHIN)
        self.ended_producers = 0
        self.message_port_register_in(_IN)
        self.set_msg_handler(_IN, self._on_message)
        # The stock handler ends a block as soon as its first producer ends.
        self.set_msg_handler(_SYSTEM, self._on_producer_done)

    def handle(self, record: Record) -> None:
        raise NotImplementedError

    def handle_chain_state(self, state: ChainState) -> None:
        """Only blocks wired straight to a chain get these."""

    def tick(self) -> None:
        raise NotImplementedError

    def start(self) -> bool:
        self.ended_producers = 0
        if self._ticks:
            self._stopped = threading.Event()
            threading.Thread(target=self._send_ticks, args=[self._stopped], daemon=True).start()
        return super().start()

    def stop(self) -> bool:
        self._stopped.set()
        return super().stop()

    def receive(self, message: Any) -> None:
        """Decode a message and hand it on. Override to treat messages as they are."""
        record = from_message(message)
        self._received.appendleft((record, message))
        if isinstance(record, ChainState):
            self.handle_chain_state(record)
        else:
            self.handle(record)

    def expects_more(self) -> bool:
        """Override in a block with several producers."""
        return self.ended_producers == 0

    def _message_of(self, record: Record | ChainState) -> Any:
        """A record that is only passed on leaves in the message that brought it."""
        brought = (message for received, message in self._received if received is record)
        return next(brought, None) or to_message(record)

    def _send_ticks(self, stopped: threading.Event) -> None:
        while not stopped.wait(_TICK_S):
            self._post(_IN, _TICK)

    def _on_message(self, message: Any) -> None:
        if pmt.eq(message, _TICK):
            if self._ticks and not (self._failed or self._finished):
                self.guard(self.tick)
        elif not self._failed:
            self.guard(self.receive, message)
        self._end_if_drained()

    def _on_producer_done(self, _message: Any) -> None:
        self.ended_producers += 1
        self._end_if_drained()

    def _end_if_drained(self) -> None:
        if self.ended_producers and not self.expects_more() and self.nmsgs(_IN) == 0:
            self.finish_once()
            self.system_handler(_DONE)
