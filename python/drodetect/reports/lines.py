"""Records as lines of text, for people and for programs."""

import json

from ..records import Drone, Event, Health, Record, Sighting, Status, Window, to_json
from ..sensors import device_name

WINDOW_HEADING = f"{'from':>11} {'to':>11}  {'sensor':<6} {'score':>7} {'probability':>12}"
_BAR_CELLS = 10
_SIGHTING_EVERY_S = 10.0


def printable(text: object) -> str:
    """Text with line breaks, terminal controls and undecodable bytes escaped."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


class SightingThinner:
    """A drone is heard several times a second, and a person wants a line now and then."""

    def __init__(self) -> None:
        self._shown: dict[int | None, tuple[float, object]] = {}

    def passes(self, record: Record) -> bool:
        if not isinstance(record, Sighting):
            return True
        self._shown = {k: v for k, v in self._shown.items() if record.time_s < v[0]}
        news = (record.serial is None, record.latitude_deg is None, record.airborne)
        if record.track in self._shown and self._shown[record.track][1] == news:
            return False
        self._shown[record.track] = record.time_s + _SIGHTING_EVERY_S, news
        return True


def json_line(record: Record, recording: str) -> str:
    fields = to_json(record)
    return json.dumps({"type": fields["type"], "recording": recording, **fields})


def clock(time_s: float) -> str:
    """Seconds as [h:]m:ss.ss."""
    minutes, centiseconds = divmod(round(max(0.0, time_s) * 100), 6000)
    hours, minutes = divmod(minutes, 60)
    prefix = f"{hours}:{minutes:02}" if hours else f"{minutes}"
    return f"{prefix}:{centiseconds / 100:05.2f}"


def probability_bar(probability: float) -> str:
    return ("#" * round(probability * _BAR_CELLS)).ljust(_BAR_CELLS, ".")


def text_line(record: Record) -> str:
    if isinstance(record, Health):
        return printable(f"{record.sensor} is {record.state}: {record.detail}".removesuffix(": "))
    if isinstance(record, Status):
        return record.state.replace("_", " ")
    if isinstance(record, Sighting):
        return printable(f"SEEN at {clock(record.time_s)}: {sighting_text(record)}{_pilot(record)}")
    return printable(_window_row(record) if isinstance(record, Window) else _event_line(record))


def sighting_text(seen: Sighting) -> str:
    """Who and where, as far as it is known."""
    kind = seen.model or f"{'encrypted ' * seen.encrypted}{seen.maker or 'unknown'} drone"
    text = " ".join(filter(None, (kind, seen.serial or seen.registration or seen.sender)))
    if seen.latitude_deg is not None and seen.longitude_deg is not None:
        text += f" at {seen.latitude_deg:.5f}, {seen.longitude_deg:.5f}"
    if seen.airborne is False:
        return f"{text}, on the ground"
    return text if seen.height_m is None else f"{text}, {seen.height_m:.0f} m up"


def _pilot(seen: Sighting) -> str:
    if seen.operator_latitude_deg is None or seen.operator_longitude_deg is None:
        return ""
    return f"; pilot at {seen.operator_latitude_deg:.5f}, {seen.operator_longitude_deg:.5f}"


def drone_text(drone: Drone) -> str:
    witnesses = " and ".join(map(device_name, drone.borne_out_by))
    notes = ["friendly"] * drone.friendly + ["distant"] * drone.distant
    notes.append(f"borne out by {witnesses}" if witnesses else "its own claim")
    return f"{sighting_text(drone.sighting)} ({', '.join(notes)})"


def _window_row(window: Window) -> str:
    bar = probability_bar(window.probability)
    notes = ["drone"] * window.detected + _notes(window)
    return (
        f"{clock(window.start_s):>11} {clock(window.end_s):>11}  {window.sensor:<6} "
        f"{window.score:7.1f} {window.probability:12.3f}  {bar}  {', '.join(notes)}"
    ).rstrip()


def _event_line(event: Event) -> str:
    notes = ", ".join([" + ".join(event.sensors), *_notes(event)])
    if event.end_s is None:
        return f"ALARM {event.number} at {clock(event.alarm_s)} ({notes})"
    return (
        f"EVENT {event.number}: {clock(event.start_s)} to {clock(event.end_s)}, alarm at "
        f"{clock(event.alarm_s)}, peak probability {event.peak_probability:.3f} ({notes})"
    )


def _notes(record: Window | Event) -> list[str]:
    if isinstance(record, Window):
        notes = sorted({link.family for link in record.links or ()})
    else:
        notes = [*record.link_families, *map(drone_text, record.drones)]
    if isinstance(record, Event) or record.detected:
        if record.airframe:
            notes.append(record.airframe)
        if record.azimuth_deg is not None:
            notes.append(f"azimuth {record.azimuth_deg:.0f} deg")
    return notes
