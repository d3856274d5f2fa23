"""A station's packet sensor, from its settings."""

from ..blocks.packet_sources import packet_source
from .flowgraph import Input
from .settings import NONE, NameOrPath, Section


class Settings(Section):
    device: NameOrPath = NONE


def find(settings: Settings) -> Input | None:
    if settings.device == NONE:
        return None
    return Input(packet_source(settings.device), None, about=settings.model_dump)
