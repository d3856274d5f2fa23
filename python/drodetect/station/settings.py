"""A station's settings: one TOML file, in which every key is optional and none may be misspelt."""

import socket
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import fields
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any, Self, get_args

import pydantic
from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator

from ..alerts.address import Address, TlsFiles, broker_address, cot_address, webhook_address
from ..alerts.command import DEFAULT_TIMEOUT_S, AlertKind
from ..alerts.cot import DEFAULT_RADIUS_M
from ..alerts.webhook import Body
from ..assets import SHIPPED_MODELS
from ..audio.arrays import ARRAYS
from ..errors import InputError
from ..files import require_content
from ..formats import Format
from ..place import Place
from ..sensors import SENSORS
from ..store.run import check_station_name
from ..units import hertz
from ..web.page_address import DEFAULT_HOST, DEFAULT_PORT, PageAddress

FORMAT = Format("settings", 1, version_key="version")
NONE = "none"
_KEYWORDS = ("", NONE, *ARRAYS, *SHIPPED_MODELS)
"""These are not the names of files."""


def _beside_file(name: str, info: pydantic.ValidationInfo) -> str:
    """A relative path is taken from the settings file, so that it means the same to a service."""
    if name in _KEYWORDS:
        return name
    return str((info.context or {}).get("folder", Path()) / Path(name).expanduser())


def _name_or_path(name: str, info: pydantic.ValidationInfo) -> str:
    """Without a slash it is a name: an interface, or a program on the PATH."""
    return _beside_file(name, info) if "/" in name else name


def _check(action: Callable[[], object]) -> None:
    """Pydantic adds the key's name to a ValueError."""
    try:
        action()
    except InputError as error:
        raise ValueError(str(error)) from None


def _url(parse: Callable[[str], Address]) -> AfterValidator:
    def check(url: SecretStr) -> SecretStr:
        _check(lambda: parse(url.get_secret_value()))
        return url

    return AfterValidator(check)


FileName = Annotated[str, AfterValidator(_beside_file)]
NameOrPath = Annotated[str, AfterValidator(_name_or_path)]
Positive = Annotated[float, Field(gt=0)]
Hertz = Annotated[Positive, BeforeValidator(lambda v: hertz(v) if isinstance(v, str) else v)]
_ONE_OR_MORE = BeforeValidator(lambda v: [v] if isinstance(v, dict) else v)


class Section(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def arguments(self) -> dict[str, Any]:
        """The values by key, with secrets in the clear."""
        return {
            key: value.get_secret_value() if isinstance(value, SecretStr) else value
            for key, value in self
        }


class StationSettings(Section):
    name: str = Field(default_factory=socket.gethostname)
    latitude_deg: float | None = None
    longitude_deg: float | None = None
    heading_deg: float | None = None

    @model_validator(mode="after")
    def _valid(self) -> Self:
        _check(lambda: (check_station_name(self.name), self.place))
        return self

    @property
    def place(self) -> Place:
        return Place(self.latitude_deg, self.longitude_deg, self.heading_deg)


class PageSettings(Section):
    host: str = DEFAULT_HOST
    port: int = DEFAULT_PORT
    token: SecretStr | None = None
    names: tuple[str, ...] = ()
    map: FileName = ""
    map_bounds_deg: tuple[float, ...] = ()

    @model_validator(mode="after")
    def _valid(self) -> Self:
        token = self.token.get_secret_value() if self.token else None
        _check(lambda: PageAddress(self.host, self.port, token, self.names))
        return self


class _Receiver(Section):
    ca_file: FileName = ""
    cert_file: FileName = ""
    key_file: FileName = ""
    key_password: SecretStr | None = None
    server_name: str = ""

    def arguments(self) -> dict[str, Any]:
        arguments = super().arguments()
        tls = {field.name: arguments.pop(field.name) or None for field in fields(TlsFiles)}
        return arguments | {"tls": TlsFiles(**tls)}


class MqttSettings(_Receiver):
    url: Annotated[SecretStr, _url(broker_address)]
    username: str | None = None
    password: SecretStr | None = None
    home_assistant: bool = True
    share_sound: bool = False


class CotSettings(_Receiver):
    url: Annotated[SecretStr, _url(cot_address)]
    radius_m: float = Field(DEFAULT_RADIUS_M, gt=0, le=100_000)


class WebhookSettings(_Receiver):
    url: Annotated[SecretStr, _url(webhook_address)]
    body: Body = "auto"
    token: SecretStr | None = None


class CommandSettings(Section):
    program: NameOrPath
    args: tuple[SecretStr, ...] = ()
    on: tuple[AlertKind, ...] = ("alarm",)
    timeout_s: Positive = DEFAULT_TIMEOUT_S

    def arguments(self) -> dict[str, Any]:
        command = [self.program, *(argument.get_secret_value() for argument in self.args)]
        return {"command": command, "on": self.on, "timeout_s": self.timeout_s}


class FusionSettings(Section):
    rule: FileName = ""


class IdentitySettings(Section):
    friendly: tuple[str, ...] = ()
    max_distance_m: Positive | None = None
    pilots: bool = True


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


class Settings(Section):
    """An absent section means nothing is served or sent. `load_settings` adds the sensors' own."""

    version: int = FORMAT.version
    station: StationSettings = Field(default_factory=StationSettings)
    fusion: FusionSettings = FusionSettings()
    identity: IdentitySettings = IdentitySettings()
    log: LogSettings = LogSettings()
    evidence: EvidenceSettings = EvidenceSettings()
    page: PageSettings | None = None
    mqtt: MqttSettings | None = None
    cot: CotSettings | None = None
    webhook: Annotated[tuple[WebhookSettings, ...], _ONE_OR_MORE] = ()
    command: Annotated[tuple[CommandSettings, ...], _ONE_OR_MORE] = ()

    @model_validator(mode="after")
    def _has_position(self) -> Self:
        for name, needs in (("[cot]", self.cot), ("max_distance_m", self.identity.max_distance_m)):
            if needs and self.station.latitude_deg is None:
                raise ValueError(f"{name} needs latitude_deg and longitude_deg under [station]")
        return self

    def of(self, sensor: str) -> Any:
        return getattr(self, SENSORS[sensor].device)


def sensor_module(sensor: str) -> ModuleType:
    return import_module(SENSORS[sensor].module, __package__.rpartition(".")[0])


def load_settings(path: Path | None, overrides: Mapping[str, Any] | None = None) -> Settings:
    """`overrides` maps "section.key" to a value from the command line, or to None."""
    kinds = {row.device: sensor_module(sensor).Settings for sensor, row in SENSORS.items()}
    sections: dict[str, Any] = {name: (kind, kind()) for name, kind in kinds.items()}
    model = pydantic.create_model("Settings", __base__=Settings, **sections)
    given, folder = (_read(path), path.absolute().parent) if path else ({}, Path())
    given = _validated(model, given, folder, str(path)).model_dump(exclude_unset=True)
    for name, value in (overrides or {}).items():
        if value is not None:
            section, key = name.split(".")
            given.setdefault(section, {})[key] = value
    return _validated(model, given, Path.cwd(), "the command line")


def _read(path: Path) -> dict[str, Any]:
    if path.exists() and path.stat().st_size == 0:
        return {}
    require_content(path, FORMAT.most_mb)
    try:
        given = tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from error
    FORMAT.check(given.get("version", 1), path)
    return given


def _validated(model: type[Settings], given: dict[str, Any], folder: Path, origin: str) -> Settings:
    try:
        return model.model_validate(given, context={"folder": folder})
    except pydantic.ValidationError as error:
        # The values are left out: one may be a password.
        problems = (_describe(model, e["type"], e["loc"], e["msg"]) for e in error.errors())
        raise InputError(f"{origin}: {'; '.join(problems)}") from None


def _describe(
    model: type[Settings], kind: str, location: tuple[int | str, ...], message: str
) -> str:
    name = ".".join(map(str, location))
    if kind == "model_type":
        return f"{name}: must be a section, [{name}]"
    if kind != "extra_forbidden":
        return f"{name}: {message.removeprefix('Value error, ')}".removeprefix(": ")
    near = get_close_matches(name.lower(), _known_names(model), n=1, cutoff=0.7)
    return f"unknown setting {name!r}" + (f" (did you mean {near[0]}?)" if near else "")


def _known_names(model: type[Settings]) -> list[str]:
    names = list(model.model_fields)
    for section, field in model.model_fields.items():
        for kind in (field.annotation, *get_args(field.annotation)):
            names += [f"{section}.{key}" for key in getattr(kind, "model_fields", ())]
    return names
