"""The block where the chains meet."""

import time

from ..decision.events import EventRule
from ..decision.fusion import Fusion, FusionRule
from ..records import ChainState, Health, Record, Window
from .base import MessageBlock


class fusion(MessageBlock):
    """Scores and health into `in`; those, fused windows and events out of `records`, in time order.

    A sensor that is down, or has said nothing for `patience_s` of real time, is not waited for
    until it speaks again. With 0, patience never runs out, so a replay decides alike anywhere.
    """

    def __init__(
        self,
        rule: FusionRule | None = None,
        event_rule: EventRule | None = None,
        patience_s: float = 3.0,
    ) -> None:
        super().__init__("fusion", port="records")
        self._fusion = Fusion(rule, event_rule)
        self._patience_s = patience_s
        self._last_heard: dict[str, float] = {}
        self._running: set[str] = set()

    def handle_chain_state(self, state: ChainState) -> None:
        self._last_heard[state.sensor] = time.monotonic()
        if state.running:
            self._running.add(state.sensor)
            self._fusion.wait_for(state.sensor)
        else:
            self._running.discard(state.sensor)
            self.publish(self._fusion.go_on_without(state.sensor))

    def handle(self, record: Record) -> None:
        if not isinstance(record, Window):
            self.publish([record])
            if isinstance(record, Health) and record.state == "down":
                self.publish(self._fusion.go_on_without(record.sensor))
            return
        now = self._last_heard[record.sensor] = time.monotonic()
        self.publish(self._fusion.push(record))
        for sensor, heard in self._last_heard.items():
            if 0 < self._patience_s < now - heard:
                self.publish(self._fusion.go_on_without(sensor))

    def expects_more(self) -> bool:
        return bool(self._running) or self.ended_producers < len(self._last_heard)

    def finish(self) -> None:
        self.publish(self._fusion.finish())
