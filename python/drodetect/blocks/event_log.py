"""Stores records before anyone else hears of them."""

from pathlib import Path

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
        self._owns_log = not isinstance(log, Log)
        self._log = log if isinstance(log, Log) else Log(Path(log or default_log_path()))
        self._run = run or Run()
        super().__init__("event_log", port="records")

    def begin(self) -> None:
        self._log.begin(self._run)

    def handle(self, record: Record) -> None:
        self.publish(self._log.write(self._run, record))

    def finish(self) -> None:
        self._log.end(self._run)
        if self._owns_log:
            self._log.close()
