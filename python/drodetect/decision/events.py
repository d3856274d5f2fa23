"""Hysteresis: from windows to one event a visit."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..records import MOST_DRONES, Drone, Event, Window, replace

_TIME_TOLERANCE_S = 0.01
_MOST_SERIALS = 100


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
    """An open event is kept alive by windows above this..."""
    sustain_s: float = 60.0
    """...for this long after its last detection, since some models never score any lower."""
    release_s: float = 8.0
    """It ends after this long without one..."""
    flight_release_s: float = 30.0
    """...or after as long as it has lasted, up to this, so that a flight is one event."""
    possible_s: float = 20.0
    """A possible drone that lasts this long alarms."""


class EventTracker:
    """Follows one series of windows, in the order of their ends."""

    def __init__(self, rule: EventRule | None = None) -> None:
        self._rule = rule or EventRule()
        self._count = 0
        self._windows_seen = 0
        self._run: list[Window] = []
        self._weak_run: list[Window] = []
        self.open: Event | None = None
        self._last_detected_s = 0.0
        self._last_sustained_s = 0.0

    @property
    def is_possible(self) -> bool:
        """Whether there have been weak signs for long enough to show them."""
        return not self.open and _lasted_s(self._weak_run) >= self._rule.confirm_s

    def push(self, window: Window) -> list[Event]:
        """The announcements that this window causes."""
        self._windows_seen += 1
        announcements = self.pass_time(window.start_s)
        if self.open is None:
            return announcements + self._watch(window)
        is_recent = window.end_s - self._last_detected_s <= self._rule.sustain_s
        if not (window.is_possible or (is_recent and window.margin >= self._rule.sustain_margin)):
            return self.pass_time(window.end_s)
        self._last_sustained_s = max(self._last_sustained_s, window.end_s)
        if window.detected:
            self._extend(self.open, window)
        return []

    def sight(self, drone: Drone) -> list[Event]:
        """A drone that says it is there needs no confirming."""
        seen = drone.sighting
        announcements = self.pass_time(seen.time_s)
        window = Window(seen.sensor, seen.time_s, seen.time_s, 9.0, 0.0, "", origin=seen.origin)
        is_new = self.open is None
        event = self._extend(self.open, window) if self.open else self._begin([window])
        self._last_sustained_s = max(self._last_sustained_s, seen.time_s)
        drones = {known.track: known for known in (*event.drones, drone)}
        serials = dict.fromkeys(filter(None, (*event.serials, seen.serial)))
        self.open = replace(
            event, drones=(*drones.values(),)[:MOST_DRONES], serials=(*serials,)[:_MOST_SERIALS]
        )
        return announcements + [self.open] * is_new

    def pass_time(self, time_s: float, *, is_deaf: bool = False) -> list[Event]:
        """The announcements that this time causes, when it has come with no window."""
        if is_deaf:
            self._weak_run.clear()
        if not self.open:
            return []
        flown_s = 0.0 if is_deaf else self._last_detected_s - self.open.alarm_s
        release_s = max(self._rule.release_s, min(flown_s, self._rule.flight_release_s))
        return self.finish() if time_s - self._last_sustained_s >= release_s else []

    def finish(self) -> list[Event]:
        """End the open event, if there is one."""
        sure = sum(window.margin >= self._rule.brief_margin for window in self._run)
        is_brief = not self.open and 0 < sure == self._windows_seen
        late = [self._begin(self._run)] if is_brief else []
        event, self.open = self.open, None
        self._run, self._weak_run = [], []
        return [*late, replace(event, end_s=self._last_detected_s)] if event else []

    def _watch(self, window: Window) -> list[Event]:
        rule = self._rule
        self._run = self._continued(self._run, window) if window.detected else []
        self._weak_run = self._continued(self._weak_run, window) if window.is_possible else []
        if _lasted_s(self._run) >= rule.confirm_s or window.margin >= rule.instant_margin:
            return [self._begin(self._run)]
        return [self._begin(self._weak_run)] if _lasted_s(self._weak_run) >= rule.possible_s else []

    def _continued(self, run: list[Window], window: Window) -> list[Window]:
        is_broken = run and window.start_s - run[-1].end_s > self._rule.confirm_s
        return [window] if is_broken else [*run, window]

    def _begin(self, run: list[Window]) -> Event:
        self._count += 1
        self._last_detected_s = self._last_sustained_s = alarm_s = run[-1].end_s
        event = Event(self._count, run[0].start_s, alarm_s, None, (), 0.0)
        for member in run:
            event = self._extend(event, member)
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
        self._last_detected_s = max(self._last_detected_s, window.end_s)
        self.open = replace(
            event,
            sensors=tuple(sorted({*event.sensors, *(window.sensors or [window.sensor])})),
            peak_probability=max(event.peak_probability, window.probability),
            link_families=tuple(sorted(families.union(event.link_families))),
            origin=max(event.origin, window.origin),
        )
        return self.open


def _lasted_s(run: list[Window]) -> float:
    return run[-1].end_s - run[0].end_s + _TIME_TOLERANCE_S if run else -1.0


def find_events(windows: Iterable[Window], rule: EventRule | None = None) -> list[Event]:
    """The finished events of one recording."""
    tracker = EventTracker(rule)
    announced = [event for window in windows for event in tracker.push(window)]
    return [event for event in announced + tracker.finish() if event.end_s is not None]
