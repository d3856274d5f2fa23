"""Keeps a log within an age and a size, in steps short enough not to hold up an alarm."""

import sqlite3
import time

_ROWS_A_STEP = 2000
_DAY_S = 86_400.0
# A replay is as old as its analysis, however old its recording is.
_EXPIRED = """run IN (SELECT key FROM runs WHERE written_utc < :cutoff)
    OR ({column} < :cutoff AND run IN (SELECT key FROM runs WHERE NOT replay))"""
_OLDEST_WINDOWS = f"SELECT rowid FROM windows ORDER BY rowid LIMIT {_ROWS_A_STEP}"


def trim_to_age(connection: sqlite3.Connection, cutoff_utc: float) -> bool:
    """Delete some of what is older than the cutoff. True if there may be more."""
    runs = connection.execute(
        """SELECT key, iif(written_utc < :cutoff, 9e99, :cutoff) FROM runs
        WHERE written_utc < :cutoff OR (start_utc < :cutoff AND NOT replay)""",
        {"cutoff": cutoff_utc},
    )
    for key, before_utc in runs.fetchall():
        if connection.execute(
            f"""DELETE FROM windows WHERE rowid IN
            (SELECT rowid FROM windows WHERE run = ? AND end_utc < ? LIMIT {_ROWS_A_STEP})""",
            (key, before_utc),
        ).rowcount:
            return True
    _trim_summaries(connection, cutoff_utc)
    return False


def trim_to_size(connection: sqlite3.Connection, max_bytes: int) -> bool:
    """Delete some of the oldest rows: windows first, then whole days but the last.

    True if there may be more.
    """
    (used_bytes,) = connection.execute(
        """SELECT (page_count - freelist_count) * page_size
        FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
    ).fetchone()
    if used_bytes <= max_bytes:
        return False
    if connection.execute(f"DELETE FROM windows WHERE rowid IN ({_OLDEST_WINDOWS})").rowcount:
        return True
    (oldest_utc,) = connection.execute(
        """SELECT min(iif(replay, written_utc, minute_utc)) FROM peaks JOIN runs ON run = key"""
    ).fetchone()
    if oldest_utc is None:
        return False
    return _trim_summaries(connection, min(oldest_utc + _DAY_S, time.time() - _DAY_S))


def release_space(connection: sqlite3.Connection) -> bool:
    """Give some emptied pages back to the disk. True if there are more."""
    connection.executescript("PRAGMA incremental_vacuum(200)")
    return bool(connection.execute("PRAGMA freelist_count").fetchone()[0])


def _trim_summaries(connection: sqlite3.Connection, cutoff_utc: float) -> bool:
    changes_before = connection.total_changes
    cutoff = {"cutoff": cutoff_utc}
    for table, column in (("peaks", "minute_utc"), ("listening", "end_utc"), ("events", "end_utc")):
        connection.execute(f"DELETE FROM {table} WHERE {_EXPIRED.format(column=column)}", cutoff)
    # A run's latest health stays true however old it is.
    connection.execute(
        f"""DELETE FROM health WHERE ({_EXPIRED.format(column="time_utc")}) AND rowid NOT IN
        (SELECT max(health.rowid) FROM health JOIN runs ON run = key
        WHERE written_utc >= :cutoff GROUP BY run, sensor)""",
        cutoff,
    )
    connection.execute("DELETE FROM silences WHERE end_utc < :cutoff", cutoff)
    connection.execute("DELETE FROM outbox WHERE written_utc < :cutoff", cutoff)
    connection.execute("DELETE FROM runs WHERE written_utc < :cutoff", cutoff)
    connection.execute("DELETE FROM status WHERE run NOT IN (SELECT key FROM runs)")
    return connection.total_changes > changes_before
