"""Stores records before anyone else hears of them."""

from pathlib import Path

from ..alerts.outputs import Outputs
from ..records import Record
from ..store.log import Log
from ..store.log_file import default_log_path
from ..store.run import Run
from .base import MessageBlock


class OutputBlock(MessageBlock):
    """Gives the records at `in` to its outputs, and then passes them on at `records`."""

    def __init__(self, outputs: Outputs, run: Run, *, leaves_open: bool = False) -> None:
        super().__init__(type(self).__name__, port="records")
        self._outputs, self._run, self._leaves_open = outputs, run, leaves_open

    def begin(self) -> None:
        self._outputs.begin(self._run)

    def handle(self, record: Record) -> None:
        self.publish(self._outputs.write(record))

    def finish(self) -> None:
        self._outputs.end()
        if not self._leaves_open:
            self._outputs.close()


class event_log(OutputBlock):
    """Writes what arrives at `in` to a SQLite log, and then passes it on at `records`.

    `log` is a file, empty for the station's default one, or an open Log that the caller closes.
    `run` names the run; by default it is a live one that starts now.
    """

    def __init__(self, log: str | Path | Log = "", run: Run | None = None) -> None:
        run, is_open = run or Run(), isinstance(log, Log)
        if not isinstance(log, Log):
            log = Log(log or default_log_path(), live=not run.replay)
        super().__init__(Outputs(log), run, leaves_open=is_open)
