"""What a station shows in TAK: itself, its alarm, and each drone with its path and its pilot."""

from collections import deque

import msgspec

from ..place import distance_m
from ..records import Drone
from ..reports.lines import drone_text
from ..sensors import device_name
from .cot_xml import Marker, Position, deletion_xml, marker_xml
from .messages import Message

STATION_TYPE = "a-f-G-E-S"  # Friendly ground sensor.
ALARM_TYPE = "a-u-A-M-H-Q"  # Rotary-wing drone of unknown affiliation.
PATH_TYPE = "u-d-f"  # A drawn line.
# With these a path fits in one datagram.
_PATH_POINTS, _PATH_STEP_M = 24, 15.0


class CotMarkers:
    """Remembers what is on the map, so that it can delete what has gone."""

    def __init__(self, radius_m: float) -> None:
        self._radius_m = radius_m
        self._shown: dict[str, dict[str, Marker]] = {}
        """By the uid of an alarm or a drone, its markers by their own."""
        self._paths: dict[str, deque[Position]] = {}

    def events(self, message: Message) -> list[bytes]:
        """The Cursor-on-Target events that bring the map up to date with a message."""
        kind, event = message["kind"], message.get("event") or {}
        markers, gone = [], []
        if kind in ("status", "sensor_down", "sensor_up"):
            markers.append(_station_marker(message))
        alarming = _drones(message, event.get("drones", []))
        if event:
            alarm = self._alarm_marker(message)
            # The circle around the station only stands in for a position that is not known.
            if any(drone.sighting.latitude_deg is not None for drone in alarming.values()):
                gone += self._remove([alarm.uid])
            else:
                markers += self._show(alarm.uid, [alarm])
        if kind in ("sighting", "alarm", "identified", "alarm_end"):
            drones = _drones(message, [message["drone"]]) if kind == "sighting" else alarming
            for uid, drone in drones.items():
                markers += self._show(uid, self._drone_markers(uid, drone))
        if kind == "alarm_end":
            gone += self._remove([alarm.uid, *alarming])
        elif kind == "status":
            # A drone that has fallen silent stays where it was last seen until its alarm ends.
            kept = {*alarming, *_drones(message, message["drones"]), *(m.uid for m in markers)}
            gone += self._remove([uid for uid in self._shown if uid not in kept])
        return [
            *(marker_xml(message, marker) for marker in markers),
            *(deletion_xml(message, marker) for marker in gone),
        ]

    def _show(self, owner: str, markers: list[Marker]) -> list[Marker]:
        self._shown.setdefault(owner, {}).update({marker.uid: marker for marker in markers})
        return markers

    def _remove(self, owners: list[str]) -> list[Marker]:
        for owner in owners:
            self._paths.pop(owner, None)
        return [marker for owner in owners for marker in self._shown.pop(owner, {}).values()]

    def _alarm_marker(self, message: Message) -> Marker:
        station = message["station"]
        uid = f"drodetect.{station}.{message['event']['id']}"
        remarks = message.get("text") or f"{station}: drone still present"
        callsign = f"Drone near {station}"
        return Marker(uid, ALARM_TYPE, _place(message), callsign, remarks, radius_m=self._radius_m)

    def _drone_markers(self, uid: str, drone: Drone) -> list[Marker]:
        seen, markers = drone.sighting, []
        name = " ".join(filter(None, (seen.model or seen.maker or "Drone", seen.serial)))
        side, remarks = "f" if drone.friendly else "u", drone_text(drone)
        if seen.latitude_deg is not None and seen.longitude_deg is not None:
            position = seen.latitude_deg, seen.longitude_deg
            wing = "F" if seen.aircraft_type in ("aeroplane", "glider") else "H"
            markers.append(
                Marker(
                    *(uid, f"a-{side}-A-M-{wing}-Q", position, name, remarks),
                    is_claim=True,
                    radius_m=seen.accuracy_m,
                    # Only Remote ID says that its altitude is above the ellipsoid, as TAK's is.
                    altitude_m=seen.altitude_m if seen.protocol == "remote-id" else None,
                    course_deg=seen.track_deg,
                    speed_m_s=seen.speed_m_s,
                )
            )
            if len(path := self._path_to(uid, position)) > 1:
                line = f"{uid}.path", PATH_TYPE, position, f"Path of {name}"
                markers.append(Marker(*line, is_claim=True, path=path))
        if seen.operator_latitude_deg is not None and seen.operator_longitude_deg is not None:
            position = seen.operator_latitude_deg, seen.operator_longitude_deg
            what = "Take-off point" if seen.operator_source == "take-off" else "Pilot"
            pilot = f"{uid}.pilot", f"a-{side}-G", position, f"{what} of {name}"
            markers.append(Marker(*pilot, "As the drone gives it", is_claim=True))
        return markers

    def _path_to(self, uid: str, position: Position) -> tuple[Position, ...]:
        path = self._paths.setdefault(uid, deque([position], _PATH_POINTS - 1))
        earlier = tuple(path)
        if distance_m(path[-1], position) >= _PATH_STEP_M:
            path.append(position)
        return earlier if earlier[-1] == position else (*earlier, position)


def _place(message: Message) -> Position:
    return message["latitude_deg"], message["longitude_deg"]


def _drones(message: Message, drones: list[Message]) -> dict[str, Drone]:
    """By uid. That is not made of a serial number, which comes late and which anyone may claim."""
    prefix = f"drodetect.{message['station']}.{message['run']}"
    return {f"{prefix}.drone-{d.track}": d for d in msgspec.convert(drones, list[Drone])}


def _station_marker(message: Message) -> Marker:
    station = message["station"]
    is_down = message["kind"] == "sensor_down" or message["state"] in ("deaf", "partly_deaf")
    callsign = f"{station} (sensor down)" if is_down else station
    # A replay must not take over the real station's marker.
    uid = f"drodetect.{station}{'.replay' * message['replay']}"
    remarks = message.get("text") or _status_text(message)
    return Marker(uid, STATION_TYPE, _place(message), callsign, remarks)


def _status_text(status: Message) -> str:
    sensors = (f"{device_name(name)} {s['state']}" for name, s in status["sensors"].items())
    return ", ".join([status["state"].replace("_", " "), *sensors])
