"""Where records go: into a log, and then to a receiver of alerts."""

from ..errors import DrodetectError
from ..records import Record
from ..store.log import Log
from ..store.run import Run
from .announcer import Announcer
from .outbox import Outbox


class Outputs:
    """For the blocks and for `detect` alike. Runs take turns, each from `begin` to `end`, and may
    begin again after `close`.
    """

    def __init__(self, log: Log | None = None, outbox: Outbox | None = None) -> None:
        self._log, self._outbox = log, outbox
        self._run = Run(replay=True)
        self._announcer: Announcer | None = None

    def begin(self, run: Run) -> None:
        if self._log:
            self._log.begin(run)
        if self._outbox:
            self._outbox.start()
            if run is not self._run:
                self._announcer = Announcer(run, self._outbox)
        self._run = run

    def write(self, record: Record) -> list[Record]:
        """Returns what to pass on: the record, and any change in the log's own health."""
        records = self._log.write(self._run, record) if self._log else [record]
        if self._announcer:
            for stored in records:
                self._announcer.push(stored)
        return records

    def end(self) -> None:
        if self._announcer:
            self._announcer.finish()
        if self._log:
            self._log.end(self._run)

    def close(self) -> None:
        """A replay waits for its receiver, and raises if anything has not arrived."""
        if self._log:
            self._log.close()
        if self._outbox:
            (self._outbox.finish if self._run.replay else self._outbox.close)()
        if self._log and self._log.problem and self._run.replay:
            raise DrodetectError(f"the log is incomplete: {self._log.problem}")
