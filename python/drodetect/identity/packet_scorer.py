"""The packet sensor's records: sightings, and windows that show that it is listening."""

import math
from collections.abc import Iterable, Iterator

from ..records import Health, Origin, Record, Sighting, Window
from .link_layers import LinkLayers
from .pcap import Packet
from .senders import Senders

SENSOR = "packets"
WINDOW_S = 1.0
_CLEAR_SCORE = -6.0
"""Its evidence is its sightings, so its windows never detect."""
_LONGEST_SILENCE_S = 60.0
"""A capture with a longer one is taken to have been paused."""


class PacketScorer:
    def __init__(self, origin: Origin) -> None:
        self._origin = origin
        self._layers, self._senders = LinkLayers(), Senders(SENSOR)
        self._start_s: float | None = None

    def forget_link_layers(self) -> None:
        """Another sniffer may follow, with other habits."""
        self._layers = LinkLayers()

    def push(self, packet: Packet) -> list[Sighting]:
        frames = self._layers.frames(packet)
        return [one for frame in frames for one in self._senders.read(frame, self._origin)]

    def score(self, packets: Iterable[Packet], end_s: float) -> Iterator[Record]:
        """Every record of a whole capture."""
        for packet in packets:
            sightings = self.push(packet)
            if sightings or self._start_s is None or packet.time_s >= self._start_s + WINDOW_S:
                yield from (*self.pass_time(packet.time_s), *sightings)
        yield from (*self.pass_time(end_s), *self.pause(end_s))

    def pass_time(self, now_s: float) -> list[Window | Health]:
        """The windows that have ended by now."""
        records: list[Window | Health] = []
        if self._start_s is not None and now_s - self._start_s > _LONGEST_SILENCE_S:
            records += self.pause(self._start_s + WINDOW_S)
        if self._start_s is None:
            self._start_s = now_s
        while (end_s := (math.floor(self._start_s / WINDOW_S) + 1) * WINDOW_S) <= now_s:
            records.append(self._window(self._start_s, end_s))
            self._start_s = end_s
        return records + self._senders.health_changes(now_s)

    def pause(self, end_s: float) -> list[Window]:
        """End the open window. The next starts when time passes again."""
        start_s, self._start_s = self._start_s, None
        return [self._window(start_s, end_s)] if start_s is not None and end_s > start_s else []

    def _window(self, start_s: float, end_s: float) -> Window:
        return Window(SENSOR, start_s, end_s, _CLEAR_SCORE, 0.0, "remote-id", origin=self._origin)
