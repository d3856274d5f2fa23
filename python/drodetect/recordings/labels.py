"""What people call the two classes, and the time spans that they give them."""

import math
import re
from pathlib import Path

from ..errors import InputError
from ..files import require_content
from .audio_file import AUDIO_SUFFIXES
from .folder import NOTES_FILE, Label, read_notes

_CLASSES = {
    "drone": "drone yes_drone uav uas multirotor multicopter quadcopter quadrotor positive",
    "other": "other unknown background noise negative no_drone not_drone non_drone nodrone "
    "nondrone drone_free no_uav non_uav none",
}
_DRONE_FREE_KINDS = """
    aeroplane aircraft airplane helicopter jet plane bus car engine motor motorbike motorcycle
    road street tractor traffic train truck vehicle boat air_conditioner chainsaw construction
    drill fan generator hair_dryer lawn_mower lawnmower leaf_blower machinery mower siren
    vacuum_cleaner washing_machine animal bee bird cicada cricket dog frog insect mosquito
    crowd human music people speech voice ambience ambient city environment nature quiet rain
    silence storm thunder thunderstorm urban water weather wind
    ble bluetooth lte microwave wifi wi_fi zigbee
"""
_CLASS_OF_NAME = {name: label for label, names in _CLASSES.items() for name in names.split()}
_TIME = r"(\d+(?:[.,]\d*)?(?:[eE][-+]?\d+)?)"
_AUDACITY_LINE = re.compile(rf"{_TIME} *\t *{_TIME} *(?:\t(.*))?")
_TWO_TIMES = re.compile(rf"(?m)^\W*{_TIME}(\W*\t\W*{_TIME}|[ ;,]+\d+[.,]\d{{3}})")
_MOST_LABEL_MB = 20


def class_of(name: str) -> tuple[str, str]:
    """The label and kind that a name such as "Drones", "UAV 2" or "helicopter" gives, or blanks."""
    word = re.sub(r"[\s_-]+", "_", name.lower()).strip("_0123456789")
    for singular in (word, word.removesuffix("s")):
        if singular in _CLASS_OF_NAME:
            return _CLASS_OF_NAME[singular], ""
        if singular in _DRONE_FREE_KINDS.split():
            return "other", singular
    return "", ""


def own_drone_spans(recording: Path) -> tuple[Label, ...] | None:
    """From a recording folder's notes, or an Audacity label file beside a sound file.

    All other time is drone-free. None if nobody labelled the recording.
    """
    if (recording / NOTES_FILE).is_file():
        if (spans := read_notes(recording).labels) is None:
            return None
        return tuple(
            Label(span.start_s, span.end_s)
            for span in spans
            if _is_drone(span.label, f"{recording / NOTES_FILE}")
        )
    beside = label_file_of(recording)
    return audacity_drone_spans(beside) if beside else None


def label_file_of(path: Path) -> Path | None:
    """The Audacity label file that has a sound file's name, if there is one."""
    if path.suffix.lower() not in AUDIO_SUFFIXES:
        return None
    names = map(path.with_suffix, (".txt", ".TXT", f"{path.suffix}.txt"))
    return next(filter(_begins_with_a_time, names), None)


def audacity_drone_spans(path: Path) -> tuple[Label, ...]:
    """Of a file from File > Export > Labels: start, end and text, with tabs between."""
    require_content(path, _MOST_LABEL_MB)
    try:
        lines = path.read_text("utf-8-sig").replace('"', "").splitlines()
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text") from error
    spans = []
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line or line.startswith("\\"):  # A backslash begins the last label's frequencies.
            continue
        where = f"{path}, line {number}"
        if not (found := _AUDACITY_LINE.fullmatch(line)):
            raise InputError(f"{where}: expected a start, an end and a label, with tabs between")
        start_s, end_s = (float(text.replace(",", ".")) for text in found.groups()[:2])
        name = (found[3] or "").strip()
        if start_s == end_s and class_of(name)[0] != "drone":
            continue  # A note at one moment.
        if not start_s < end_s < math.inf:
            raise InputError(f"{where}: a label must end after it starts; select a region")
        if _is_drone(name, where):
            spans.append(Label(start_s, end_s))
    return tuple(spans)


def _is_drone(name: str, where: str) -> bool:
    if not (label := class_of(name)[0]):
        raise InputError(f"{where}: a span's label should be drone or other, not {name!r}")
    return label == "drone"


def _begins_with_a_time(path: Path) -> bool:
    """Tells a label file from notes that happen to share the recording's name."""
    if not path.is_file():
        return False
    with path.open(encoding="ascii", errors="ignore") as file:
        return bool(_TWO_TIMES.search(file.read(4096).replace("\0", "")))
