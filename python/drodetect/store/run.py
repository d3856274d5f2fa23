"""One run of the detector: what it watched, where, and how its clock relates to UTC."""

import os
import time
from datetime import UTC, datetime

from .. import live_clock
from ..errors import InputError
from ..place import Place
from ..records import Record

_SMALLEST_STEP_S = 0.05


def check_station_name(name: str) -> str:
    """It is one level of an MQTT topic."""
    if not (0 < len(name) <= 64 and name.isprintable()) or set(name) & set("/+#"):
        raise InputError(f"station name {name!r}: use 1 to 64 characters, and none of / + #")
    return name


def iso_utc(utc: float) -> str:
    """Seconds since 1970 as ISO 8601, to the millisecond."""
    text = datetime.fromtimestamp(utc, UTC).isoformat(timespec="milliseconds")
    return text.replace("+00:00", "Z")


class Run:
    """The log and the other outputs share one, so that they agree on times and ids.

    `replay` is False only when the samples arrive as they happen. `start_utc` is the time, in
    seconds since 1970, of second 0 on the recording's clock: by default now for a replay, and the
    live clock's zero otherwise.
    """

    def __init__(
        self,
        recording: str = "live",
        *,
        start_utc: float | None = None,
        replay: bool = False,
        simulated: bool = False,
        station: str = "station",
        place: Place | None = None,
    ) -> None:
        self.id = os.urandom(6).hex()
        self.recording, self.station, self.place = recording, station, place or Place()
        self.replay, self.simulated = replay, simulated
        self._zero_utc = live_clock.utc_of(0.0)
        self._step_s = 0.0
        if start_utc is None:
            start_utc = time.time() if replay else self._zero_utc
        self.start_utc = start_utc

    @property
    def clock_step_s(self) -> float:
        """How far the wall clock has been set since a live run began."""
        step_s = live_clock.utc_of(0.0) - self._zero_utc
        if not self.replay and abs(step_s - self._step_s) > _SMALLEST_STEP_S:
            self._step_s = step_s
        return self._step_s

    @property
    def age_s(self) -> float:
        """How long a live run has lasted, however the wall clock has been set meanwhile."""
        return 0.0 if self.replay else live_clock.now_s() + self._zero_utc - self.start_utc

    def observe(self, record: Record) -> None:
        """Records know where their samples came from, whatever this run was told."""
        origin = getattr(record, "origin", "live")
        self.simulated |= origin == "simulated"
        self.replay |= origin == "replay"

    def utc(self, time_s: float) -> float:
        """A time on the recording's clock, by the wall clock as it is now set."""
        return self.start_utc + time_s + self.clock_step_s

    def event_id(self, number: int) -> str:
        return f"{self.id}-{number}"
