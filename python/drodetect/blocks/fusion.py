"""The block where the chains meet."""

from ..decision.drones import DroneRule
from ..decision.events import EventRule
from ..decision.fusion import Fusion, FusionRule
from ..records import ChainState, Record
from .base import MessageBlock

PATIENCE_S = 3.0


class fusion(MessageBlock):
    """Scores, sightings and health into `in`; those and the decisions on them out of `records`.

    A sensor that is down, or has said nothing for `patience_s` of real time, is not waited for
    until it speaks again. With 0, real time plays no part, so a replay decides alike anywhere.
    """

    def __init__(
        self,
        rule: FusionRule | None = None,
        event_rule: EventRule | None = None,
        patience_s: float = PATIENCE_S,
        drone_rule: DroneRule | None = None,
    ) -> None:
        super().__init__("fusion", port="records", ticks=patience_s > 0)
        self._fusion = Fusion(rule, event_rule, patience_s, drone_rule)
        self._running: dict[str, bool] = {}

    def handle_chain_state(self, state: ChainState) -> None:
        self._running[state.sensor] = state.running
        self.publish(self._fusion.push(state))

    def handle(self, record: Record) -> None:
        self.publish(self._fusion.push(record))

    def tick(self) -> None:
        self.publish(self._fusion.tick())

    def expects_more(self) -> bool:
        return any(self._running.values()) or self.ended_producers < len(self._running)

    def finish(self) -> None:
        self.publish(self._fusion.finish())
