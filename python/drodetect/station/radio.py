"""A station's radio, from its settings."""

from dataclasses import replace
from typing import Annotated

from pydantic import BeforeValidator

from ..blocks.hackrf_source import hackrf_source
from ..devices.radio import DEFAULT_DEVICE
from ..rf.scanning import band_plan
from .flowgraph import Input
from .settings import NONE, FileName, Hertz, Section


class Settings(Section):
    device: str = DEFAULT_DEVICE
    plan: Annotated[str, BeforeValidator(str)] = "default"  # 2.4 and 2450 need no quotes.
    sample_rate_hz: Hertz | None = None
    bandwidth_hz: Hertz | None = None
    amp: bool = False
    lna_gain_db: float = 16
    vga_gain_db: float = 16
    model: FileName = ""
    site: FileName = ""


def find(settings: Settings) -> Input | None:
    if settings.device == NONE:
        return None
    source = hackrf_source(
        sample_rate=settings.sample_rate_hz or 0,
        bandwidth_hz=settings.bandwidth_hz or 0,
        **settings.model_dump(include={"device", "plan", "amp", "lna_gain_db", "vga_gain_db"}),
    )
    radio = source.reader.device
    tunings_hz = [step.center_hz for step in band_plan(settings.plan, radio.sample_rate_hz).steps]
    given = Input.of_iq(source, radio.sample_rate_hz, tunings_hz, settings.model, settings.site)
    return replace(given, about=radio.request)
