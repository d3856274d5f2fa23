"""Hysteresis: from windows to one event a visit."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..records import Event, Window, replace

_TIME_TOLERANCE_S = 0.01


@dataclass(frozen=True)
class EventRule:
    """When an alarm begins and ends. Margins are log-odds above the window's threshold."""

    confirm_s: float = 1.0
    """Detection must last this long after the first detected window ends..."""
    instant_margin: float = 4.0
    """...unless one window is this sure."""
    brief_margin: float = 1.0
    """A recording too brief to confirm anything needs this of all its windows."""
    sustain_margin: float = -1.5
    """An open event is kept alive by windows above this."""
    release_s: float = 8.0
    """It ends after this long without one."""


class EventTracker:
    """Follows one series of windows, in the order of their ends."""

    def __init__(self, rule: EventRule | None = None) -> None:
        self._rule = rule or EventRule()
        self._count = 0
        self._windows_seen = 0
        self._run: list[Window] = []
        self.open: Event | None = None
        self._last_detected_s = 0.0
        self._last_sustained_s = 0.0

    def push(self, window: Window) -> list[Event]:
        """The announcements that this window causes."""
        self._windows_seen += 1
        announcements = self.pass_time(window.start_s)
        if self.open is None:
            return announcements + self._watch(window)
        if window.margin < self._rule.sustain_margin:
            return self.pass_time(window.end_s)
        self._last_sustained_s = window.end_s
        if window.detected:
            self._extend(self.open, window)
        return []

    def pass_time(self, time_s: float) -> list[Event]:
        """The announcements that this time causes, when it has come with no window."""
        is_over = self.open and time_s - self._last_sustained_s >= self._rule.release_s
        return self.finish() if is_over else []

    def finish(self) -> list[Event]:
        """End the open event, if there is one."""
        sure = sum(window.margin >= self._rule.brief_margin for window in self._run)
        late = [self._begin()] if not self.open and 0 < sure == self._windows_seen else []
        event, self.open = self.open, None
        self._run.clear()
        return [*late, replace(event, end_s=self._last_detected_s)] if event else []

    def _watch(self, window: Window) -> list[Event]:
        if self._run and window.start_s - self._run[-1].end_s > self._rule.confirm_s:
            self._run.clear()
        if not window.detected:
            self._run.clear()
            return []
        self._run.append(window)
        lasted_s = window.end_s - self._run[0].end_s + _TIME_TOLERANCE_S
        if lasted_s < self._rule.confirm_s and window.margin < self._rule.instant_margin:
            return []
        return [self._begin()]

    def _begin(self) -> Event:
        self._count += 1
        alarm_s = self._run[-1].end_s
        event = Event(self._count, self._run[0].start_s, alarm_s, None, (), 0.0)
        for member in self._run:
            event = self._extend(event, member)
        self._last_sustained_s = alarm_s
        return event

    def _extend(self, event: Event, window: Window) -> Event:
        if window.azimuth_confidence is not None and (
            event.azimuth_confidence is None or window.azimuth_confidence > event.azimuth_confidence
        ):
            event = replace(
                event, azimuth_deg=window.azimuth_deg, azimuth_confidence=window.azimuth_confidence
            )
        if window.airframe and window.probability >= event.peak_probability:
            event = replace(event, airframe=window.airframe)
        families = {link.family for link in window.links or ()}
        self._last_detected_s = window.end_s
        self.open = replace(
            event,
            sensors=tuple(sorted({*event.sensors, *(window.sensors or [window.sensor])})),
            peak_probability=max(event.peak_probability, window.probability),
            link_families=tuple(sorted(families.union(event.link_families))),
            origin=max(event.origin, window.origin),
        )
        return self.open


def find_events(windows: Iterable[Window], rule: EventRule | None = None) -> list[Event]:
    """The finished events of one recording."""
    tracker = EventTracker(rule)
    announced = [event for window in windows for event in tracker.push(window)]
    return [event for event in announced + tracker.finish() if event.end_s is not None]
