"""A live station: the detector with its log, evidence, recording and outputs."""

import errno
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from .. import live_clock
from ..blocks.event_log import event_log
from ..blocks.record_sink import record_sink
from ..errors import InputError
from ..records import Health, Record
from ..store.evidence import Evidence, IqExcerpts, SoundHistory
from ..store.evidence_store import EvidenceStore
from ..store.log import Log
from ..store.log_file import default_log_path
from .acquisition import start_recorder
from .keys import HELP, MarkKeys
from .live_view import LineView, PanelView
from .output_blocks import AudioTap, IqTap, add_outputs
from .recorder import free_bytes
from .sensors import Listener, Sensors, detector_flowgraph
from .settings import Settings
from .supervisor import ScoreWatchdog, supervise

_FULL_DISK_BYTES = 1_000_000
_MEMORY_LOG_BYTES = 20_000_000


class Station(ExitStack):
    """Everything is checked and opened here, before any device is. Leaving it closes it all."""

    def __init__(self, settings: Settings, sensors: Sensors, say: Callable[[str], object]) -> None:
        super().__init__()
        self._settings, self._sensors, self._say = settings, sensors, say
        self.flowgraph = detector_flowgraph(settings, sensors)
        self.run = settings.station.new_run()
        self._listeners: list[Listener] = []
        self._keys: MarkKeys | None = None

    def open_outputs(self) -> None:
        settings, sensors = self._settings, self._sensors
        path = Path(settings.log.path or default_log_path())
        log = self.enter_context(self._open_log(path))
        self._say(f"Logging to {log.path}")
        self.flowgraph.add_log(event_log(log, self.run))
        if settings.evidence.enabled:
            beside_log = path.with_name(f"{path.stem}-evidence")
            self._keep_evidence(Path(settings.evidence.folder or beside_log), log)
        audio = AudioTap(sensors.microphone, sensors.audio_rate_hz, sensors.channels)
        iq = IqTap(sensors.radio, sensors.iq_rate_hz, "ci8")
        taps: dict[str, Any] = {"audio": audio.source and audio, "iq": iq.source and iq}
        if url := add_outputs(self.flowgraph, settings, self.run, log.path, **taps):
            self._say(f"The live page is at {url}")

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

    def _open_log(self, path: Path) -> Log:
        limits = self._settings.log
        try:
            return Log(path, max_age_days=limits.max_age_days, max_bytes=round(limits.max_mb * 1e6))
        except InputError as error:
            # SQLite's own errors have no number, and do not always name a full disk.
            number = getattr(error.__cause__, "errno", errno.ENOSPC)
            if number != errno.ENOSPC or not error.__cause__ or free_bytes(path) > _FULL_DISK_BYTES:
                raise
        # A service that restarts on a full disk must still detect and alert.
        folder = self.enter_context(
            tempfile.TemporaryDirectory(prefix="drodetect-", dir="/dev/shm")
        )
        problem = f"the disk of {path} is full; the log is only in memory until a restart"
        self.flowgraph.announce(Health("log", "down", problem, live_clock.now_s()))
        return Log(Path(folder) / path.name, max_bytes=_MEMORY_LOG_BYTES)

    def _keep_evidence(self, folder: Path, log: Log) -> None:
        limits, sensors = self._settings.evidence, self._sensors
        store = EvidenceStore(
            folder,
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
