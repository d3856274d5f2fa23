"""A drone's visit as one station hears and receives it, with its truth."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..audio.arrays import RESPEAKER
from ..chunk import Chunk
from ..errors import InputError
from ..recordings.folder import FolderNotes, Label
from ..recordings.recording import Recording
from ..rf.scanning import BandPlan, band_plan
from .acoustics import amplitude
from .air import site_air
from .ambience import HOP, Ambience
from .broadcasts import Broadcaster, make_broadcast
from .emitter import Emitter, new_seed
from .flight import Flight
from .iq_stream import SimulatedIq
from .links import make_link
from .propagation import FlyingSound
from .receiver import Flaws, Receiver
from .rotors import Airframe, Multirotor

SHORTEST_S, LONGEST_S = 0.1, 7 * 86400.0
MOST_MICROPHONES = 32
FULL_SCALE_DB = 94.0
"""The sound pressure level of a sample of 1.0."""
_MAST_M = 1.5


@dataclass(frozen=True, eq=False)
class Scene:
    """Nothing is made until it is read, and every reading gives the same samples."""

    seed: int = 0
    seconds: float = 30.0
    site: int | None = None
    """Fixes the receiver, the installed emitters and the background sound. None: the seed."""
    drone: bool = True
    link: str | None = "ocusync-video"
    """A family of `links.LINK_VARIANTS`. None: radio-silent."""
    audible: bool = True
    flight: Flight | None = None
    """None: drawn from the seed."""
    airframe: Airframe | None = None
    source_db: float = 80.0
    """The drone's sound pressure level at 1 m."""
    snr_db: float = 22.0
    """The link's, at the flight's nearest point to the origin."""
    traffic: str = "busy"
    wind_m_s: float = 2.0
    station_m: tuple[float, float] = (0.0, 0.0)
    array_m: Sequence[Sequence[float]] | NDArray[np.float64] = RESPEAKER.positions_m
    audio_rate_hz: int = 16000
    plan: str = "paper"
    """A band plan; with a single tuning, a link that does not hop is put within view."""
    iq_rate_hz: float | None = None
    """None: the plan's usual rate."""
    broadcasts: Sequence[str] = ()
    """Of `broadcasts.BROADCASTS`. They are as strong as the link."""
    origin_deg: tuple[float, float] = (47.0, 8.0)
    """The latitude and longitude from which the broadcasts count x east and y north."""

    def __post_init__(self) -> None:
        if not SHORTEST_S <= self.seconds <= LONGEST_S:
            raise InputError(f"scene: {self.seconds:g} s is outside {SHORTEST_S} s to 7 days")
        if min(self.seed, self.site_seed) < 0:
            raise InputError("scene: a seed must not be negative")
        if not 8000 <= self.audio_rate_hz <= 192000:
            raise InputError(f"scene: sound at {self.audio_rate_hz} Hz is outside 8 to 192 kHz")
        if not 1 <= len(self.array_m) <= MOST_MICROPHONES:
            raise InputError(f"scene: {len(self.array_m)} microphones is outside 1 to 32")
        if not -100 <= self.snr_db <= 100:
            raise InputError(f"scene: an SNR of {self.snr_db:g} dB is outside -100 to 100")
        if not 0 <= self.wind_m_s <= 40:
            raise InputError(f"scene: a wind of {self.wind_m_s:g} m/s is outside 0 to 40")

    @property
    def site_seed(self) -> int:
        return self.seed if self.site is None else self.site

    @cached_property
    def path(self) -> Flight:
        """The flight, whether given or drawn."""
        return self.flight or Flight.draw(self.seed, self.seconds)

    @property
    def visits(self) -> list[tuple[float, float]]:
        return [(self.path.start_s, self.path.end_s)] if self.drone else []

    def distance_m(self, time_s: ArrayLike) -> NDArray[np.float64]:
        return self.path.distance_m(time_s, (*self.station_m, _MAST_M))

    def azimuth_deg(self, time_s: ArrayLike) -> NDArray[np.float64]:
        """Where the drone is, from +x towards +y. Its sound comes from where it was."""
        x_m, y_m = (self.path.position_m(time_s)[..., :2] - self.station_m).T
        return np.degrees(np.arctan2(y_m, x_m)) % 360

    @cached_property
    def band_plan(self) -> BandPlan:
        return band_plan(self.plan, self.iq_rate_hz)

    @cached_property
    def emitter(self) -> Emitter | None:
        """The drone's link."""
        if not (self.drone and self.link):
            return None
        rng, plan = np.random.default_rng([self.seed, 10]), self.band_plan
        center_hz = plan.steps[rng.integers(len(plan.steps))].center_hz
        center_hz += rng.uniform(-0.1, 0.1) * plan.sample_rate_hz
        variant = "10mhz" if self.link == "ocusync-video" else None
        link = make_link(
            self.link, self.seed, snr_db=self.snr_db, center_hz=center_hz, variant=variant
        )
        return self._on_board(link)

    @property
    def broadcaster(self) -> Broadcaster:
        return Broadcaster(self.path, self.origin_deg, self.seed + 1)

    @cached_property
    def emitters(self) -> list[Emitter]:
        """All that is on the air."""
        air = site_air(self.site_seed, self.seed, traffic=self.traffic)
        air += [self.emitter] if self.emitter else []
        center_hz = self.band_plan.steps[0].center_hz if self.band_plan.is_fixed else None
        for name in self.broadcasts if self.drone else ():
            sent = make_broadcast(
                name, self.broadcaster, self.seed, snr_db=self.snr_db, center_hz=center_hz
            )
            air.append(self._on_board(sent))
        return air

    def _on_board(self, emitter: Emitter) -> Emitter:
        nearest_m = max(self.path.nearest_m((0, 0, _MAST_M)), 1)
        emitter.span_s = self.visits[0]
        emitter.path_gain_db = lambda s: (
            20 * np.log10(nearest_m / np.maximum(self.distance_m(s), 1))
        )
        return emitter

    @cached_property
    def iq(self) -> SimulatedIq:
        receiver = Receiver(
            self.emitters,
            self.band_plan.sample_rate_hz,
            seed=new_seed(self.station_rng()),
            flaws=Flaws.draw(self.site_seed),
        )
        return SimulatedIq(receiver, self.seconds, self.band_plan)

    @property
    def audio(self) -> "SceneAudio":
        return SceneAudio(self)

    @property
    def microphones_m(self) -> NDArray[np.float64]:
        return np.pad(np.array(self.array_m, float), ((0, 0), (0, 1))) + np.array(
            [*self.station_m, _MAST_M]
        )

    def station_rng(self) -> np.random.Generator:
        """Stations in one scene share the drone, but not their noise."""
        place = np.array(self.station_m, float).view(np.uint32).tolist()
        return np.random.default_rng([self.seed, self.site_seed, *place])

    @property
    def notes(self) -> FolderNotes:
        link = self.emitter and {
            "family": self.emitter.kind,
            "variant": self.emitter.variant,
            "band_hz": list(self.emitter.band_hz),
            "width_hz": self.emitter.width_hz,
            "snr_db": self.snr_db,
        }
        about = {"seed": self.seed, "site": self.site_seed, "traffic": self.traffic, "link": link}
        if self.drone and self.broadcasts:
            about |= {"broadcasts": list(self.broadcasts), "serial": self.broadcaster.serial}
        return FolderNotes(
            simulated=True,
            labels=[Label(*visit) for visit in self.visits],
            array_m=np.asarray(self.array_m).tolist() if len(self.array_m) > 1 else None,
            about=about | {"audible": self.drone and self.audible, "wind_m_s": self.wind_m_s},
        )

    def recording(self, name: str = "simulated scene") -> Recording:
        """For `drodetect.detect`."""
        return Recording(name, self.audio, self.iq, self.notes)


@dataclass(frozen=True)
class SceneAudio:
    """An AudioStream."""

    scene: Scene
    simulated = True

    @property
    def sample_rate_hz(self) -> float:
        return self.scene.audio_rate_hz

    @property
    def duration_s(self) -> float:
        return self.scene.seconds

    @property
    def channels(self) -> int:
        return len(self.scene.array_m)

    def chunks(self) -> Iterator[Chunk]:
        scene, rate_hz = self.scene, self.scene.audio_rate_hz
        microphones_m = scene.microphones_m
        ambience = Ambience(
            scene.site_seed, scene.station_rng(), microphones_m, rate_hz, scene.wind_m_s
        )
        rotors = Multirotor(scene.airframe or Airframe(), rate_hz, scene.seed)
        drone = FlyingSound(scene.path, rotors.read, microphones_m, rate_hz)
        total = round(scene.seconds * rate_hz)
        for first in range(0, total, HOP):
            sound = ambience.next_hop()
            if scene.drone and scene.audible:
                sound += amplitude(scene.source_db) * drone.heard(first, HOP)
            yield Chunk(np.clip(sound[: total - first] * amplitude(-FULL_SCALE_DB), -1, 1))
