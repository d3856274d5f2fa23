"""Aligns the sensors' windows in time, and decides on them together."""

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass

from .events import EventRule, EventTracker
from .records import Record, Window

_SAME_TIME_S = 1e-6


@dataclass(frozen=True)
class FusionRule:
    """Adds the odds of three explanations: it is heard, its link is seen, or both.

    So a quiet sensor cannot veto the other, and two weak signs count together.
    """

    audio_weight: float = 1.0
    rf_weight: float = 1.0
    coincidence_bonus: float = 2.0
    """Two weighted margins that add up to minus this are enough."""
    hold_s: float = 2.0
    """A sensor's score stands until its next one, but no longer than this."""

    def margin(self, margins: Mapping[str, float]) -> float:
        """Fuse margins, which are log-odds above each sensor's own threshold."""
        weights = {"audio": self.audio_weight, "rf": self.rf_weight}
        terms = [weights.get(sensor, 1.0) * margin for sensor, margin in margins.items()]
        if len(terms) > 1:
            terms.append(sum(terms) + self.coincidence_bonus)
        largest = max(terms)
        return largest + math.log(sum(math.exp(term - largest) for term in terms))


class Fusion:
    """Gives the same records in the same order, however the sensors' windows interleave."""

    def __init__(self, rule: FusionRule | None = None, event_rule: EventRule | None = None) -> None:
        self._rule = rule or FusionRule()
        self._tracker = EventTracker(event_rule)
        self._queues: dict[str, deque[Window]] = {}
        self._awaited: set[str] = set()
        self._standing: dict[str, Window] = {}
        self._now_s = -math.inf

    def wait_for(self, sensor: str) -> None:
        """Decide nothing ahead of this sensor."""
        self._queues.setdefault(sensor, deque())
        self._awaited.add(sensor)

    def go_on_without(self, sensor: str) -> list[Record]:
        """Stop waiting for a sensor, until it gives another window."""
        self._awaited.discard(sensor)
        return self._advance()

    def push(self, window: Window) -> list[Record]:
        """The windows, fused windows and events that are now decided."""
        self.wait_for(window.sensor)
        self._queues[window.sensor].append(window)
        return self._advance()

    def finish(self) -> list[Record]:
        """Decide what is left, and end any open event."""
        self._awaited.clear()
        return [*self._advance(), *self._tracker.finish()]

    def _advance(self) -> list[Record]:
        records: list[Record] = []
        queues = [self._queues[sensor] for sensor in sorted(self._queues)]
        while any(queues) and all(self._queues[sensor] for sensor in self._awaited):
            end_s = min(queue[0].end_s for queue in queues if queue)
            due = [q.popleft() for q in queues if q and q[0].end_s <= end_s + _SAME_TIME_S]
            records += due
            if len(queues) == 1:
                records += self._tracker.push(due[0])
            else:
                fused = self._fuse(due, end_s)
                records += [fused, *self._tracker.push(fused)]
        return records

    def _fuse(self, due: list[Window], end_s: float) -> Window:
        # A window that comes after its time was decided still counts, now.
        self._now_s = max(self._now_s, end_s)
        oldest_s = self._now_s - self._rule.hold_s + _SAME_TIME_S
        self._standing = {s: w for s, w in self._standing.items() if w.end_s > oldest_s}
        self._standing |= {window.sensor: window for window in due}

        windows = sorted(self._standing.values(), key=lambda window: -window.margin)
        margin = self._rule.margin({window.sensor: window.margin for window in windows})
        leader = windows[0]
        witnesses = [w for w in windows if w.detected] or (windows if margin >= 0 else [])
        details = {key: value for w in witnesses for key, value in w.details.items()}
        details.pop("spans", None)
        details["sensors"] = sorted(window.sensor for window in witnesses)
        model = "+".join(sorted(window.model for window in windows))
        score = margin + leader.threshold
        return Window("fused", leader.start_s, self._now_s, score, leader.threshold, model, details)
