"""Writes the log: every record, with UTC time and the model."""

import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TypeVar

from ..errors import InputError
from ..records import Event, Health, Record, SensorStatus, Status, replace
from .ageing import EventAges, advance_ages
from .log_file import BUSY_TIMEOUT_S, HeldLog, UnusableLogError, is_damage
from .log_limits import trim_step
from .log_rows import RunRows
from .run import Run

COMMIT_EVERY_S = 0.5
_WINDOWS_A_COMMIT = 2000
_LIVE_BUSY_TIMEOUT_S = 0.3
"""A live alarm must not wait long for another writer; its row is tried again."""
_TRIM_EVERY_S = 600.0
_Result = TypeVar("_Result")


class Log(AbstractContextManager["Log"]):
    """Any thread may write. An event or a change of health is committed before `write` returns,
    and the rest within half a second. The limits are applied while a live run is open.

    A `live` log never raises. While its file cannot be opened, rows wait in memory. If that file is
    damaged, or is something else, it is left as it is and `path` becomes a spare beside it.
    """

    def __init__(
        self,
        path: str | Path,
        *,
        live: bool = False,
        max_age_days: float = 90.0,
        max_bytes: float = 2e9,
        pilots_age_days: float = 30.0,
    ) -> None:
        self.path = self.given_path = Path(path).expanduser().absolute()
        self.problem: str | None = None
        """Why the latest commit failed, if it did."""
        self._is_live, self._damage = live, ""
        self._file = HeldLog(self.path, _LIVE_BUSY_TIMEOUT_S if live else BUSY_TIMEOUT_S)
        if not live:
            self._file.connection()
        self._limits = max_age_days, max_bytes, pilots_age_days
        self._runs: dict[str, RunRows] = {}
        self._evidence: list[tuple[str, str, str, float | None]] = []
        self._health: SensorStatus | None = None
        self._lock = threading.RLock()
        self._closing = threading.Event()
        self._transact(bool)
        self._start_keeper()

    def __exit__(self, *_: object) -> None:
        self.close()

    def begin(self, run: Run) -> None:
        """Also after `close`. A live run is entered at once, and a replay with its first record."""
        with self._lock:
            if self._closing.is_set():
                self._start_keeper()
            if not run.replay:
                self._rows(run).ended = False

    def write(self, run: Run, record: Record) -> list[Record]:
        """Store a record, and return what to announce.

        That is the record, followed by a Health of "log" when storing has begun to fail or works
        again. A status gets that health too. A failure never raises: rows wait in memory.
        """
        run.observe(record)
        with self._lock:
            rows = self._rows(run)
            if isinstance(record, Status) and self._health:
                record = replace(record, sensors={**record.sensors, "log": self._health})
            rows.add(record)
            if isinstance(record, Event | Health):
                self._commit(survive_power_cut=not run.replay)
            elif rows.waiting_windows >= _WINDOWS_A_COMMIT and not self.problem:
                self._commit()
            trouble = self.problem or self._damage
            if trouble == (self._health.detail if self._health else ""):
                return [record]
            health = Health("log", "down" if trouble else "ok", trouble, rows.last_s)
            self._health = SensorStatus(health.state, health.detail)
            rows.add(health)
            return [record, health]

    def add_evidence(
        self, run: Run, event_number: int, kind: str, path: Path, *, start_s: float | None = None
    ) -> None:
        """Link a finished file to an event.

        `kind` is "audio", "audio_picture", "rf_picture" or "iq". `start_s` is the time of the
        file's first sample.
        """
        path = path.absolute()
        if path.is_relative_to(self.path.parent):
            path = path.relative_to(self.path.parent)  # So that the folder can be moved.
        with self._lock:
            self._evidence.append((run.event_id(event_number), kind, str(path), start_s))
            self._commit()

    def event_ages(self) -> EventAges | None:
        """None while the log cannot vouch for the clock."""
        with self._lock:
            self._commit()
            self._transact(advance_ages)
            return None if self.problem or self._damage else self._transact(EventAges)

    def end(self, run: Run) -> None:
        """Mark a run as having stopped in good order."""
        with self._lock:
            if run.id in self._runs:
                self._runs[run.id].ended = True
                self._commit()

    def close(self) -> None:
        """End every run. Afterwards `problem` says whether anything was lost."""
        self._closing.set()
        self._keeper.join()
        with self._lock:
            for rows in self._runs.values():
                rows.ended = True
            self._commit()
            self._file.close()

    def _rows(self, run: Run) -> RunRows:
        if run.id not in self._runs:
            self._runs[run.id] = RunRows(run)
        return self._runs[run.id]

    def _start_keeper(self) -> None:
        self._closing.clear()
        self._keeper = threading.Thread(target=self._keep, name="log", daemon=True)
        self._keeper.start()

    def _transact(self, action: Callable[[sqlite3.Connection], _Result]) -> _Result | None:
        try:
            with self._file.connection() as connection:
                return action(connection)
        except (sqlite3.Error, InputError) as error:
            cause = str(error).removeprefix(f"{self.path}: ")
            self.problem = f"cannot write {self.path.name}: {cause}"
            is_unusable = isinstance(error, UnusableLogError) or is_damage(error)
            if self._is_live and is_unusable and not self._damage:
                spare = self.path.with_stem(f"{self.path.stem}-spare")
                self._damage = f"{self.path.name} is left as it is ({cause}); using {spare.name}"
                self._file.close()
                self._file = HeldLog(spare, _LIVE_BUSY_TIMEOUT_S)
                self.path, self.problem = spare, None
                return self._transact(action)
            return None

    def _commit(self, *, survive_power_cut: bool = False) -> None:
        def store(connection: sqlite3.Connection) -> None:
            connection.execute(f"PRAGMA synchronous = {'FULL' if survive_power_cut else 'NORMAL'}")
            connection.execute("BEGIN IMMEDIATE")
            for rows in self._runs.values():
                rows.store(connection)
            connection.executemany("REPLACE INTO evidence VALUES (?, ?, ?, ?)", self._evidence)
            connection.execute("COMMIT")
            self._evidence.clear()
            for rows in self._runs.values():
                rows.forget()
            self._runs = {id_: rows for id_, rows in self._runs.items() if not rows.ended}
            self.problem = None

        if self._runs or self._evidence:
            self._transact(store)

    def _keep(self) -> None:
        """Commits, which is also the run's heartbeat, and trims."""
        trim_due_s = 0.0
        while not self._closing.wait(COMMIT_EVERY_S):
            with self._lock:
                self._commit()
                is_watching = any(not rows.run.replay for rows in self._runs.values())
            is_due = is_watching and not self.problem and time.monotonic() >= trim_due_s
            if is_due and not self.trim():
                trim_due_s = time.monotonic() + _TRIM_EVERY_S

    def trim(self) -> bool:
        """Apply the limits for a moment. True if there is more to do."""
        deadline_s = time.monotonic() + COMMIT_EVERY_S / 5
        with self._lock:
            self._transact(advance_ages)
        while time.monotonic() < deadline_s:
            with self._lock:
                if not self._transact(lambda connection: trim_step(connection, *self._limits)):
                    return False
        return True
