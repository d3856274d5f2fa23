"""What a recording's name and folders say of it, in users' layouts and in public data sets'."""

import re
from pathlib import Path
from typing import NamedTuple

from .labels import class_of

_AL_EMADI_AIRFRAMES = {"bebop_1": "bebop", "membo_1": "mambo"}
# Al-Emadi's files are 1 s pieces of longer clips. The first group of each pattern names the clip.
_AL_EMADI_PIECES = (
    r"(.+)-(?:bebop|membo)_\d{3}_",
    r"(extra_membo_D2)_\d+",
    r"\d-(\d+)-[A-Z]-\d+",
    r"(doing_the_dishes|exercise_bike|pink_noise|running_tap|silence|white_noise)_?\d+",
)
_SVANSTROM = re.compile(r"(DRONE|HELICOPTER|BACKGROUND)_\d+\.\w+")
# The airframe, two digits for the interference and two for the flight mode, then a serial number.
_DRONEDETECT = re.compile(r"(?P<group>(?P<kind>[A-Z][A-Z\d]{2})_[01]{4})_\d+\.dat")
_RFUAV = re.compile(r"(?P<pack>pack\d+)_[\d.]+-[\d.]+s\.iq")


class Naming(NamedTuple):
    """The fields of the same names in an Item. The label is empty if the names do not give it."""

    label: str
    group: str
    recording: str
    kind: str


def read_names(root: Path, path: Path) -> Naming:
    """By a public data set's file names, or else the folders from `root` on, or else the name."""
    below = path.relative_to(root)
    name = below.as_posix() if below.parts else root.name
    folders = [root, *(root / up for up in below.parents[-2::-1])]
    label, kind = _class_of_folders(folders)
    if _SVANSTROM.fullmatch(path.name) or not (label or path.is_dir()):
        label, kind = class_of(path.stem)
    if found := _DRONEDETECT.fullmatch(path.name):
        return Naming("drone", found["group"], name, found["kind"])
    if (found := _RFUAV.fullmatch(path.name)) and label != "other":
        model = next(up for up in path.absolute().parents if not up.name.startswith("VTSBW="))
        pack = below.with_name(found["pack"]).as_posix()
        return Naming("drone", pack, pack, model.name)
    if clip := next(filter(None, (re.fullmatch(p, path.stem) for p in _AL_EMADI_PIECES)), None):
        name = clip[1]
    return Naming(label, name, name, kind)


def _class_of_folders(folders: list[Path]) -> tuple[str, str]:
    """The innermost folder that names a class gives the label, and the next one the kind."""
    label = kind = ""
    for index, folder in enumerate(folders):
        named, own_kind = class_of(folder.name)
        if folder.name in _AL_EMADI_AIRFRAMES:
            label, kind = "drone", _AL_EMADI_AIRFRAMES[folder.name]
        elif named and not own_kind:
            label, kind = named, "".join(inner.name for inner in folders[index + 1 : index + 2])
        # drone/wind/ holds drones in wind, but drones/helicopter/ beside drones/drone/ holds none.
        elif named and (label != "drone" or _has_drone_folder(folder.parent)):
            label, kind = named, own_kind
    return label, kind


def _has_drone_folder(parent: Path) -> bool:
    return any(class_of(entry.name)[0] == "drone" for entry in parent.iterdir() if entry.is_dir())
