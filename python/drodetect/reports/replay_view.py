"""What the terminal shows while recordings are replayed."""

import sys
import time
from typing import Any

import click

from ..records import Event, Health, Record, Status, Window
from .lines import WINDOW_HEADING, SightingThinner, clock, json_line, printable, text_line

_REFRESH_S = 0.1
_SUMMARY_HEADING = f"{'length':>11} {'detected':>9} {'peak':>6} {'events':>7}  recording"


class ReplayView:
    """A table or JSON Lines on standard output, and a progress bar if there is a terminal."""

    def __init__(self, recordings: int, *, as_json: bool, show_windows: bool) -> None:
        self._recordings, self._as_json, self._show_windows = recordings, as_json, show_windows
        self._lines: list[str] = []
        self._refreshed = time.monotonic()
        self._progress: Any = None
        self._begun = self._analysed = self._with_events = 0
        if not (as_json or show_windows):
            self._lines.append(click.style(_SUMMARY_HEADING, bold=True))

    def close(self) -> None:
        if self._recordings > 1 and not self._as_json:
            self._lines.append(f"{self._with_events} of {self._analysed} recordings have an event.")
        try:
            self._flush()
        finally:
            if self._progress:
                self._progress.stop()

    def begin(self, name: str, duration_s: float, assumption: str) -> None:
        if assumption:
            self.remark(f"{name}: {assumption}")
        self._name, self._duration_s = name, duration_s
        self._begun += 1
        self._windows = self._detected = self._events = 0
        self._peak = 0.0
        self._thinner = SightingThinner()
        self._notes: list[str] = []
        if self._show_windows and not self._as_json:
            self._lines += [
                click.style(line, bold=True) for line in (printable(name), WINDOW_HEADING)
            ]

    def show(self, record: Record) -> None:
        if isinstance(record, Status):
            return
        if isinstance(record, Window):
            self._count(record)
        is_alarm = isinstance(record, Event) and record.end_s is None
        self._events += isinstance(record, Event) and not is_alarm
        if self._as_json:
            if not is_alarm:
                self._lines.append(json_line(record, self._name))
        elif self._show_windows:
            self._lines.append(_coloured_line(record))
        elif not isinstance(record, Window) and not is_alarm and self._thinner.passes(record):
            self._notes.append(" " * 40 + _coloured_line(record))

    def end(self) -> None:
        self._analysed += 1
        self._with_events += self._events > 0
        if self._as_json:
            return
        if self._show_windows:
            self._lines.append(f"{self._events} event(s) in {clock(self._duration_s)}.")
        else:
            self._lines.append(
                f"{clock(self._duration_s):>11} {self._detected / self._windows:9.0%} "
                f"{self._peak:6.2f} {self._events:7}  {printable(self._name)}"
            )
            self._lines += self._notes

    def remark(self, text: object) -> None:
        """One line on standard error."""
        self._flush()
        line = f"drodetect: {printable(text)}"
        if self._progress:
            self._progress.console.out(line, highlight=False)
        else:
            click.echo(line, err=True)

    def _count(self, window: Window) -> None:
        self._windows += 1
        self._detected += window.detected
        self._peak = max(self._peak, window.probability)
        if time.monotonic() - self._refreshed > _REFRESH_S:
            self._refreshed = time.monotonic()
            self._flush()
            if sys.stderr.isatty():
                self._draw_progress(self._begun - 1 + window.end_s / self._duration_s)

    def _draw_progress(self, recordings_done: float) -> None:
        if not self._progress:
            from rich.console import Console
            from rich.progress import Progress

            self._progress = Progress(
                console=Console(stderr=True), transient=True, redirect_stdout=False
            )
            self._task = self._progress.add_task("Analysing", total=self._recordings)
            self._progress.start()
        self._progress.update(self._task, completed=recordings_done)

    def _flush(self) -> None:
        lines, self._lines = self._lines, []
        if lines and self._progress and sys.stdout.isatty():
            from rich.text import Text

            self._progress.console.print(Text.from_ansi("\n".join(lines)), soft_wrap=True)
        elif lines:
            click.echo("\n".join(lines))


def _coloured_line(record: Record) -> str:
    line = text_line(record)
    if isinstance(record, Window):
        return click.style(line, fg="red") if record.detected else line
    return click.style(line, fg="yellow" if isinstance(record, Health) else "red", bold=True)
