"""Prints records."""

from ..records import Record, Window
from ..reports.lines import json_line, text_line
from .base import MessageBlock


class terminal(MessageBlock):
    """Prints a line for each event and change of health at `in`, and for each window if asked."""

    def __init__(
        self, show_windows: bool = False, as_json: bool = False, recording: str = "live"
    ) -> None:
        super().__init__("terminal")
        self._show_windows, self._as_json, self._recording = show_windows, as_json, recording

    def handle(self, record: Record) -> None:
        if self._show_windows or not isinstance(record, Window):
            line = json_line(record, self._recording) if self._as_json else text_line(record)
            print(line, flush=True)
