"""A site's permanent emitters, such as an analog camera, which raise no alarm there."""

import hashlib
import json
import math
from dataclasses import asdict, astuple, dataclass
from pathlib import Path

from ..errors import InputError
from ..files import replace_file
from .link import DRONEID, FAMILIES, Link

FORMAT = "drodetect-rf-site"
FORMAT_VERSION = 1
MAX_SITE_BYTES = 1_000_000


@dataclass(frozen=True)
class Emitter:
    """`frequency_hz` is an offset from the tuning if the recording did not name its tuning."""

    family: str
    frequency_hz: float
    strength_dbfs: float


@dataclass(frozen=True)
class Site:
    emitters: tuple[Emitter, ...] = ()

    def owns(self, link: Link) -> bool:
        """DroneID comes from nothing but a drone, so no site owns it."""
        return link.family != DRONEID and any(
            link.echoes(*astuple(emitter)) for emitter in self.emitters
        )

    @property
    def identity(self) -> str:
        return f"site@{hashlib.sha256(repr(self.emitters).encode()).hexdigest()[:12]}"

    def save(self, path: str | Path) -> None:
        """An existing file is replaced atomically."""
        path = Path(path)
        text = json.dumps({"format": FORMAT, "version": FORMAT_VERSION, **asdict(self)}, indent=2)
        try:
            replace_file(path, (text + "\n").encode())
        except OSError as error:
            raise InputError(f"{path}: cannot be written ({error.strerror})") from error


def load_site(path: str | Path) -> Site:
    """Read what `Site.save` wrote, or a copy edited by hand."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path}: no such site file")
    try:
        if path.stat().st_size > MAX_SITE_BYTES:
            raise ValueError("larger than 1 MB")
        fields = json.loads(path.read_bytes())
        if fields["format"] != FORMAT:
            raise ValueError("another format")
        if fields["version"] > FORMAT_VERSION:
            raise InputError(f"{path}: site format {fields['version']} needs a newer drodetect")
        emitters = [
            Emitter(row["family"], float(row["frequency_hz"]), float(row["strength_dbfs"]))
            for row in fields["emitters"]
        ]
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error
    except KeyError as error:
        raise InputError(f"{path}: not a site file from `adapt` (no {error})") from error
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{path}: not a site file from `adapt` ({error})") from error
    for emitter in emitters:
        if emitter.family not in FAMILIES:
            raise InputError(
                f"{path}: family {emitter.family!r} is not one of {', '.join(FAMILIES)}"
            )
        if not math.isfinite(emitter.frequency_hz + emitter.strength_dbfs):
            raise InputError(f"{path}: frequency_hz and strength_dbfs must be numbers")
    return Site(tuple(emitters))
