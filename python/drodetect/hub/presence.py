"""What a hub can say of one station now. "Clear" has to be earned by fresh word from it."""

import math
import time
from collections import deque
from collections.abc import Iterable

from ..alerts.announcer import STATUS_EVERY_S
from ..decision.drones import EARSHOT_M
from ..decision.status import SETTLE_S
from ..place import distance_m
from ..records import Event, Status, replace
from ..sensors import SENSORS
from ..store.listening import Trust, TrustedSpan, continued
from ..store.sync import RunCopy
from ..web.feed import Direction, StationState, down_parts, down_since
from .wire import BearingMessage, StatusMessage

LOST_AFTER_S = 3 * STATUS_EVERY_S
ALARM_HOLD_S = 3.0
"""A station that is stopped under a drone ends its event just before it says goodbye."""
_CLASH_S = 60.0
_BEARING_SHOWN_S = 7.0


class Presence:
    """Times in `_s` are on the monotonic clock."""

    def __init__(self, last: StationState) -> None:
        self.last, self.is_offline = last, False
        self.alarm_s = -math.inf
        """When it last had a drone."""
        self.borne_out_utc: float | None = None
        """Since when another station has borne out its weak signs."""
        self._heard_s = self._clash_s = self._bearing_s = -math.inf
        self._listening_s, self._clash_utc = math.inf, 0.0
        self._alarm, self._is_retained, self._clock_error_s = last, True, 0.0
        self._earlier_runs: deque[str] = deque(maxlen=8)
        self._spans: dict[str, TrustedSpan] = {}
        self._direction: Direction | None = None

    def take_status(self, message: StatusMessage, copy: RunCopy, *, retained: bool) -> None:
        """Adds to `copy` the listening that it shows, which is all there is of a 0.1.0 station."""
        now_s, status = time.monotonic(), message.status()
        age_s = time.time() - copy.last_utc
        # A broker that is restored from its disk may have older word than ours.
        if retained and copy.last_utc < self.last.heard_utc - LOST_AFTER_S:
            return
        if copy.id != self.last.run_id:
            if copy.id in self._earlier_runs and not retained:
                if now_s - self._clash_s > _CLASH_S:
                    self._clash_utc = time.time()
                self._clash_s = now_s
            if not self._is_retained:
                self._earlier_runs.append(self.last.run_id)
            self._listening_s, self._spans = math.inf, {}
        self.last = StationState(
            name=message.station,
            run_id=copy.id,
            state=status.state,
            status=status,
            place=copy.place,
            simulated=copy.simulated,
            silenced=message.silenced,
            heard_utc=min(copy.last_utc, time.time()),
            zero_utc=copy.events[0].start_utc - status.event.start_s if status.event else 0.0,
            down_since_utc=down_since(down_parts(status), self.last.down_since_utc),
        )
        # The broker keeps a dead station's last word, so that is as old as it says.
        self._heard_s = now_s - abs(age_s) * retained
        self._is_retained, self._clock_error_s = retained, 0.0 if retained else -age_s
        self.is_offline &= retained
        if status.state == "drone":
            self._alarm, self.alarm_s = self.last, self._heard_s
        # A station of release 0.1.0 does not wait to settle before it says "clear".
        if _listening(status):
            self._listening_s = min(self._listening_s, now_s)
        if not retained:
            self._add_listening(status, copy)

    def bear_out(self, others: Iterable["Presence"]) -> None:
        """Weak signs are an alarm if a station within earshot has signs too."""
        last = self.last
        is_weak = last.status and last.status.possible and last.state != "drone"
        if not (last.status and is_weak and any(map(self._is_borne_out_by, others))):
            self.borne_out_utc = None
            return
        since_utc = self.borne_out_utc = self.borne_out_utc or last.heard_utc
        status = replace(last.status, event=Event(int(since_utc), 0.0, 0.0, None, (), 0.0))
        self._alarm = self.last = replace(last, state="drone", status=status, zero_utc=since_utc)
        self.alarm_s = self._heard_s

    def _is_borne_out_by(self, other: "Presence") -> bool:
        status, places = other.last.status, (self.last.place, other.last.place)
        if other is self or not (status and (status.possible or status.state == "drone")):
            return False
        if other.is_offline or self._heard_s - other._heard_s > STATUS_EVERY_S + 2:
            return False
        apart_m = distance_m(*((place.latitude_deg, place.longitude_deg) for place in places))
        return apart_m <= EARSHOT_M and self.last.simulated == other.last.simulated

    def take_bearing(self, message: BearingMessage) -> None:
        self._direction = Direction(message.bearing_deg, None, message.confidence)
        self._bearing_s = time.monotonic()

    def state(self, connected_s: float) -> StationState:
        """`connected_s` is when the hub reached the broker, or infinity while it cannot."""
        now_s, last = time.monotonic(), self.last
        is_clash = now_s - self._clash_s < _CLASH_S
        if now_s - self.alarm_s < (LOST_AFTER_S if is_clash else ALARM_HOLD_S):
            last = self._alarm
        elif is_clash:
            return last.missing("name_clash", since_utc=self._clash_utc)
        elif self.is_offline:
            return last.missing("offline")
        elif now_s - self._heard_s > LOST_AFTER_S or connected_s == math.inf:
            return last.missing("starting" if 0 <= now_s - connected_s < LOST_AFTER_S else "lost")
        elif last.state in ("clear", "partly_deaf") and (
            self._is_retained or self._heard_s < connected_s or now_s - self._listening_s < SETTLE_S
        ):
            return replace(last, state="starting")
        if abs(self._clock_error_s) > LOST_AFTER_S:
            problem = f"its clock is {self._clock_error_s:+.0f} s from the hub's"
            last = replace(last, problem=problem)
        is_pointing = last.state == "drone" and now_s - self._bearing_s < _BEARING_SHOWN_S
        return replace(last, direction=self._direction if is_pointing else None)

    def _add_listening(self, status: Status, copy: RunCopy) -> None:
        now_utc, before = copy.last_utc, self._spans
        self._spans = {
            name: continued(before.get(name), (now_utc, now_utc, state), LOST_AFTER_S)
            for name, state in _listening(status).items()
        }
        copy.listening += [(name, *span) for name, span in self._spans.items()]


def _listening(status: Status) -> dict[str, Trust]:
    states = {name: part.state for name, part in status.sensors.items() if name in SENSORS}
    return {name: state for name, state in states.items() if state in ("ok", "degraded")}
