"""The log's SQLite file: its tables, its version, and how it is opened."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from ..errors import InputError
from ..files import user_folder
from ..formats import Format

APPLICATION_ID = int.from_bytes(b"DROD", "big")
BUSY_TIMEOUT_S = 10.0

# Columns that end in _utc are seconds since 1970; those in _s are on the recording's clock.
_VERSION_1 = """
CREATE TABLE runs (
    key INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, recording TEXT NOT NULL, path TEXT,
    station TEXT NOT NULL, latitude_deg REAL, longitude_deg REAL, heading_deg REAL,
    replay INTEGER NOT NULL, simulated INTEGER NOT NULL, start_utc REAL NOT NULL,
    last_s REAL NOT NULL, last_utc REAL NOT NULL, written_utc REAL NOT NULL, ended INTEGER NOT NULL
);
CREATE TABLE models (key INTEGER PRIMARY KEY, identity TEXT NOT NULL UNIQUE);
CREATE TABLE windows (
    run INTEGER NOT NULL, sensor TEXT NOT NULL, start_s REAL NOT NULL, end_s REAL NOT NULL,
    end_utc REAL NOT NULL, score REAL NOT NULL, threshold REAL NOT NULL, model INTEGER NOT NULL,
    details TEXT
);
CREATE INDEX windows_by_time ON windows (run, end_utc);
CREATE TABLE events (
    id TEXT PRIMARY KEY, run INTEGER NOT NULL, number INTEGER NOT NULL,
    start_s REAL NOT NULL, alarm_s REAL NOT NULL, end_s REAL,
    start_utc REAL NOT NULL, alarm_utc REAL NOT NULL, end_utc REAL,
    sensors TEXT NOT NULL, peak_probability REAL NOT NULL, models TEXT NOT NULL, details TEXT,
    mark TEXT CHECK (mark IN ('true', 'false')), note TEXT NOT NULL DEFAULT ''
);
CREATE INDEX events_by_time ON events (alarm_utc, id);
CREATE INDEX open_events ON events (run) WHERE end_s IS NULL;
CREATE TABLE health (
    run INTEGER NOT NULL, sensor TEXT NOT NULL, state TEXT NOT NULL, detail TEXT NOT NULL,
    time_s REAL NOT NULL, time_utc REAL NOT NULL
);
CREATE INDEX health_by_run ON health (run, sensor);
CREATE TABLE evidence (
    event TEXT NOT NULL, kind TEXT NOT NULL, path TEXT NOT NULL, start_s REAL,
    PRIMARY KEY (event, kind)
) WITHOUT ROWID;
CREATE TRIGGER evidence_goes_with_event AFTER DELETE ON events
    BEGIN DELETE FROM evidence WHERE event = old.id; END;
CREATE TABLE listening (
    run INTEGER NOT NULL, sensor TEXT NOT NULL, start_utc REAL NOT NULL, end_utc REAL NOT NULL,
    state TEXT NOT NULL, PRIMARY KEY (run, sensor, start_utc)
) WITHOUT ROWID;
CREATE TABLE peaks (
    minute_utc INTEGER NOT NULL, run INTEGER NOT NULL, sensor TEXT NOT NULL, margin REAL NOT NULL,
    PRIMARY KEY (run, sensor, minute_utc)
) WITHOUT ROWID;
CREATE TABLE outbox (
    receiver TEXT NOT NULL, id TEXT NOT NULL, written_utc REAL NOT NULL, alert TEXT NOT NULL,
    UNIQUE (receiver, id)
);
CREATE TABLE silences (start_utc REAL NOT NULL, end_utc REAL NOT NULL, reason TEXT NOT NULL)
"""
_VERSION_2 = """
CREATE TABLE status (run INTEGER PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE ages (
    run INTEGER PRIMARY KEY, age_s REAL NOT NULL, boot TEXT NOT NULL, uptime_s REAL NOT NULL,
    begun_by_utc REAL, scrubbed_s REAL NOT NULL DEFAULT -9e99
);
CREATE TABLE standing (
    receiver TEXT NOT NULL, subject TEXT NOT NULL, alert TEXT NOT NULL, UNIQUE (receiver, subject)
);
CREATE TABLE sightings (
    run INTEGER NOT NULL, track INTEGER, serial TEXT, time_s REAL NOT NULL, time_utc REAL NOT NULL,
    record TEXT NOT NULL
);
CREATE INDEX sightings_by_time ON sightings (time_utc);
CREATE INDEX sightings_by_run ON sightings (run, time_s);
CREATE TABLE possibles (
    run INTEGER NOT NULL, start_s REAL NOT NULL, end_s REAL NOT NULL, start_utc REAL NOT NULL,
    end_utc REAL NOT NULL, PRIMARY KEY (run, start_s)
) WITHOUT ROWID;
CREATE TABLE remarks (
    subject TEXT NOT NULL, kind TEXT NOT NULL, time_utc REAL NOT NULL, station TEXT NOT NULL,
    value TEXT NOT NULL, PRIMARY KEY (subject, kind, time_utc)
) WITHOUT ROWID;
CREATE INDEX remarks_by_time ON remarks (time_utc);
CREATE TABLE stations (
    name TEXT PRIMARY KEY, run INTEGER NOT NULL, retired INTEGER NOT NULL DEFAULT 0,
    since_utc REAL NOT NULL DEFAULT 0, files_since_utc REAL NOT NULL,
    remarks_since_utc REAL NOT NULL DEFAULT 0
);
CREATE TABLE incidents (event TEXT PRIMARY KEY, incident TEXT NOT NULL) WITHOUT ROWID;
CREATE INDEX incidents_by_id ON incidents (incident);
CREATE TABLE bearings (
    event TEXT NOT NULL, time_utc REAL NOT NULL, bearing_deg REAL NOT NULL,
    confidence REAL NOT NULL, PRIMARY KEY (event, time_utc)
) WITHOUT ROWID;
CREATE TABLE fixes (
    incident TEXT NOT NULL, time_utc REAL NOT NULL, latitude_deg REAL NOT NULL,
    longitude_deg REAL NOT NULL, major_m REAL NOT NULL, minor_m REAL NOT NULL,
    major_bearing_deg REAL NOT NULL, bearings INTEGER NOT NULL, PRIMARY KEY (incident, time_utc)
) WITHOUT ROWID;
CREATE TRIGGER incident_goes_with_event AFTER DELETE ON events BEGIN
    DELETE FROM remarks WHERE subject = old.id; DELETE FROM bearings WHERE event = old.id; DELETE
    FROM incidents WHERE event = old.id OR incident = old.id; DELETE
    FROM fixes WHERE incident = old.id; END
"""
# A version only adds tables, so an older log that cannot be written to can still be read whole.
_ADDED_BY_VERSION = (_VERSION_1, _VERSION_2)
FORMAT = Format("log", len(_ADDED_BY_VERSION))


class UnusableLogError(InputError):
    """The file is damaged, is a later release's, or is no log. Waiting will not mend it."""


def default_log_path() -> Path:
    return user_folder("state") / "log.sqlite"


def station_log(path: str | Path) -> Path:
    """An empty path means the default log. It is made if it can be; its writer says if not."""
    path = Path(path or default_log_path()).expanduser()
    with suppress(InputError):
        open_log(path, create=True).close()
    return path


class HeldLog:
    """A writer's connection. It opens when needed, and again if the file is moved or deleted."""

    def __init__(self, path: Path, timeout_s: float) -> None:
        self._path, self._timeout_s = path, timeout_s
        self._connection: sqlite3.Connection | None = None
        self._inode = 0

    def connection(self) -> sqlite3.Connection:
        with suppress(OSError):
            if self._connection and self._path.stat().st_ino == self._inode:
                return self._connection
        self.close()
        self._connection = open_log(self._path, create=True, timeout_s=self._timeout_s)
        with suppress(OSError):
            self._inode = self._path.stat().st_ino
        return self._connection

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None


def is_damage(error: BaseException) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def open_log(path: Path, *, create: bool, timeout_s: float = BUSY_TIMEOUT_S) -> sqlite3.Connection:
    """A connection in autocommit mode. Any other kind of file is refused, and left as it was."""
    try:
        if create and not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            Path(f"{path}-shm").unlink(missing_ok=True)  # A deleted log's may still be in use.
            with suppress(FileExistsError):
                path.touch(0o600, exist_ok=False)
        if not path.is_file():
            raise InputError(f"{path}: {'not a file' if path.exists() else 'no such log'}")
        if _is_blank(path):
            if not create:
                raise InputError(f"{path}: not a drodetect log")
            path.chmod(0o600)
        # On read-only media SQLite cannot make the side files that it shares a log through.
        frozen = not (create or os.access(path.parent, os.W_OK) or Path(f"{path}-wal").exists())
        connection = _connect(path, "immutable=1" if frozen else "mode=rw", timeout_s)
        _add_tables(connection, lasting=create)
        if create:
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute("PRAGMA journal_size_limit = 8000000")
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute("SELECT 1 FROM runs LIMIT 1")
    except sqlite3.Error as error:
        kind = UnusableLogError if is_damage(error) else InputError
        raise kind(f"{path}: cannot open the log ({error})") from error
    except OSError as error:
        raise InputError(f"{path}: cannot open the log ({error.strerror})") from error
    return connection


def _connect(path: Path, options: str, timeout_s: float) -> sqlite3.Connection:
    return sqlite3.connect(
        f"{path.absolute().as_uri()}?{options}",
        uri=True,
        timeout=timeout_s,
        isolation_level=None,
        check_same_thread=False,
    )


def _is_blank(path: Path) -> bool:
    """Whether it holds nothing, as when a full disk cut its making short. Refuses any but a log."""
    # Through SQLite, because closing a plain open() would drop this process's locks on the file.
    with closing(_connect(path, "immutable=1", 0.0)) as connection:
        try:
            # Forgives a header that a writer's checkpoint has put ahead of the file's size.
            connection.execute("PRAGMA writable_schema = ON")
            (application,) = connection.execute("PRAGMA application_id").fetchone()
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            any_table = "SELECT 1 FROM sqlite_master"
            if application == version == 0 and not connection.execute(any_table).fetchone():
                return True
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            application = version = 0
    if application != APPLICATION_ID:
        raise UnusableLogError(f"{path}: not a drodetect log")
    try:
        FORMAT.check(version, path)
    except InputError as error:
        raise UnusableLogError(str(error)) from None
    return False


def _add_tables(connection: sqlite3.Connection, *, lasting: bool) -> None:
    """Bring a new or an older log up to this version. A reader leaves the file as it is."""

    def missing() -> list[str]:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        return [sql for added in _ADDED_BY_VERSION[version:] for sql in added.split(";\n")]

    if not lasting:
        for sql in missing():
            if "CREATE TABLE" in sql:
                connection.execute(sql.replace("CREATE TABLE", "CREATE TEMP TABLE"))
    elif missing():
        connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            for sql in missing():  # Again, since another process may have been quicker.
                connection.execute(sql)
            connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            connection.execute(f"PRAGMA user_version = {FORMAT.version}")
