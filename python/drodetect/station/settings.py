"""A station's settings: one TOML file, in which every key is optional and none may be misspelt."""

import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
)

from ..devices.radio import DEFAULT_DEVICE
from ..errors import InputError
from ..files import require_content
from .output_settings import OutputSettings

FORMAT_VERSION = 1
NONE = "none"
_MOST_BYTES = 1_000_000


def _beside_file(name: str, info: ValidationInfo) -> str:
    """A relative path is taken from the settings file, so that it means the same to a service."""
    if name in ("", NONE, "respeaker"):
        return name
    return str((info.context or {}).get("folder", Path()) / Path(name).expanduser())


FileName = Annotated[str, AfterValidator(_beside_file)]
Positive = Annotated[float, Field(gt=0)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class MicrophoneSettings(Section):
    name: str = ""
    sample_rate_hz: Positive | None = None
    channels: Annotated[int, Field(gt=0)] | None = None
    channel: Annotated[int, Field(ge=0)] | None = None
    array: FileName = ""
    model: FileName = ""


class RadioSettings(Section):
    device: str = DEFAULT_DEVICE
    plan: Annotated[str, BeforeValidator(str)] = "default"  # 2.4 and 2450 need no quotes.
    sample_rate_hz: Positive | None = None
    bandwidth_hz: Positive | None = None
    amp: bool = False
    lna_gain_db: float = 16
    vga_gain_db: float = 16
    model: FileName = ""
    site: FileName = ""


class FusionSettings(Section):
    rule: FileName = ""


class LogSettings(Section):
    path: FileName = ""
    max_age_days: Positive = 90
    max_mb: Annotated[float, Field(ge=1)] = 2000


class EvidenceSettings(Section):
    enabled: bool = True
    audio: bool = True
    folder: FileName = ""
    max_age_days: Positive = 30
    max_mb: Annotated[float, Field(ge=20)] = 2000


class Settings(OutputSettings):
    version: int = FORMAT_VERSION
    microphone: MicrophoneSettings = MicrophoneSettings()
    radio: RadioSettings = RadioSettings()
    fusion: FusionSettings = FusionSettings()
    log: LogSettings = LogSettings()
    evidence: EvidenceSettings = EvidenceSettings()


def load_settings(path: Path | None, overrides: Mapping[str, Any] | None = None) -> Settings:
    """`overrides` maps "section.key" to a value from the command line, or to None."""
    fields = _read(path) if path else {}
    folder = path.absolute().parent if path else Path()
    settings = _validated(fields, folder, str(path))
    for name, value in (overrides or {}).items():
        if value is not None:
            section, key = name.split(".")
            fields[section] = {**fields.get(section, {}), key: value}
            settings = _validated(fields, folder, "the command line")
    return settings


def _read(path: Path) -> dict[str, Any]:
    if path.exists() and path.stat().st_size == 0:
        return {}
    if require_content(path) > _MOST_BYTES:
        raise InputError(f"{path}: larger than a settings file may be (1 MB)")
    try:
        fields = tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from error
    if isinstance(version := fields.get("version"), int) and version > FORMAT_VERSION:
        raise InputError(f"{path}: settings format {version} needs a newer drodetect")
    return fields


def _validated(fields: dict[str, Any], folder: Path, origin: str) -> Settings:
    try:
        return Settings.model_validate(fields, context={"folder": folder})
    except ValidationError as error:
        # The values are left out: one may be a password.
        problems = (
            _describe(entry["type"], entry["loc"], entry["msg"]) for entry in error.errors()
        )
        raise InputError(f"{origin}: {'; '.join(problems)}") from None


def _describe(kind: str, location: tuple[int | str, ...], message: str) -> str:
    name = ".".join(map(str, location))
    if kind == "model_type":
        return f"{name}: must be a section, [{name}]"
    if kind != "extra_forbidden":
        return f"{name}: {message.removeprefix('Value error, ')}".removeprefix(": ")
    near = get_close_matches(name.lower(), _known_names(), n=1, cutoff=0.7)
    return f"unknown setting {name!r}" + (f" (did you mean {near[0]}?)" if near else "")


def _known_names() -> list[str]:
    names = list(Settings.model_fields)
    for section, field in Settings.model_fields.items():
        for kind in (field.annotation, *get_args(field.annotation)):
            names += [f"{section}.{key}" for key in getattr(kind, "model_fields", ())]
    return names
