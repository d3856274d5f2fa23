"""Keeps a log within an age and a size, in steps short enough not to hold up an alarm."""

import re
import sqlite3

from ..decision.drones import PERSONAL_FIELDS

_ROWS_A_STEP = 2000
_DAY_S = 86_400.0
_PERSONAL = re.compile(rf'"({"|".join(PERSONAL_FIELDS)})": ?(?:"(?:[^"\\]|\\.)*"|[-+.\deE]+)')
# `before_s` is the time on a run's own clock before which its rows are too old. A replay is as old
# as its analysis, and goes whole.
_EXPIRED_RUNS = """SELECT key, id, last_utc - last_s AS zero_utc, scrubbed_s,
    iif(replay OR age_s - last_s > :limit, 9e99, age_s - :limit) AS before_s
    FROM runs JOIN ages ON run = key WHERE age_s > :limit"""
_EXPIRED_ROWS = {
    "events": "end_s < :before_s",
    "possibles": "end_s < :before_s",
    # These have only UTC. Any that were logged while the clock was set otherwise go with the run.
    "peaks": "minute_utc + 60 BETWEEN :zero_utc AND :zero_utc + :before_s",
    "listening": "end_utc BETWEEN :zero_utc AND :zero_utc + :before_s",
    # A run's latest health stays true however old it is.
    "health": """time_s < :before_s AND rowid NOT IN
        (SELECT max(rowid) FROM health WHERE run = :key GROUP BY sensor)""",
}


def trim_step(
    connection: sqlite3.Connection, max_age_days: float, max_bytes: float, pilots_age_days: float
) -> bool:
    """True if there may be more to do."""
    if _trim_to_age(connection, max_age_days * _DAY_S) or _trim_to_size(connection, max_bytes):
        return True
    _forget_pilots(connection, pilots_age_days * _DAY_S)
    connection.executescript("PRAGMA incremental_vacuum(200)")  # Emptied pages go back to the disk.
    return bool(connection.execute("PRAGMA freelist_count").fetchone()[0])


def _trim_to_age(connection: sqlite3.Connection, limit_s: float) -> bool:
    """Delete some of what is known to be older than the limit. True if there may be more."""
    for run in _expired_runs(connection, limit_s):
        for table, column, order in (
            ("windows", "end_s", "end_utc"),
            ("sightings", "time_s", "time_s"),
        ):
            oldest = (
                f"SELECT rowid FROM {table} WHERE run = :key ORDER BY {order} LIMIT {_ROWS_A_STEP}"
            )
            sql = f"DELETE FROM {table} WHERE rowid IN ({oldest}) AND {column} < :before_s"
            if connection.execute(sql, run).rowcount:
                return True
        if run["before_s"] == 9e99:
            _delete_run(connection, run)
            return True
        for table, condition in _EXPIRED_ROWS.items():
            connection.execute(f"DELETE FROM {table} WHERE run = :key AND {condition}", run)
    return False


def _forget_pilots(connection: sqlite3.Connection, limit_s: float) -> None:
    """Blank what older broadcasts said of their pilots. The drones' own tracks stay."""
    connection.create_function("impersonal", 1, lambda text: _PERSONAL.sub(r'"\1":null', text))
    for run in _expired_runs(connection, limit_s):
        if run["before_s"] <= run["scrubbed_s"]:
            continue
        for sql in (
            """UPDATE sightings SET record = impersonal(record)
            WHERE run = :key AND time_s >= :scrubbed_s AND time_s < :before_s""",
            """UPDATE events SET details = impersonal(details)
            WHERE run = :key AND alarm_s < :before_s AND details LIKE '%"drones"%'""",
            "UPDATE status SET record = impersonal(record) WHERE run = :key",
            "UPDATE outbox SET alert = impersonal(alert) WHERE id LIKE :id || '-%'",
            "UPDATE standing SET alert = impersonal(alert) WHERE subject LIKE :id || '-%'",
            "UPDATE ages SET scrubbed_s = :before_s WHERE run = :key",
        ):
            connection.execute(sql, run)


def _trim_to_size(connection: sqlite3.Connection, max_bytes: float) -> bool:
    """Delete some of the oldest rows: windows first, then sightings, then days but the last.

    True if there may be more.
    """
    (used_bytes,) = connection.execute(
        """SELECT (page_count - freelist_count) * page_size
        FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
    ).fetchone()
    if used_bytes <= max_bytes:
        return False
    for table in ("windows", "sightings"):
        oldest = f"SELECT rowid FROM {table} ORDER BY rowid LIMIT {_ROWS_A_STEP}"
        if connection.execute(f"DELETE FROM {table} WHERE rowid IN ({oldest})").rowcount:
            return True
    (oldest_s,) = connection.execute(
        """SELECT max(age_s - iif(replay, 0, minute_utc - last_utc + last_s))
        FROM peaks JOIN ages USING (run) JOIN runs ON run = key
        WHERE minute_utc + 60 BETWEEN last_utc - last_s AND last_utc + 60"""
    ).fetchone()
    changes_before = connection.total_changes
    _trim_to_age(connection, max((oldest_s or 0.0) - _DAY_S, _DAY_S))
    return connection.total_changes > changes_before


def _expired_runs(connection: sqlite3.Connection, limit_s: float) -> list[dict[str, float]]:
    rows = connection.execute(_EXPIRED_RUNS, {"limit": limit_s})
    names = [column[0] for column in rows.description]
    return [dict(zip(names, row, strict=True)) for row in rows]


def _delete_run(connection: sqlite3.Connection, run: dict[str, float]) -> None:
    tables = connection.execute(
        """SELECT t.name FROM sqlite_master AS t, pragma_table_info(t.name) AS c
        WHERE t.type = 'table' AND c.name = 'run'"""
    )
    for (table,) in tables.fetchall():
        connection.execute(f'DELETE FROM "{table}" WHERE run = :key', run)
    connection.execute("DELETE FROM outbox WHERE id LIKE :id || '-%'", run)
    connection.execute("DELETE FROM runs WHERE key = :key", run)
    connection.execute(
        "DELETE FROM silences WHERE end_utc < (SELECT min(min(start_utc, last_utc)) FROM runs)"
    )
