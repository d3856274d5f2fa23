"""A live station: the detector with its log, evidence, recording and outputs."""

import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from .. import live_clock
from ..blocks.event_log import event_log
from ..blocks.record_sink import record_sink
from ..decision.records import Record
from ..outputs.evidence import Evidence, IqExcerpts, SoundHistory
from ..outputs.evidence_store import EvidenceStore
from ..outputs.log import Log
from ..outputs.log_file import station_log
from ..outputs.run import Run
from .acquisition import start_recorder
from .keys import HELP, MarkKeys
from .live_view import LineView, PanelView
from .sensors import Listener, Sensors, detector_flowgraph
from .settings import Settings
from .supervisor import ScoreWatchdog, supervise


class Station(ExitStack):
    """Everything is checked and opened here, before any device is. Leaving it closes it all."""

    def __init__(self, settings: Settings, sensors: Sensors, say: Callable[[str], object]) -> None:
        super().__init__()
        self._settings, self._sensors, self._say = settings, sensors, say
        self.flowgraph = detector_flowgraph(settings, sensors)
        self.run = Run()
        self._listeners: list[Listener] = []
        self._keys: MarkKeys | None = None

    def open_outputs(self) -> None:
        limits = self._settings.log
        log = Log(
            station_log(limits.path),
            max_age_days=limits.max_age_days,
            max_bytes=round(limits.max_mb * 1e6),
        )
        self.enter_context(log)
        self._say(f"Logging to {log.path}")
        self.flowgraph.add_log(event_log(log, self.run))
        if self._settings.evidence.enabled:
            self._keep_evidence(log)

    def record_to(self, folder: Path, *, features_only: bool) -> None:
        recorder = start_recorder(
            folder, self._settings, self._sensors, self.flowgraph.announce, features_only
        )
        self._listeners.append(self.enter_context(closing(recorder)))
        self._keys = self.enter_context(MarkKeys(recorder))
        self._say(f"Recording to {folder}. {HELP * self._keys.is_terminal}".strip())

    def watch(self, stop: threading.Event, view: str, seconds: float | None = None) -> None:
        """Run until `stop` is set. `view` is "json", "lines" or "panel"."""
        sources = self._sensors.sources
        watchdog = ScoreWatchdog(sources)
        display = LineView(self.run, stop, as_json=view == "json")
        if view == "panel":
            display = PanelView(self.run, stop, sources)
        self.connect_listeners(watchdog.handle)
        # A block of its own, so that a terminal that is not being read holds up nothing else.
        self.flowgraph.add_output(record_sink(display.show))
        end_s = live_clock.now_s() + seconds if seconds else None

        def tick() -> None:
            watchdog.check()
            for mark in self._keys.poll() if self._keys else ():
                self._say(f"Marked {mark}")
            if end_s and live_clock.now_s() >= end_s:
                stop.set()

        with display:
            supervise(self.flowgraph, sources, stop, tick)

    def connect_listeners(self, also: Callable[[Record], object]) -> None:
        def handle(record: Record) -> None:
            also(record)
            for listener in self._listeners:
                listener.handle(record)

        self._sensors.tap(self.flowgraph, self._listeners)
        self.flowgraph.add_output(record_sink(handle))

    def _keep_evidence(self, log: Log) -> None:
        limits, sensors = self._settings.evidence, self._sensors
        store = EvidenceStore(
            Path(limits.folder or log.path.with_name(f"{log.path.stem}-evidence")),
            log,
            self.run,
            self.flowgraph.announce,
            keep_audio=limits.audio,
            max_age_days=limits.max_age_days,
            max_bytes=limits.max_mb * 1e6,
        )
        self.enter_context(closing(store))
        sound = excerpts = None
        if sensors.microphone:
            channel = self._settings.microphone.channel
            sound = SoundHistory(sensors.audio_rate_hz, sensors.channels, channel)
        if sensors.radio:
            excerpts = IqExcerpts(sensors.iq_rate_hz)
        self._listeners.append(Evidence(store, sound, excerpts))
