"""One health state for a sensor, from all that is wrong with it."""

from collections.abc import Callable
from dataclasses import dataclass

from .. import live_clock
from ..records import Health

_HOLD_S = 5.0


@dataclass
class _Trouble:
    detail: str
    until_s: float


class HealthBoard:
    """Announces changes only. A trouble holds for a while, so that the state does not flap."""

    def __init__(self, sensor: str, announce: Callable[[Health], None]) -> None:
        self._sensor = sensor
        self._announce = announce
        self._troubles: dict[str, _Trouble] = {}
        self.health: Health | None = None

    def down(self, detail: str) -> None:
        self._troubles.clear()
        self._set("down", detail)

    def trouble(self, cause: str, detail: str) -> None:
        """Note something that degrades the sensor. Its first description stands while it lasts."""
        self._troubles.setdefault(cause, _Trouble(detail, 0)).until_s = live_clock.now_s() + _HOLD_S

    def listening(self, description: str) -> None:
        """Note that samples flow."""
        now_s = live_clock.now_s()
        self._troubles = {cause: t for cause, t in self._troubles.items() if t.until_s > now_s}
        if self._troubles:
            self._set("degraded", "; ".join(t.detail for t in self._troubles.values()))
        else:
            self._set("ok", description)

    def _set(self, state: str, detail: str) -> None:
        if self.health is None or (self.health.state, self.health.detail) != (state, detail):
            self.health = Health(self._sensor, state, detail, live_clock.now_s())
            self._announce(self.health)
