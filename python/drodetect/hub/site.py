"""Everything that the hub knows, from the messages that reach it."""

import threading
from collections import Counter
from typing import Any, TypeVar

from pydantic import ValidationError

from ..errors import InputError
from ..place import Plane
from ..reports.lines import printable
from ..store.run import check_station_name
from .casebook import Casebook
from .stations import Station, site_state
from .wire import MAX_PAYLOAD_BYTES, Alert, Bearing, Envelope, RecentAlerts, Status

MAX_STATIONS = 2000
_SHOWN_INCIDENTS = 30
_Message = TypeVar("_Message", bound=Envelope)


class Site:
    def __init__(self) -> None:
        self._stations: dict[str, Station] = {}
        self._casebook = Casebook(self._open_event_id)
        self._dropped, self._last_dropped = 0, ""
        self._lock = threading.Lock()

    def receive(self, topic: str, payload: bytes, *, retained: bool = False) -> None:
        """A message on <station>/<subject>. A malformed one is dropped and counted."""
        with self._lock:
            try:
                name, _, subject = topic.partition("/")
                self._receive(check_station_name(name[:65]), subject, payload, retained)
            except (ValueError, InputError) as error:
                cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
                self._dropped += 1
                self._last_dropped = printable(f"{topic[:80]}: {cause}")

    def snapshot(self, shown: int | None = None) -> dict[str, Any]:
        """For the page. `shown` is the incident whose track is wanted; by default the first."""
        with self._lock:
            incidents = self._casebook.incidents()
            open_incidents = [incident for incident in incidents if incident.is_open]
            incidents = incidents[: max(_SHOWN_INCIDENTS, len(open_incidents))]
            alarms = {
                sighting.source.station: sighting
                for incident in open_incidents
                for sighting in incident.sightings
                if sighting.is_open and not sighting.source.replay
            }
            stations = [
                {"name": name} | self._stations.get(name, Station()).describe(alarms.get(name))
                for name in sorted({*self._stations, *alarms})
            ]
            chosen = next((i for i in incidents if shown in (None, i.number)), None)
            track = [dict(fix) for fix in chosen.track()] if chosen else []
            summaries = [incident.summary() for incident in incidents]
        _add_plan_metres([*stations, *track])
        counts = Counter(station["state"] for station in stations)
        return {
            "state": site_state(set(counts)),
            "counts": counts,
            "stations": stations,
            "incidents": summaries,
            "shown": chosen.number if chosen else None,
            "track": track,
            "dropped": self._dropped,
            "last_dropped": self._last_dropped,
        }

    def _receive(self, name: str, subject: str, payload: bytes, retained: bool) -> None:
        if len(payload) > MAX_PAYLOAD_BYTES:
            raise ValueError("too long")
        if not payload and subject in ("status", "availability", "recent"):
            self._stations.pop(name, None)  # Clearing its retained topics retires a station.
        elif subject == "availability":
            if payload not in (b"online", b"offline"):
                raise ValueError("neither online nor offline")
            self._station(name).offline = payload == b"offline"
        elif subject == "status":
            status = _sent_by(name, Status.model_validate_json(payload))
            self._station(name).take(status, retained=retained)
            self._add_events([status], is_news=False)
        elif subject == "alert":
            alert = _sent_by(name, Alert.model_validate_json(payload))
            self._add_events([alert], is_news=not retained)
        elif subject == "recent":
            alerts = [_sent_by(name, alert) for alert in RecentAlerts.validate_json(payload)]
            self._add_events(alerts[::-1], is_news=False)
        elif subject == "bearing":
            self._casebook.add_bearing(_sent_by(name, Bearing.model_validate_json(payload)))
        else:
            raise ValueError("not a topic that stations use")

    def _add_events(self, messages: list[Status] | list[Alert], *, is_news: bool) -> None:
        for message in messages:
            if message.event:
                self._casebook.add_event(message, message.event, is_news=is_news)

    def _station(self, name: str) -> Station:
        if name not in self._stations and len(self._stations) >= MAX_STATIONS:
            raise ValueError(f"more than {MAX_STATIONS} stations")
        return self._stations.setdefault(name, Station())

    def _open_event_id(self, name: str) -> str | None:
        return self._stations[name].open_event_id if name in self._stations else None


def _sent_by(name: str, message: _Message) -> _Message:
    if message.station != name:
        raise ValueError("names another station than its topic does")
    return message


def _add_plan_metres(points: list[dict[str, Any]]) -> None:
    placed = [point for point in points if point["latitude_deg"] is not None]
    if placed:
        plane = Plane(placed[0]["latitude_deg"], placed[0]["longitude_deg"])
        for point in placed:
            east_m, north_m = plane.metres(point["latitude_deg"], point["longitude_deg"])
            point |= {"east_m": round(east_m, 1), "north_m": round(north_m, 1)}
