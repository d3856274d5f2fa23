"""What `monitor` shows: JSON Lines, plain lines, or a live panel on a terminal."""

import os
import sys
import threading
from contextlib import suppress

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from .. import live_clock
from ..records import Event, Health, Record, Sighting, Status, Window
from ..reports.lines import (
    SightingThinner,
    clock,
    drone_text,
    json_line,
    printable,
    probability_bar,
    text_line,
)
from ..sensors import device_name
from ..store.run import Run, iso_utc
from .flowgraph import Inputs

_BANNERS = {
    "drone": ("DRONE", "bold white on red"),
    "possible": ("POSSIBLE DRONE", "bold black on yellow"),
    "clear": ("CLEAR", "bold black on green"),
    "partly_deaf": ("PARTLY DEAF", "bold black on yellow"),
    "deaf": ("DEAF", "bold white on magenta"),
    "starting": ("STARTING", "bold reverse"),
}
_COLOURS = {"ok": "green", "degraded": "yellow", "down": "red", "starting": "dim"}


class LineView:
    """A line for each event and change of health; with `as_json`, for each window and
    change of state too.
    """

    def __init__(self, run: Run, stop: threading.Event, *, as_json: bool = False) -> None:
        self._run, self._stop, self._as_json = run, stop, as_json
        self._thinner = SightingThinner()
        self._status = Status(0.0, "starting", {}, None)

    def show(self, record: Record) -> None:
        if isinstance(record, Status):
            before, self._status = self._status, record
            if not self._as_json or _gist(before) == _gist(record):
                return
        try:
            if self._as_json:
                self._print(json_line(record, self._run.recording))
            elif not isinstance(record, Window) and self._thinner.passes(record):
                self._print(f"{iso_utc(self._run.utc(_time_s(record)))}  {text_line(record)}")
        except BrokenPipeError:
            self._stop.set()
        except OSError:
            pass  # Standard output is on a full disk. Alarms still have their other ways out.

    def _print(self, line: str) -> None:
        # Unbuffered, so that a failed line is not left to fail again at exit.
        os.write(sys.stdout.fileno(), f"{line}\n".encode(errors="replace"))


class PanelView(LineView):
    """The same lines, above a panel of the station's state."""

    def __init__(self, run: Run, stop: threading.Event, inputs: Inputs) -> None:
        super().__init__(run, stop)
        self._inputs = inputs
        self._windows: dict[str, Window] = {}
        self._events = 0
        self._live = Live(console=Console(), get_renderable=self._panel, refresh_per_second=2)
        self._live.start()

    def close(self) -> None:
        with suppress(OSError):  # The terminal may be gone.
            self._live.stop()

    def show(self, record: Record) -> None:
        if isinstance(record, Window):
            self._windows[record.sensor] = record
        elif isinstance(record, Event):
            self._events = record.number
        super().show(record)

    def _print(self, line: str) -> None:
        self._live.console.print(Text(line), soft_wrap=True)

    def _panel(self) -> Group:
        now_s, sensors = live_clock.now_s(), self._status.sensors
        state: str = self._status.state
        state = "possible" if self._status.possible and state == "clear" else state
        word, style = ("STOPPED", "bold reverse") if self._stop.is_set() else _BANNERS[state]
        banner = Text.assemble(
            (f"  {word}  ", style),
            f"  {printable(self._run.station)}, up {clock(now_s)[:-3]}, {self._events} event(s)",
        )
        table = Table(box=None, header_style="dim", pad_edge=False)
        for heading in ("sensor", "state", "level", "probability"):
            table.add_column(heading, no_wrap=True, min_width=len(heading))
        table.add_column("")
        for name, sensor in sensors.items():
            readings = self._readings(name) if sensor.state in ("ok", "degraded") else ("", "")
            state_text = Text(sensor.state, _COLOURS[sensor.state])
            detail = Text(printable(sensor.detail))
            table.add_row(device_name(name), state_text, *readings, detail)
        drones = (Text(printable(drone_text(drone))) for drone in self._status.drones)
        return Group(Text(), banner, table, *drones)

    def _readings(self, sensor: str) -> tuple[str, Text]:
        levels = self._inputs[sensor].source.readings.levels if sensor in self._inputs else None
        score = Text()
        if window := self._windows.get(sensor):
            bar = probability_bar(window.probability)
            score = Text(f"{bar} {window.probability:.2f}", "red" if window.detected else "")
        return f"{max(levels.rms_dbfs):.0f} dBFS" if levels else "", score


def _gist(status: Status) -> object:
    event = status.event
    return status.state, status.possible, event and (event.sensors, event.serials)


def _time_s(record: Event | Health | Sighting | Status) -> float:
    if not isinstance(record, Event):
        return record.time_s
    return record.alarm_s if record.end_s is None else record.end_s
