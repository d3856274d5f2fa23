"""The recordings of the RF protocol: a user's, or those of simulated days."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...chunk import IqStream
from ...decision.rf_psd import psd_front_end
from ...errors import InputError
from ...recordings.folder import Label
from ...recordings.manifest import Item
from ...recordings.recording import open_recording
from ...rf.psd import Psd
from ...simulation.flight import Flight
from ...simulation.iq_stream import SimulatedIq
from ...simulation.receiver import Flaws, Receiver
from ...simulation.scene import Scene
from ..data.spectra import common_psd_front_end, iq_spectra, spectra
from .study import Study

_WINDOWS_PER_FLIGHT = 20
_VISIT_WINDOWS = (3, 18)
"""Three windows in four have a drone, as in the paper."""


@dataclass(frozen=True)
class Day:
    name: str
    traffic: str
    gain_db: float
    noise_floor_db: float


@dataclass(frozen=True)
class Campaign:
    """Two days of flights at one site."""

    days: tuple[Day, Day]
    links: tuple[str, ...]
    """The flights take them in turn."""
    pass_share: float
    """Of a whole pass, around its nearest point."""


CAMPAIGNS = {
    "easy": Campaign(
        (Day("A", "light", 0.0, 0.0), Day("B", "light", 0.0, 1.0)), ("ocusync-video",), 0.1
    ),
    "hard": Campaign(
        (Day("A", "light", 0.0, 0.0), Day("B", "busy", 2.0, 1.0)), ("ocusync-video", "frsky"), 1.0
    ),
}


@dataclass(frozen=True)
class DayRecording:
    item: Item
    spectra: Callable[[], Iterator[Psd]]
    open_iq: Callable[[], IqStream | None]


def simulated_days(study: Study, campaign: Campaign) -> tuple[list[DayRecording], dict[str, Any]]:
    """The recordings, and the front end that they share."""
    front_end = psd_front_end(10e6, 2450e6, window_s=0.02 if study.quick else 2.0)
    return [
        _simulated(study.seed, campaign, day, number, front_end)
        for day in campaign.days
        for number in range(4 if study.quick else 10)
    ], front_end


def recorded_days(study: Study) -> tuple[list[DayRecording], dict[str, Any]]:
    """The same for the study's own data."""
    items = study.items()
    if undated := [item for item in items if not item.day]:
        raise InputError(f"{undated[0].path}: its day is unknown; give the manifest a day column")
    if len({item.day for item in items}) < 2:
        raise InputError(f"{study.data}: has one day, and a cross-day test needs two")
    front_end = common_psd_front_end(items, 0.02 if study.quick else None)
    return [
        DayRecording(item, partial(spectra, item.path, front_end), partial(_iq_at, item.path))
        for item in items
    ], front_end


def _iq_at(path: Path) -> IqStream | None:
    return open_recording(path).iq


def _simulated(
    site: int, campaign: Campaign, day: Day, number: int, front_end: Mapping[str, Any]
) -> DayRecording:
    seed = 100 * (site + campaign.days.index(day)) + number
    link = campaign.links[number % len(campaign.links)]
    seconds = _WINDOWS_PER_FLIGHT * front_end["window_s"]
    start_s, end_s = (windows * front_end["window_s"] for windows in _VISIT_WINDOWS)
    drawn = Flight.draw(seed, 60)
    shares = 0.5 + np.array([-0.5, 0.5]) * campaign.pass_share
    ends_m = drawn.position_m(drawn.start_s + shares * (drawn.end_s - drawn.start_s))
    flight = Flight(start_s, end_s, tuple(ends_m[0]), tuple(ends_m[1]))

    def open_iq() -> IqStream:
        scene = Scene(seed, seconds, site=site, link=link, flight=flight, traffic=day.traffic)
        emitters = scene.emitters
        for emitter in emitters:
            emitter.snr_db -= day.noise_floor_db
        noise_lsb = 2.5 * 10 ** ((day.gain_db + day.noise_floor_db) / 20)
        flaws = replace(Flaws.draw(site), noise_lsb=noise_lsb)
        receiver = Receiver(emitters, front_end["sample_rate_hz"], seed=seed, flaws=flaws)
        return SimulatedIq(receiver, seconds, front_end["center_hz"])

    name = f"day {day.name}, flight {number + 1}"
    spans = (Label(start_s, end_s),)
    item = Item(Path(name), "", "simulated", name, name, link, day.name, spans)
    return DayRecording(item, lambda: iq_spectra(open_iq(), front_end), open_iq)
