"""Files the stations' events under incidents. Messages may repeat, or come in any order."""

import time
from collections.abc import Callable

from ..alerts.announcer import STATUS_EVERY_S
from .incident import Incident, Sighting
from .wire import Bearing, Envelope, EventFields

_KEPT_SIGHTINGS = 3000


def _importance(incident: Incident) -> tuple[bool, float]:
    return incident.is_open, max(sighting.last_utc for sighting in incident.sightings)


class Casebook:
    """`open_event_id` says which event a living station has open."""

    def __init__(self, open_event_id: Callable[[str], str | None]) -> None:
        self._open_event_id = open_event_id
        self._filed: dict[tuple[str, str], tuple[Sighting, Incident]] = {}
        self._unended: dict[tuple[str, str], Sighting] = {}
        self._incidents: list[Incident] = []
        self._count = 0

    def incidents(self) -> list[Incident]:
        """The open ones, then the latest."""
        self._review()
        return sorted(self._incidents, key=_importance, reverse=True)

    def add_event(self, source: Envelope, event: EventFields, *, is_news: bool) -> None:
        key, last_utc = (source.station, event.id), (event.end or source.time).timestamp()
        is_new = key not in self._filed
        if is_new:
            self._unended[key] = Sighting(source, event, last_utc)
        if (sighting := self._unended.get(key)) is None:
            return
        sighting.event = event
        if event.end:
            sighting.last_utc, sighting.is_open = last_utc, False
            del self._unended[key]
        else:
            sighting.last_utc = max(last_utc, sighting.last_utc)
            if is_news:
                sighting.announced_s = time.monotonic()
        if is_new or event.end:
            self._file(sighting)

    def add_bearing(self, bearing: Bearing) -> None:
        if found := self._filed.get((bearing.station, bearing.event_id)):
            sighting, incident = found
            sighting.bearing = bearing
            if sighting.event.end is None:
                sighting.last_utc = max(sighting.last_utc, bearing.time.timestamp())
            incident.add_bearing(bearing)

    def _review(self) -> None:
        """An event with no end is open only while it is news, or its station vouches for it."""
        now_s = time.monotonic()
        for (station, event_id), sighting in self._unended.items():
            is_news = now_s - sighting.announced_s < STATUS_EVERY_S
            sighting.is_open = is_news or self._open_event_id(station) == event_id

    def _file(self, sighting: Sighting) -> None:
        """Join it to every incident that it touches, or else begin one."""
        own = self._filed.get((sighting.source.station, sighting.event.id))
        near = [
            incident
            for incident in self._incidents
            if (own and incident is own[1]) or any(map(sighting.is_near, incident.sightings))
        ]
        if not near:
            self._count += 1
            near = [Incident(self._count)]
            self._incidents += near
        incident, joined = near[0], [sighting]
        for other in near[1:]:
            incident.absorb(other)
            self._incidents.remove(other)
            joined += other.sightings
        if not own:
            incident.sightings.append(sighting)
        self._filed |= {(s.source.station, s.event.id): (s, incident) for s in joined}
        while len(self._filed) > _KEPT_SIGHTINGS:
            self._review()
            self._forget(min(self._incidents, key=_importance))

    def _forget(self, incident: Incident) -> None:
        self._incidents.remove(incident)
        for sighting in incident.sightings:
            key = (sighting.source.station, sighting.event.id)
            del self._filed[key]
            self._unended.pop(key, None)
