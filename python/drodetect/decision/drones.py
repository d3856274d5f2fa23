"""One track for each drone that broadcasts who it is, and what that drone accounts for."""

import cmath
import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from ..place import Place, Plane, compass_bearing_deg
from ..records import Drone, SeenLink, Sighting, Window, are_twin_serials, replace

IDENTIFY_S = 10.0
"""How long a scan may need to read a drone's serial number and position."""
EARSHOT_M = 300.0
_PRESENT_S = 10.0
_PLACED_FOR_S = 30.0
_POSITION = ("latitude_deg", "longitude_deg", "height_m", "airborne")
_FORGET_S = 60.0
_MOST_TRACKS = 256
_SAME_BEARING_DEG = 30.0
_POSITION_ERROR_M, _TOP_SPEED_M_S = 100.0, 60.0
_SAME_VIDEO_HZ = 60e6
_ACCOUNTED_MARGIN = -6.0
_VIDEO = "ocusync-video"
_LINKS_OF_MAKER = {
    "DJI": {_VIDEO, "ocusync-control", "dji-droneid"},
    "Autel": {_VIDEO, "ocusync-control"},
}
PERSONAL_FIELDS = (
    "operator_latitude_deg",
    "operator_longitude_deg",
    "operator_id",
    "home_latitude_deg",
    "home_longitude_deg",
)


@dataclass(frozen=True)
class DroneRule:
    """Which identified drones are only shown and logged."""

    friendly: Iterable[str] = ()
    """Serial numbers."""
    max_distance_m: float | None = None
    pilots: bool = True
    """False drops what a broadcast says of the pilot before anything sees it."""
    place: Place = field(default_factory=Place)


@dataclass
class _Track:
    number: int
    first_s: float
    latest: Sighting
    """With the last position that it gave, since not every broadcast has one."""
    placed_s: float = -math.inf
    serials: set[str] = field(default_factory=set)
    senders: set[str] = field(default_factory=set)
    borne_out_by: set[str] = field(default_factory=set)
    is_double: bool = False
    """It gives the serial number of a drone that is elsewhere, so one of the two is lying."""


class DroneTracker:
    """Give it sightings and windows in the order of their times."""

    def __init__(self, rule: DroneRule | None = None) -> None:
        self._rule = rule = rule or DroneRule()
        self._friendly = {serial.strip().upper() for serial in rule.friendly}
        self._has_exceptions = bool(self._friendly or rule.max_distance_m)
        self._tracks: dict[int, _Track] = {}
        self._news: set[int] = set()
        self._count = 0
        self._unaccounted_s: dict[str, tuple[float, float]] = {}

    def push(self, sighting: Sighting) -> Sighting:
        """The sighting with its track's number, as it may be passed on."""
        if not self._rule.pilots:
            sighting = replace(sighting, **dict.fromkeys(PERSONAL_FIELDS))
        track = self._track_of(sighting)
        before, sighting = track.latest, replace(sighting, track=track.number)
        track.latest = sighting
        if sighting.latitude_deg is not None:
            track.placed_s = sighting.time_s
        elif sighting.time_s - track.placed_s < _PLACED_FOR_S:
            track.latest = replace(sighting, **{name: getattr(before, name) for name in _POSITION})
        track.serials.update(filter(None, [sighting.serial]))
        track.senders.update(filter(None, [sighting.sender]) if len(track.senders) < 8 else ())
        self._tracks[track.number] = self._tracks.pop(track.number, track)  # Newest last.
        self._news.add(track.number)
        return sighting

    def present(self, time_s: float) -> list[Drone]:
        """The drones that have been heard from lately."""
        return [self._drone(track) for track in self._present_tracks(time_s)]

    def take_alarming(self, time_s: float, waited_s: float = 0.0) -> list[Drone]:
        """The drones with news that bears on an alarm, oldest news first.

        One that may yet turn out to be friendly or distant is first given time to say so.
        """
        alarming = []
        tracks = self._present_tracks(time_s) if self._news else ()
        for drone in (self._drone(track) for track in tracks if track.number in self._news):
            is_unsure = (self._friendly and not drone.sighting.serial) or (
                self._rule.max_distance_m and drone.distance_m is None
            )
            age_s = time_s + waited_s - self._tracks[drone.track].first_s
            if is_unsure and age_s < IDENTIFY_S / 2:
                continue
            self._news.discard(drone.track)
            if not (drone.friendly or drone.distant or drone.sighting.airborne is False):
                alarming.append(drone)
        return sorted(alarming, key=lambda drone: drone.sighting.time_s)

    def unaccounted(self, window: Window) -> Window:
        """The window as it counts towards an alarm: without what harmless drones account for."""
        if not (self._tracks or self._has_exceptions):
            return window
        drones = self.present(window.end_s)
        self._bear_out(window, drones)
        harmless = [drone for drone in drones if drone.friendly or drone.distant]
        quiet = replace(window, score=min(window.score, window.threshold + _ACCOUNTED_MARGIN))
        if window.links:
            left = _links_left(window.links, harmless)
            # A link is recognised before the broadcast beside it is read.
            unread = left and all(link.family in _LINKS_OF_MAKER["DJI"] for link in left)
            if unread and self._has_exceptions and not harmless and self._is_early(window):
                return quiet
            if len(left) == len(window.links):
                return window
            score = np.logaddexp.reduce([quiet.score, *(link.score for link in left)])
            return replace(window, score=float(score), links=left)
        heard = [drone for drone in harmless if self._may_be_heard(drone, window)]
        if any(drone.sighting.airborne is not False for drone in heard):
            return quiet
        # Its rotors turn for a moment before it says that it has left the ground.
        return quiet if heard and window.detected and self._is_early(window) else window

    def _present_tracks(self, time_s: float) -> list[_Track]:
        tracks = [t for t in self._tracks.values() if time_s - t.latest.time_s < _PRESENT_S]
        named = {track.latest.maker for track in tracks if track.serials}
        # An encrypted frame names no sender, and the same drone may name itself in another way.
        distinct = (t for t in tracks if t.serials or t.senders or t.latest.maker not in named)
        return sorted(distinct, key=lambda track: track.number)

    def _is_early(self, window: Window) -> bool:
        """Whether this sensor's unbroken signs began only just now."""
        first_s, last_s = self._unaccounted_s.get(window.sensor, (-math.inf, -math.inf))
        if window.start_s - last_s > _FORGET_S:
            first_s = window.start_s
        self._unaccounted_s[window.sensor] = first_s, window.end_s
        return window.end_s - first_s < IDENTIFY_S

    def _track_of(self, sighting: Sighting) -> _Track:
        for track in list(self._tracks.values()):
            is_old = sighting.time_s - track.latest.time_s > _FORGET_S
            if not is_old and len(self._tracks) < _MOST_TRACKS:
                break
            del self._tracks[track.number]
            self._news.discard(track.number)
        claims = [track for track in self._tracks.values() if _is_named(track, sighting)]
        for track in claims:
            if _is_in_reach(track, sighting):
                return track
        self._count += 1
        return _Track(self._count, sighting.time_s, sighting, is_double=bool(claims))

    def _drone(self, track: _Track) -> Drone:
        offset_m = self._offset_m(track.latest)
        distance_m = None if offset_m is None else round(abs(offset_m), 1)
        return Drone(
            track.number,
            track.latest,
            friendly=not track.is_double
            and any(s.upper() in self._friendly for s in track.serials),
            distant=(distance_m or 0.0) > (self._rule.max_distance_m or math.inf),
            distance_m=distance_m,
            borne_out_by=tuple(sorted(track.borne_out_by)),
        )

    def _bear_out(self, window: Window, drones: list[Drone]) -> None:
        families = {link.family for link in window.links or ()}
        for drone in drones if window.detected else ():
            # A DroneID burst is the claim itself.
            own = _LINKS_OF_MAKER.get(drone.sighting.maker or "", families) - {"dji-droneid"}
            if families & own or (self._points_at(drone, window) and _is_in_earshot(drone)):
                self._tracks[drone.track].borne_out_by.add(window.sensor)

    def _may_be_heard(self, drone: Drone, window: Window) -> bool:
        return _is_in_earshot(drone) and self._points_at(drone, window) is not False

    def _points_at(self, drone: Drone, window: Window) -> bool | None:
        """Whether the window's bearing is the drone's; None if there is no telling."""
        bearing_deg = compass_bearing_deg(window.azimuth_deg, self._rule.place.heading_deg)
        offset_m = self._offset_m(drone.sighting)
        if bearing_deg is None or offset_m is None:
            return None
        if abs(offset_m) < max(10.0, (drone.sighting.height_m or 0.0) / 2):
            return None  # Overhead, a bearing means nothing.
        error_deg = (math.degrees(cmath.phase(offset_m)) - bearing_deg + 180) % 360 - 180
        return abs(error_deg) <= _SAME_BEARING_DEG

    def _offset_m(self, sighting: Sighting) -> complex | None:
        return _between_m(self._rule.place, sighting)


def _between_m(start: Place | Sighting, end: Sighting) -> complex | None:
    """North + j east, so that its angle is a compass bearing."""
    if start.latitude_deg is None or start.longitude_deg is None:
        return None
    if end.latitude_deg is None or end.longitude_deg is None:
        return None
    plane = Plane(start.latitude_deg, start.longitude_deg)
    return complex(*plane.metres(end.latitude_deg, end.longitude_deg)[::-1])


def _is_in_earshot(drone: Drone) -> bool:
    return (drone.distance_m or 0.0) <= EARSHOT_M


def _is_in_reach(track: _Track, sighting: Sighting) -> bool:
    reach_m = _POSITION_ERROR_M + _TOP_SPEED_M_S * abs(sighting.time_s - track.placed_s)
    return abs(_between_m(track.latest, sighting) or 0.0) <= reach_m


def _is_named(track: _Track, sighting: Sighting) -> bool:
    """Whether the sighting claims to be of that track's drone."""
    serial, latest = sighting.serial, track.latest
    if not (serial or sighting.sender):
        return not (track.serials or track.senders) and sighting.protocol == latest.protocol
    if not (serial and track.serials):
        return sighting.sender in track.senders
    if serial in track.serials:
        return True
    apart_m = _between_m(latest, sighting)
    is_beside = apart_m is not None and abs(apart_m) < _POSITION_ERROR_M / 2
    is_other_kind = len(track.serials) == 1 and sighting.protocol != latest.protocol
    return is_other_kind and is_beside and are_twin_serials(serial, latest.serial)


def _links_left(links: tuple[SeenLink, ...], harmless: list[Drone]) -> tuple[SeenLink, ...]:
    """Each drone accounts for its maker's kinds of link, but for one video link only."""
    owned = [own for d in harmless if (own := _LINKS_OF_MAKER.get(d.sighting.maker or ""))]
    videos = [link for link in links if link.family == _VIDEO and not link.held]
    videos_hz = sorted(link.frequency_hz or 0.0 for link in videos)
    video_count = 1 + int(np.sum(np.diff(videos_hz) > _SAME_VIDEO_HZ))
    families = set().union(*owned) - ({_VIDEO} if video_count > len(owned) else set())
    return tuple(link for link in links if link.family not in families)
