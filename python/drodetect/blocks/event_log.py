"""Stores records before anyone else hears of them."""

from pathlib import Path

from ..errors import DrodetectError
from ..records import Record
from ..store.log import Log
from ..store.log_file import default_log_path
from ..store.run import Run
from .base import MessageBlock


class event_log(MessageBlock):
    """Writes what arrives at `in` to a SQLite log, and then passes it on at `records`.

    `log` is a file, empty for the station's default one, or an open Log that the caller closes.
    `run` names the run; by default it is a live one that starts now.
    """

    def __init__(self, log: str | Path | Log = "", run: Run | None = None) -> None:
        self._run, self._given = run or Run(), log
        self._log = self._open()
        self._is_closed = False
        super().__init__("event_log", port="records")

    def begin(self) -> None:
        if self._is_closed:
            self._log, self._is_closed = self._open(), False
        self._log.begin(self._run)

    def handle(self, record: Record) -> None:
        self.publish(self._log.write(self._run, record))

    def finish(self) -> None:
        self._log.end(self._run)
        if self._log is not self._given:
            self._log.close()
            self._is_closed = True
            if self._run.replay and self._log.problem:
                raise DrodetectError(f"the log is incomplete: {self._log.problem}")

    def _open(self) -> Log:
        if isinstance(self._given, Log):
            return self._given
        return Log(self._given or default_log_path(), live=not self._run.replay)
