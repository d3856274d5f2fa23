"""A field computer whose clocks and disk a test controls."""

import resource
import time
from contextlib import contextmanager

from gnuradio.drodetect import live_clock
from gnuradio.drodetect.store import ageing, log

DAY_S = 86_400


class Computer:
    """`true_utc` is the real time. The wall clock is `error_s` ahead of it."""

    def __init__(self, patch):
        self.true_utc, self.error_s, self.is_full = 1.8e9, 0.0, False
        self.has_time_service = False
        self._boots, self._booted_utc, self._started_utc = 0, self.true_utc, self.true_utc
        patch.setattr(time, "time", lambda: self.true_utc + self.error_s)
        patch.setattr(live_clock, "now_s", self.now_s)
        patch.setattr(
            ageing, "uptime", lambda: (str(self._boots), self.true_utc - self._booted_utc)
        )
        patch.setattr(ageing, "synchronised_utc", self._synchronised_utc)
        patch.setattr(log, "COMMIT_EVERY_S", 3600.0)  # The test commits and trims.

    def now_s(self):
        return self.true_utc - self._started_utc

    def start_process(self):
        self._started_utc = self.true_utc

    def reboot(self, off_s, error_s=0.0):
        self.true_utc += off_s
        self._boots, self._booted_utc, self.error_s = self._boots + 1, self.true_utc, error_s
        self.start_process()

    @contextmanager
    def disk(self):
        """While `is_full`, no file can be written to in here."""
        usual = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1, usual[1]) if self.is_full else usual)
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)

    def _synchronised_utc(self):
        return self.true_utc if self.has_time_service and not self.error_s else None
