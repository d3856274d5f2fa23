"""Marks "drone up" and "drone down" while recording."""

import os
import select
import termios
import tty
from contextlib import suppress
from typing import Any, Self

from .recorder import Recorder

HELP = "Keys: u marks drone up, d drone down, and space whichever is due."
_STDIN = 0


class MarkKeys:
    """Single keys from a terminal; from a pipe, the lines "up" and "down"."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._saved: Any = None
        self._unfinished_line = b""
        self.is_terminal = os.isatty(_STDIN)

    def __enter__(self) -> Self:
        if self.is_terminal and _may_read_terminal():
            self._saved = termios.tcgetattr(_STDIN)
            tty.setcbreak(_STDIN)
        return self

    def __exit__(self, *_exception: object) -> None:
        if self._saved and _may_read_terminal():
            with suppress(termios.error):
                termios.tcsetattr(_STDIN, termios.TCSAFLUSH, self._saved)

    def poll(self) -> list[str]:
        """Act on what has been typed. Returns each mark in words."""
        marks = []
        for word in self._words():
            up = not self._recorder.drone_is_up if word == b" " else word.startswith(b"u")
            self._recorder.mark(up=up)
            marks.append("drone up" if up else "drone down")
        return marks

    def _words(self) -> list[bytes]:
        typed = b""
        with suppress(OSError):
            may_read = not self.is_terminal or _may_read_terminal()
            if may_read and select.select([_STDIN], [], [], 0)[0]:
                typed = os.read(_STDIN, 4096).lower()
        if self.is_terminal:
            keys = typed.partition(b"\x1b")[0]  # An arrow key's code can end in a D.
            return [bytes([key]) for key in keys if key in b"ud "]
        *lines, self._unfinished_line = (self._unfinished_line[-99:] + typed).split(b"\n")
        return [line.strip() for line in lines if line.strip() in (b"up", b"down")]


def _may_read_terminal() -> bool:
    """A background job that touches its terminal is suspended."""
    try:
        return os.tcgetpgrp(_STDIN) == os.getpgrp()
    except OSError:
        return True  # It is not this process's controlling terminal.
