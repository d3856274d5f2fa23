"""What the alert blocks share."""

from pathlib import Path

from ..alerts.announcer import Announcer
from ..alerts.outbox import Outbox
from ..records import Record
from ..store.log_file import station_log
from ..store.run import Run
from .base import MessageBlock


def alert_log(log: str | Path | None, run: Run) -> Path | None:
    """The log that holds silences and undelivered alerts. A replay has neither."""
    return None if log is None or run.replay else station_log(log)


class AlertOutput(MessageBlock):
    """Announces the records at `in`. A replay that could not deliver everything is a fault."""

    def __init__(self, name: str, outbox: Outbox, run: Run, log_path: Path | None) -> None:
        super().__init__(name)
        self.outbox = outbox
        self._run, self._log_path = run, log_path
        self._announcer: Announcer | None = None

    def begin(self) -> None:
        self.outbox.start()
        self._announcer = Announcer(self._run, self.outbox, self._log_path)

    def handle(self, record: Record) -> None:
        if self._announcer:
            self._announcer.push(record)

    def finish(self) -> None:
        if self._announcer:
            self._announcer.close()
        if self._run.replay:
            self.outbox.finish()
        else:
            self.outbox.close()
