"""The one clock of a live run: seconds since this process first needed it.

It never steps, and it runs on through a suspend, so live sources share it and stay aligned.
"""

import time


def system_s() -> float:
    """The underlying clock, which reads the same in every process."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


ZERO_S = system_s()


def now_s() -> float:
    return system_s() - ZERO_S


def utc_of(time_s: float) -> float:
    """The Unix time of a moment, by the wall clock as it is now, so a correction is followed."""
    return time.time() - (now_s() - time_s)
