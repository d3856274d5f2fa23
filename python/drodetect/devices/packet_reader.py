"""Keeps a source of packets open: reads it, judges its health, and reopens it."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from .. import live_clock
from ..identity.packet_scorer import SENSOR, PacketScorer
from ..records import Record
from .packet_inputs import read_batches
from .reader import Reader, Readings

QUIET_S = 30.0
_START_S = 2.0
_RETRY_S = 0.5


class PacketReader(Reader):
    """Gives `publish` sightings, windows and health."""

    def __init__(self, source: str, publish: Callable[[Iterable[Record]], None]) -> None:
        super().__init__(SENSOR, lambda health: publish([health]))
        self._source, self._publish = source, publish
        self._scorer = PacketScorer("live")
        self._readings = Readings(description=f"packets from {source}")

    def wait(self, timeout_s: float) -> None:
        """Returns early once it is told to stop."""
        self._stopping.wait(timeout_s)

    def _now_s(self) -> float:
        return live_clock.now_s() - self.span_s[0]

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._follow()
            except Exception as error:  # Whatever it is, going deaf in silence is worse.
                self._publish(self._scorer.pause(self._now_s()))
                self._go_down(str(error) or repr(error))
                self._stopping.wait(_RETRY_S)
        self._publish(self._scorer.pause(self._now_s()))

    def _go_down(self, detail: str) -> None:
        self._readings = replace(self._readings, has_failed=True)
        self._board.down(detail)

    def _follow(self) -> None:
        self._scorer.forget_link_layers()
        heard_s = latest_s = self._now_s()
        for batch in read_batches(self._source):
            now_s = self._now_s()
            if self._stopping.is_set():
                return
            if batch is None:
                latest_s = now_s
                if now_s - heard_s > _START_S:
                    self._go_down(f"no sniffer is writing to {self._source}")
                continue
            packets, dropped = batch
            if packets:
                heard_s = now_s
            self._judge(now_s - heard_s, dropped, any(not packet.is_whole for packet in packets))
            received_s = self._readings.received_s + now_s - latest_s
            self._readings = replace(self._readings, received_s=received_s, has_failed=False)
            latest_s = now_s
            self._publish(self._scorer.pass_time(now_s))
            for packet in packets:
                packet.time_s = now_s  # A sniffer's own clock may be anywhere.
                self._publish(self._scorer.push(packet))

    def _judge(self, quiet_s: float, dropped: int, is_cut: bool) -> None:
        if quiet_s > QUIET_S:
            self._board.trouble("quiet", f"no packets at all for {QUIET_S:g} s")
        if dropped:
            self._board.trouble("lost", "losing packets: the computer is not keeping up")
        if is_cut:
            self._board.trouble("cut", "packets are cut short by the sniffer's snapshot length")
        self._board.listening(self._readings.description)
