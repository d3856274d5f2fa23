"""The site model beside a log: the station's acoustic model, less the sounds quietened there."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from ..errors import InputError
from .model import Model, load_model

TRAINING_KEY = "quietened"
_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class QuietenedSound:
    event_id: str
    utc: float
    """When it was quietened."""
    summary: str
    """What that did and cost, in words."""
    centres: list[list[float]]
    heights: list[float]
    radius_squared: float


@dataclass(frozen=True)
class Quietened:
    """What a site model says of itself, so that any one sound can be taken out again."""

    base_path: str
    base_digest: str
    sounds: list[QuietenedSound]


def site_model_path(log: Path) -> Path:
    return log.with_suffix(".site.onnx")


def digest_of(identity: str) -> str:
    """The part of a model's identity that does not change with its file's name."""
    return identity.rpartition("@")[2]


def read_quietened(path: Path) -> Quietened | None:
    """None where nothing is quietened."""
    return _quietened(load_model(path, sensor="audio")) if path.exists() else None


class SiteModelFollower:
    """Gives the site model while there is one that was made from `base`, and otherwise `base`."""

    def __init__(self, base: Model, path: Path) -> None:
        self._base = self._current = base
        self._path = path
        self._version: tuple[int, int] | None = None

    def current(self) -> Model:
        version = None
        with suppress(OSError):
            status = self._path.stat()
            version = status.st_ino, status.st_mtime_ns
        if version != self._version:
            self._version, self._current = version, self._read() if version else self._base
        return self._current

    def _read(self) -> Model:
        try:
            site = load_model(self._path, sensor="audio")
            if _quietened(site).base_digest != digest_of(self._base.identity):
                raise InputError(f"{self._path}: was made from another model")
        except (InputError, OSError) as error:
            _logger.warning("drodetect: %s, so no sound is quietened", error)
            return self._base
        return site


def _quietened(site: Model) -> Quietened:
    try:
        return msgspec.convert(site.info.training.get(TRAINING_KEY), Quietened)
    except msgspec.ValidationError as error:
        raise InputError(f"{site.path}: not a model that `drodetect quieten` wrote") from error
