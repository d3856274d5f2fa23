"""The sections of a station's settings that say who it is and whom it tells.

Validate with `context={"folder": ...}` to find certificates relative to the settings file.
"""

import socket
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationInfo,
    model_validator,
)

from ..alerts.address import Address, TlsFiles, broker_address, cot_address, webhook_address
from ..alerts.cot import DEFAULT_RADIUS_M
from ..errors import InputError
from ..store.run import Place, Run, check_station_name
from ..web.page_address import DEFAULT_HOST, DEFAULT_PORT, PageAddress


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


def _beside_settings(path: Path, info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", "")) / path.expanduser()


def _one_or_more(value: Any) -> Any:
    return [value] if isinstance(value, dict) else value


def reveal(secret: SecretStr | None) -> str | None:
    return None if secret is None else secret.get_secret_value()


_File = Annotated[Path, AfterValidator(_beside_settings)]


class _Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True
    )


class StationSection(_Section):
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

    def new_run(self) -> Run:
        """A live run of this station."""
        return Run(station=self.name, place=self.place)


class PageSection(_Section):
    host: str = DEFAULT_HOST
    port: int = DEFAULT_PORT
    token: SecretStr | None = None
    names: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _valid(self) -> Self:
        _check(lambda: PageAddress(self.host, self.port, reveal(self.token), self.names))
        return self


class _Receiver(_Section):
    ca_file: _File | None = None
    cert_file: _File | None = None
    key_file: _File | None = None

    @property
    def tls(self) -> TlsFiles:
        return TlsFiles(self.ca_file, self.cert_file, self.key_file)


class MqttSection(_Receiver):
    url: Annotated[SecretStr, _url(broker_address)]
    username: str | None = None
    password: SecretStr | None = None
    home_assistant: bool = True


class CotSection(_Receiver):
    url: Annotated[SecretStr, _url(cot_address)]
    radius_m: float = Field(DEFAULT_RADIUS_M, gt=0, le=100_000)


class WebhookSection(_Receiver):
    url: Annotated[SecretStr, _url(webhook_address)]
    body: Literal["json", "text"] = "json"
    token: SecretStr | None = None


class OutputSettings(_Section):
    """A base of the whole settings model. An absent section means nothing is served or sent."""

    station: StationSection = Field(default_factory=StationSection)
    page: PageSection | None = None
    mqtt: MqttSection | None = None
    cot: CotSection | None = None
    webhook: Annotated[tuple[WebhookSection, ...], BeforeValidator(_one_or_more)] = ()

    @model_validator(mode="after")
    def _cot_has_position(self) -> Self:
        if self.cot and self.station.latitude_deg is None:
            raise ValueError("[cot] needs latitude_deg and longitude_deg under [station]")
        return self
