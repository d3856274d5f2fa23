"""Which events are of one drone, and where their bearings cross.

Both depend only on what the log holds, and not on the order in which it came.
"""

import cmath
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import islice, product

from ..place import Plane, distance_m
from ..records import are_twin_serials
from .locate import Fix, can_meet, cross

SAME_DRONE_M, SAME_DRONE_S = 1000.0, 15.0
RESTART_S = 60.0
_BEARING_SIGMA_DEG = 4.0
_MOST_BEARINGS = 12
_COMPARED_EVENTS, _COMPARED_SECONDS = 3, 3

Bearings = dict[int, complex]
"""By the second: the mean of an event's bearings, as north + j east, each as long as it is sure."""


@dataclass(frozen=True)
class StationEvent:
    id: str
    station: str
    run: int
    start_utc: float
    last_utc: float
    replay: bool
    simulated: bool
    position_deg: tuple[float, float] | None
    serials: frozenset[str]
    has_bearings: bool
    claimed_deg: tuple[float | None, float | None]
    """Where its first drone last said that it was."""


def group(
    events: Sequence[StationEvent], bearings_of: Callable[[str], Bearings]
) -> list[list[StationEvent]]:
    """Join the nearest events first, unless their serial numbers or their bearings forbid it.

    The events of each incident keep the order in which they were given.
    """
    groups = {event.id: [event] for event in events}
    refused = set()
    for _, first, second in sorted(_near_pairs(events)):
        ours, theirs = groups[first], groups[second]
        pair = (ours[0].id, len(ours), theirs[0].id, len(theirs))
        if ours is theirs or pair in refused:
            continue
        if _are_two_drones(ours, theirs, bearings_of):
            refused.add(pair)
        else:
            ours += theirs
            groups |= {event.id: ours for event in theirs}
    incidents = defaultdict(list)
    for event in events:
        incidents[groups[event.id][0].id].append(event)
    return list(incidents.values())


def _near_pairs(events: Sequence[StationEvent]) -> Iterator[tuple[float, str, str]]:
    """With how far apart they are. A shared serial number is nearest; no position, farthest."""
    earlier: list[StationEvent] = []
    for ours in sorted(events, key=lambda event: (event.start_utc, event.id)):
        earlier = [theirs for theirs in earlier if ours.start_utc - theirs.last_utc <= RESTART_S]
        for theirs in earlier:
            is_own = ours.station == theirs.station
            if (ours.replay, ours.simulated) != (theirs.replay, theirs.simulated):
                continue
            if ours.replay and is_own:
                continue  # Two recordings, which only seem to share a time.
            is_restart = is_own and ours.run != theirs.run
            if ours.start_utc - theirs.last_utc > SAME_DRONE_S and not is_restart:
                continue
            apart_m = SAME_DRONE_M
            if ours.serials & theirs.serials:
                apart_m = -1.0
            elif ours.position_deg and theirs.position_deg:
                apart_m = distance_m(ours.position_deg, theirs.position_deg)
            if _are_twins(ours.serials, theirs.serials):
                apart_m = min(apart_m, distance_m(ours.claimed_deg, theirs.claimed_deg))
            if apart_m <= SAME_DRONE_M:
                yield apart_m, theirs.id, ours.id
        earlier.append(ours)


def _are_twins(ours: Set[str], theirs: Set[str]) -> bool:
    """Whether each side may know only one of a DJI drone's two serial numbers."""
    return len(ours) == len(theirs) == 1 and are_twin_serials(*ours, *theirs)


def _are_two_drones(
    ours: list[StationEvent], theirs: list[StationEvent], bearings_of: Callable[[str], Bearings]
) -> bool:
    our_serials, their_serials = ({s for e in side for s in e.serials} for side in (ours, theirs))
    if our_serials and their_serials and not _are_twins(our_serials, their_serials):
        return our_serials.isdisjoint(their_serials)
    pointing = (
        islice((event for event in side if event.has_bearings), _COMPARED_EVENTS)
        for side in (ours, theirs)
    )
    meetings = []
    for one, other in product(*pointing):
        if one.position_deg and other.position_deg:
            baseline_m = Plane(*one.position_deg).metres(*other.position_deg)
            first, second = bearings_of(one.id), bearings_of(other.id)
            meetings += [
                can_meet(baseline_m, _degrees(first[at]), _degrees(second[at]))
                for at in first.keys() & second.keys()
            ]
    # Bearings are wild under a drone and beside a wall, so only most of them count.
    return len(meetings) >= _COMPARED_SECONDS and sum(meetings) < len(meetings) / 3


def position(
    heard: Iterable[tuple[tuple[float, float], complex]],
) -> tuple[float, float, Fix] | None:
    """Where one second's bearings cross, in degrees. Each comes with its station's position."""
    surest = sorted(heard, key=lambda pair: (-abs(pair[1]), pair[0]))[:_MOST_BEARINGS]
    if len(surest) < 2:
        return None
    plane = Plane(*surest[0][0])
    # Overlapping windows share their errors, so a second one does not narrow the estimate.
    fix = cross(
        [plane.metres(*station_deg) for station_deg, _ in surest],
        [_degrees(bearing) for _, bearing in surest],
        [_BEARING_SIGMA_DEG / math.sqrt(max(abs(bearing), 0.01)) for _, bearing in surest],
    )
    return (*plane.degrees(fix.east_m, fix.north_m), fix) if fix else None


def _degrees(bearing: complex) -> float:
    return math.degrees(cmath.phase(bearing))
