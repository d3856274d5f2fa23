"""A live station: the detector on its devices, with its outputs and perhaps a recording."""

import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from .. import live_clock
from ..decision.drones import DroneRule
from ..decision.fusion import FusionRule
from ..errors import InputError
from ..sensors import SENSORS
from ..store.log import Log
from ..store.log_file import default_log_path
from ..store.run import Run
from .acquisition import start_recorder
from .flowgraph import DetectorFlowgraph, Inputs
from .keys import HELP, MarkKeys
from .live_view import LineView, PanelView
from .outputs import add_outputs
from .settings import Settings, sensor_module
from .supervisor import ScoreWatchdog, supervise


def find_inputs(settings: Settings) -> Inputs:
    """A device that is absent now is still listened for. No device is opened yet."""
    found = {sensor: sensor_module(sensor).find(settings.of(sensor)) for sensor in SENSORS}
    if not any(found.values()):
        raise InputError("every sensor is left out")
    return {sensor: given for sensor, given in found.items() if given}


def live_flowgraph(settings: Settings, inputs: Inputs) -> DetectorFlowgraph:
    """The sources, their chains and fusion, with no outputs yet."""
    rule = FusionRule.load(settings.fusion.rule) if settings.fusion.rule else None
    drone_rule = DroneRule(**settings.identity.arguments(), place=settings.station.place)
    return DetectorFlowgraph(inputs, rule, drone_rule, live=True)


class Station(ExitStack):
    """Its settings and outputs are checked before any device opens. Leaving it closes them all."""

    def __init__(
        self,
        settings: Settings,
        inputs: Inputs,
        say: Callable[[str], object],
        *,
        features_only: bool = False,
    ) -> None:
        super().__init__()
        inputs = dict(inputs)
        for sensor, given in inputs.items():
            if features_only and given.chain and SENSORS[sensor].samples == "iq":
                inputs[sensor] = replace(given, chain=partial(given.chain, keep_psd=True))
        self._settings, self._say, self._features_only = settings, say, features_only
        self.flowgraph = live_flowgraph(settings, inputs)
        self.run = Run(station=settings.station.name, place=settings.station.place)
        self._keys: MarkKeys | None = None

    def open_outputs(self) -> None:
        limits = self._settings.log
        log = Log(
            limits.path or default_log_path(),
            live=True,
            max_age_days=limits.max_age_days,
            max_bytes=limits.max_mb * 1e6,
            pilots_age_days=self._settings.evidence.max_age_days,
        )
        self.enter_context(log)
        self._say(f"Logging to {log.path}")
        if url := add_outputs(self.flowgraph, self._settings, self.run, log, self):
            self._say(f"The live page is at {url}")

    def record_to(self, folder: Path) -> None:
        graph = self.flowgraph
        recorder = start_recorder(folder, graph, graph.inputs, graph.announce, self._features_only)
        graph.add_receiver(self.enter_context(closing(recorder)).handle)
        self._keys = self.enter_context(MarkKeys(recorder))
        self._say(f"Recording to {folder}. {HELP * self._keys.is_terminal}".strip())

    def watch(self, stop: threading.Event, view: str, seconds: float | None = None) -> None:
        """Run until `stop` is set. `view` is "json", "lines" or "panel"."""
        inputs = self.flowgraph.inputs
        watchdog = ScoreWatchdog(inputs)
        display = LineView(self.run, stop, as_json=view == "json")
        if view == "panel":
            display = self.enter_context(closing(PanelView(self.run, stop, inputs)))
        self.flowgraph.add_receiver(watchdog.handle)
        self.flowgraph.add_receiver(display.show)
        end_s = live_clock.now_s() + seconds if seconds else None

        def tick() -> None:
            watchdog.check()
            for mark in self._keys.poll() if self._keys else ():
                self._say(f"Marked {mark}")
            if end_s and live_clock.now_s() >= end_s:
                stop.set()

        supervise(self.flowgraph, inputs, stop, tick)
