"""How old each run of a log is known to be.

Field computers boot with their clocks years out, so the wall clock alone proves nothing. A run
grows older by the time that the computer has been up since, and by the wall clock only between
two moments at which a time service had it in hand.
"""

import ctypes
import sqlite3
import time
from pathlib import Path

_TIME_ERROR = 5  # What ntp_gettime returns while the clock is not synchronised.


def uptime() -> tuple[str, float]:
    """This boot's identity, and its length so far, with any suspends."""
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return boot, float(Path("/proc/uptime").read_text().split()[0])


def synchronised_utc() -> float | None:
    """The time, if the kernel says that NTP or GPS is steering it."""
    reading = (ctypes.c_long * 16)()
    state = ctypes.CDLL(None).ntp_gettime(reading)
    return float(reading[0]) if 0 <= state < _TIME_ERROR else None


def note_age(connection: sqlite3.Connection, run_key: int, age_s: float) -> None:
    """For the run's writer, which knows."""
    connection.execute(
        """INSERT INTO ages (run, age_s, boot, uptime_s) VALUES (?1, ?2, ?3, ?4)
        ON CONFLICT DO UPDATE SET age_s = ?2, boot = ?3, uptime_s = ?4""",
        (run_key, age_s, *uptime()),
    )


def advance_ages(connection: sqlite3.Connection) -> None:
    """Add the time that has provably passed since the last call."""
    boot, uptime_s = uptime()
    now = {"boot": boot, "uptime": uptime_s, "utc": synchronised_utc()}
    # A run that nobody has timed is at least as old as it and its station's later runs are long.
    connection.execute(
        """INSERT INTO ages (run, age_s, boot, uptime_s) SELECT key, watched_s, :boot, :uptime FROM
        (SELECT key, total(iif(replay, 0, last_s))
            OVER (PARTITION BY station ORDER BY key DESC) AS watched_s FROM runs)
        WHERE key NOT IN (SELECT run FROM ages)""",
        now,
    )
    connection.execute(
        """UPDATE ages SET boot = :boot, uptime_s = :uptime, age_s = max(
            age_s + iif(boot = :boot, max(0, :uptime - uptime_s), :uptime),
            coalesce(:utc - begun_by_utc, 0))""",
        now,
    )
    connection.execute("UPDATE ages SET begun_by_utc = coalesce(:utc - age_s, begun_by_utc)", now)


class EventAges:
    """A snapshot, taken just after `advance_ages`."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        sql = """SELECT events.id, age_s - iif(replay, 0, alarm_s)
            FROM events JOIN ages USING (run) JOIN runs ON run = key"""
        self._ages_s = dict(connection.execute(sql))
        (self._doubt_s,) = connection.execute(
            """SELECT max(0, coalesce(max(? - start_utc - age_s), 0))
            FROM runs JOIN ages ON run = key WHERE NOT replay""",
            (time.time(),),
        ).fetchone()

    def of(self, event_id: str, written_utc: float) -> float:
        """An event that the log lacks is aged by the wall clock, less any jumps that it made."""
        return float(self._ages_s.get(event_id, time.time() - written_utc - self._doubt_s))
