"""Records as lines of text, for people and for programs."""

import json

from ..records import Event, Health, Record, Sighting, Status, Window, to_json

WINDOW_HEADING = f"{'from':>11} {'to':>11}  {'sensor':<6} {'score':>7} {'probability':>12}"
_BAR_CELLS = 10


def printable(text: object) -> str:
    """Text with line breaks, terminal controls and undecodable bytes escaped."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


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
        return printable(f"{record.serial or record.sender} ({record.protocol})")
    return printable(_window_row(record) if isinstance(record, Window) else _event_line(record))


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
        notes = list(record.link_families)
    if isinstance(record, Event) or record.detected:
        if record.airframe:
            notes.append(record.airframe)
        if record.azimuth_deg is not None:
            notes.append(f"azimuth {record.azimuth_deg:.0f} deg")
    return notes
