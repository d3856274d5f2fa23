"""Where a replay's records go: the log, a broker, the terminal and a picture."""

from contextlib import ExitStack
from pathlib import Path
from typing import Self

from ..errors import DrodetectError
from ..recordings.recording import Recording
from ..records import Record, Status
from ..reports.replay_view import ReplayView
from ..store.log import Log
from ..store.run import Run
from .batch import Replay


class ReplayOutputs:
    """Opened once for many recordings. Leaving it raises if something was not delivered."""

    def __init__(
        self, view: ReplayView, *, log_path: Path | None = None, mqtt_url: str | None = None
    ) -> None:
        self._view = view
        self._log = self._publisher = None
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

    def analyse(self, recording: Recording, play: Replay, picture: Path | None = None) -> None:
        """Replay one recording into every output."""
        notes = recording.notes
        start_utc = notes.start_utc.timestamp() if notes.start_utc else None
        run = Run(recording.name, start_utc=start_utc, replay=True, simulated=notes.simulated)
        announcer = None
        if self._publisher:
            from ..alerts.announcer import Announcer

            announcer = Announcer(run, self._publisher)
        drawn: list[Record] = []

        def receive(decided: Record) -> None:
            for record in self._log.write(run, decided) if self._log else [decided]:
                if announcer:
                    announcer.push(record)
                if not isinstance(record, Status):
                    drawn.extend([record] if picture else [])
                    self._view.show(record)

        if recording.assumption:
            self._view.remark(f"{recording.name}: {recording.assumption}")
        self._view.begin(recording.name, recording.duration_s)
        try:
            play(recording, receive)
        finally:
            if self._log:
                self._log.end(run)
        self._view.end()
        if picture:
            from ..reports.overview import save_overview

            save_overview(recording, drawn, picture)

    def _check_log(self) -> None:
        if self._log and self._log.problem:
            raise DrodetectError(f"the log is incomplete: {self._log.problem}")
