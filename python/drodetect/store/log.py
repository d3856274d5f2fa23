"""Writes the log: every window, event and change of health, with UTC time and the model."""

import sqlite3
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self

from ..records import Event, Health, Record, SensorStatus, Status, replace
from .log_file import BUSY_TIMEOUT_S, open_log
from .log_limits import release_space, trim_to_age, trim_to_size
from .log_rows import RunRows
from .run import Run

COMMIT_EVERY_S = 0.5
_WINDOWS_A_COMMIT = 2000
_LIVE_BUSY_TIMEOUT_S = 0.3
_TRIM_EVERY_S = 600.0
_DAY_S = 86_400.0


class Log:
    """Any thread may write. An event or a change of health is committed before `write` returns,
    and a window within half a second. The limits are applied while a live run is open.
    """

    def __init__(
        self,
        path: str | Path,
        *,
        max_age_days: float | None = 90.0,
        max_bytes: int | None = 2_000_000_000,
    ) -> None:
        self.path = Path(path).expanduser().absolute()
        self.problem: str | None = None
        """Why the latest commit failed, if it did."""
        self._connection = open_log(Path(path).expanduser(), create=True)
        self._max_age_days, self._max_bytes = max_age_days, max_bytes
        self._runs: dict[str, RunRows] = {}
        self._evidence: list[tuple[str, str, str, float | None]] = []
        self._health: SensorStatus | None = None
        self._lock = threading.RLock()
        self._closing = threading.Event()
        self._keeper = threading.Thread(target=self._keep, name="log", daemon=True)
        self._keeper.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def begin(self, run: Run) -> None:
        """Enter a run before it has any record. `write` does so too."""
        with self._lock:
            self._rows(run)

    def write(self, run: Run, record: Record) -> list[Record]:
        """Store a record, and return what to announce.

        That is the record, followed by a Health of "log" when storing has begun to fail or works
        again. A status gets that health too. A failure never raises: rows wait in memory.
        """
        with self._lock:
            rows = self._rows(run)
            if isinstance(record, Status) and self._health:
                record = replace(record, sensors={**record.sensors, "log": self._health})
            rows.add(record)
            if isinstance(record, Event | Health):
                self._commit(survive_power_cut=not run.replay)
            elif rows.waiting_windows >= _WINDOWS_A_COMMIT and not self.problem:
                self._commit()
            if (self.problem or "") == (self._health.detail if self._health else ""):
                return [record]
            health = Health(
                "log", "down" if self.problem else "ok", self.problem or "", rows.last_s
            )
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

    def end(self, run: Run) -> None:
        """Mark a run as having stopped in good order."""
        with self._lock:
            if run.id in self._runs:
                self._runs[run.id].ended = True
                self._commit()

    def close(self) -> None:
        """End every run. Afterwards `problem` says whether anything was lost."""
        if self._closing.is_set():
            return
        self._closing.set()
        self._keeper.join()
        with self._lock:
            for rows in self._runs.values():
                rows.ended = True
            self._commit()
            self._connection.close()

    def _rows(self, run: Run) -> RunRows:
        if run.id not in self._runs:
            self._runs[run.id] = RunRows(run)
            # A live alarm must not wait long for another writer; its row is tried again.
            timeout_s = BUSY_TIMEOUT_S if run.replay else _LIVE_BUSY_TIMEOUT_S
            self._transact(
                lambda: self._connection.execute(f"PRAGMA busy_timeout = {timeout_s * 1e3:.0f}")
            )
        return self._runs[run.id]

    def _transact(self, action: Callable[[], object]) -> object:
        try:
            with self._connection:
                return action()
        except sqlite3.Error as error:
            self.problem = f"cannot write {self.path.name}: {error}"
            return None

    def _commit(self, *, survive_power_cut: bool = False) -> None:
        def store() -> None:
            synchronous = "FULL" if survive_power_cut else "NORMAL"
            self._connection.execute(f"PRAGMA synchronous = {synchronous}")
            self._connection.execute("BEGIN IMMEDIATE")
            for rows in self._runs.values():
                rows.store(self._connection)
            self._connection.executemany(
                "REPLACE INTO evidence VALUES (?, ?, ?, ?)", self._evidence
            )
            self._connection.execute("COMMIT")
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
                live = [rows.run for rows in self._runs.values() if not rows.run.replay]
            if live and time.monotonic() >= trim_due_s and not self._trim(live[0]):
                trim_due_s = time.monotonic() + _TRIM_EVERY_S

    def _trim(self, run: Run) -> bool:
        """Trim for a moment. True if there is more to do."""
        deadline_s = time.monotonic() + COMMIT_EVERY_S / 5
        while time.monotonic() < deadline_s:
            with self._lock:
                if not self._transact(lambda: self._trim_step(run)):
                    return False
        return True

    def _trim_step(self, run: Run) -> bool:
        if self._max_age_days is not None:
            # A clock that jumps ahead must not make the whole log look old.
            now_utc = time.time() - max(run.clock_step_s - _DAY_S, 0.0)
            if trim_to_age(self._connection, now_utc - self._max_age_days * _DAY_S):
                return True
        if self._max_bytes is not None and trim_to_size(self._connection, self._max_bytes):
            return True
        return release_space(self._connection)
