"""Hands records to Python code."""

from collections.abc import Callable

from ..records import Record
from .base import MessageBlock


class record_sink(MessageBlock):
    """Calls `receiver` with each record that arrives at `in`, on the block's own thread."""

    def __init__(self, receiver: Callable[[Record], object]) -> None:
        super().__init__("record_sink")
        self._receiver = receiver

    def handle(self, record: Record) -> None:
        self._receiver(record)
