"""The demonstration's site model, and its scene played in real time on the live page."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

from ..blocks.base import FiniteSource
from ..blocks.faults import run
from ..blocks.sinks import terminal
from ..blocks.tags import audio_item, iq_item
from ..chunk import AudioStream, Chunk, IqStream, SampleClock
from ..decision.drones import DroneRule
from ..decision.rf_psd import psd_front_end
from ..learning.data.spectra import recording_spectra
from ..learning.recipes.psd_svm import save_psd_svm
from ..place import Place
from ..recordings.geometry import array_of
from ..simulation.scene import Scene
from ..store.log import Log
from ..store.run import Run
from .flowgraph import DetectorFlowgraph, Input

_TRAINING_VISITS = 3
_TRAINING_SCENE_S = 16.0
_PAUSE_S, _MOST_BEHIND_S = 20.0, 1.0
_BUFFER_ITEMS = 1 << 21


def train_site_model(scene: Scene, path: Path) -> None:
    """Fit the paper's PSD-SVM on other visits to the scene's site."""
    spectra, is_drone = [], []
    for visit in range(1, _TRAINING_VISITS + 1):
        other = replace(
            scene,
            broadcasts=(),
            seed=scene.seed + visit,
            site=scene.site_seed,
            seconds=_TRAINING_SCENE_S,
        )
        ((start_s, end_s),) = other.visits
        for psd in recording_spectra(other.recording(), None):
            spectra.append(psd.density_db)
            is_drone.append(start_s < (psd.start_s + psd.end_s) / 2 < end_s)
    front_end = psd_front_end(scene.iq.sample_rate_hz, scene.band_plan.steps[0].center_hz)
    save_psd_svm(
        np.array(spectra), np.array(is_drone), front_end, path, training={"simulated": True}
    )


def play_on_page(scene: Scene, log_path: Path, port: int, ready: Callable[[str], object]) -> None:
    """Give `ready` the page's URL, and play the scene over and over."""
    from .outputs import add_outputs
    from .settings import PageSettings, Settings

    # With a pause in which one visit's event can end before the next begins.
    scene = replace(scene, flight=scene.path, seconds=scene.seconds + _PAUSE_S)
    place = Place(*scene.origin_deg, heading_deg=90)
    audio, iq = scene.audio, scene.iq
    played = Run("simulated scene", replay=True, simulated=True, station="demo", place=place)
    pace = _Pace()
    microphone, radio = (
        FiniteSource("scene", item, pace.looped(stream), "simulated", buffer_items=_BUFFER_ITEMS)
        for stream, item in ((audio, audio_item(audio.channels)), (iq, iq_item(iq.sample_format)))
    )
    inputs = {
        "audio": Input.of_sound(microphone, audio.sample_rate_hz, array=array_of(scene.array_m)),
        "rf": Input.of_iq(radio, iq.sample_rate_hz),
    }
    flowgraph = DetectorFlowgraph(inputs, drone_rule=DroneRule(place=place), live=False)
    with Log(log_path) as log, ExitStack() as stack:
        url = add_outputs(flowgraph, Settings(page=PageSettings(port=port)), played, log, stack)
        flowgraph.add_output(terminal())
        ready(str(url))
        run(flowgraph)


class _Pace:
    """Plays streams in real time, for ever. On a slow computer, they all wait for the slowest."""

    def __init__(self) -> None:
        self._zero_s = -math.inf

    def looped(self, stream: AudioStream | IqStream) -> Iterator[Chunk]:
        clock = SampleClock(stream.sample_rate_hz)
        for lap in count():
            for chunk in stream.chunks():
                if chunk.time_s is not None:
                    chunk = replace(chunk, time_s=chunk.time_s + lap * stream.duration_s)
                time_s = clock.advance(chunk)
                self._zero_s = max(self._zero_s, time.monotonic() - time_s - _MOST_BEHIND_S)
                time.sleep(max(0.0, self._zero_s + time_s - time.monotonic()))
                yield chunk
