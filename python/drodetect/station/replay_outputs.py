"""Where a replay's records go: the log, a broker and the terminal."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ..errors import DrodetectError
from ..records import Record, Status
from ..reports.replay_view import ReplayView
from ..store.log import Log
from ..store.run import Run
from .batch import Replay, Summary

if TYPE_CHECKING:
    from ..alerts.announcer import Announcer


class ReplayOutputs:
    """Opened once for many recordings. Leaving it raises if something was not delivered."""

    def __init__(
        self, view: ReplayView, *, log_path: Path | None = None, mqtt_url: str | None = None
    ) -> None:
        self._view = view
        self._log = self._publisher = None
        self._run: Run
        self._announcer: Announcer | None = None
        self._ending = ExitStack()
        with ExitStack() as stack:
            if log_path:
                stack.callback(self._check_log)
                self._log = stack.enter_context(Log(log_path))
            if mqtt_url:
                from ..alerts.mqtt import MqttPublisher

                self._publisher = MqttPublisher(mqtt_url)
                stack.callback(self._publisher.finish)
                self._publisher.start()
            stack.enter_context(view)
            self._stack = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self._stack.close()

    def analyse(self, play: Replay) -> None:
        """Replay one recording into every output."""
        with self._ending:
            play(self._receive)
        self._view.end()

    def _receive(self, decided: Summary | Record) -> None:
        if isinstance(decided, Summary):
            self._begin(decided)
            return
        for record in self._log.write(self._run, decided) if self._log else [decided]:
            if self._announcer:
                self._announcer.push(record)
            if not isinstance(record, Status):
                self._view.show(record)

    def _begin(self, summary: Summary) -> None:
        notes = summary.notes
        start_utc = notes.start_utc.timestamp() if notes.start_utc else None
        self._run = Run(summary.name, start_utc=start_utc, replay=True, simulated=notes.simulated)
        if self._log:
            self._ending.callback(self._log.end, self._run)
        if self._publisher:
            from ..alerts.announcer import Announcer  # Without a broker, detect starts sooner.

            self._announcer = Announcer(self._run, self._publisher)
        if summary.assumption:
            self._view.remark(f"{summary.name}: {summary.assumption}")
        self._view.begin(summary.name, summary.duration_s)

    def _check_log(self) -> None:
        if self._log and self._log.problem:
            raise DrodetectError(f"the log is incomplete: {self._log.problem}")
