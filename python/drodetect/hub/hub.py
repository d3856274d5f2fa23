"""Feeds a log and a page from every station on a broker.

The network thread keeps each station's state in memory, so an alarm never waits for the disk.
Another thread writes the log, and asks the stations for whatever it may have missed.
"""

import fcntl
import hashlib
import math
import os
import socket
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from paho.mqtt.client import MQTTMessage

from ..alerts.address import TlsFiles
from ..alerts.broker import TOPIC_ROOT, Broker
from ..errors import DrodetectError, InputError
from ..reports.lines import printable
from ..store.run import check_station_name
from ..store.sync import MAX_FILE_BYTES, Reply, Request, RunCopy
from ..web.feed import Outage, Snapshot, StationState, down_since, logged_stations
from . import wire
from .catch_up import CatchUp
from .hub_log import HubLog
from .presence import Presence

MAX_STATIONS = 2000
_WRITE_EVERY_S, _BEAT_EVERY_S, _TRIM_EVERY_S = 0.1, 1.0, 600.0
_MOST_WAITING, _JOBS_A_COMMIT = 50_000, 2000
_MALFORMED = (ValueError, InputError, OverflowError, RecursionError)


class Hub:
    def __init__(self, url: str, log_path: Path, tls: TlsFiles | None = None) -> None:
        # The same name each time, so that the broker keeps alerts while the hub is away.
        name = f"{socket.gethostname()} {log_path.resolve()}".encode(errors="replace")
        client_id = f"drodetect-hub-{hashlib.sha256(name).hexdigest()[:8]}"
        self._broker = Broker(url, client_id, self._subscribe, tls=tls, keep_session=True)
        self._broker.client.on_message = self._on_message
        self._log = HubLog(log_path)
        self._claim = _claim(self._log.path)
        logged = logged_stations(self._log) if self._log.is_hub() else []
        self._stations = {last.name: Presence(last) for last in logged}
        self._retired = self._log.retired()
        self._jobs: deque[tuple[str, Callable[[], object]]] = deque(maxlen=_MOST_WAITING)
        self._catch_up = CatchUp(self._log, self._send)
        self._connected_s = math.inf
        self._dropped, self._last_dropped = 0, ""
        self._down_since_utc: dict[str, float] = {}
        self._log_problem: str | None = None
        self._lock, self._closing = threading.RLock(), threading.Event()
        self._writer = threading.Thread(target=self._write, name="hub", daemon=True)

    def start(self) -> None:
        """A broker that has never shown it a station must answer, as the address may be wrong."""
        self._writer.start()
        self._broker.start()
        if not self._stations:
            self._broker.require_connection()

    def close(self) -> None:
        if self._closing.is_set():
            return
        self._broker.stop()
        self._closing.set()
        if self._writer.is_alive():
            self._writer.join()
        self._log.close()
        os.close(self._claim)

    def snapshot(self, _after_column: int = 0) -> Snapshot:
        broker = self._broker
        problems = {
            "broker": broker.problem and f"{broker.address}: {broker.problem}",
            "log": self._log_problem,
        }
        with self._lock:
            down = {part: problem for part, problem in problems.items() if problem}
            self._down_since_utc = down_since(down, self._down_since_utc)
            return Snapshot(
                self._states(),
                broker=str(broker.address),
                outages={
                    part: Outage(down[part], utc) for part, utc in self._down_since_utc.items()
                },
                dropped=self._dropped,
                last_dropped=self._last_dropped,
            )

    def retire(self, station: str) -> None:
        """Stop expecting it, until it is heard again."""
        with self._lock:
            self._stations.pop(station, None)
            self._retired.add(station)
            self._jobs.append((station, partial(self._log.retire, station)))

    def receive(self, topic: str, payload: bytes, *, retained: bool = False) -> None:
        """A message on <station>/<subject>. A malformed one is dropped and counted."""
        name, _, subject = topic.partition("/")
        with self._lock:
            try:
                self._receive(check_station_name(name[:65]), subject, payload, retained)
            except _MALFORMED as error:
                self._drop(topic, error)

    def _states(self) -> list[StationState]:
        if self._broker.problem:
            self._connected_s = math.inf
        return [self._stations[name].state(self._connected_s) for name in sorted(self._stations)]

    def _drop(self, topic: str, error: Exception) -> None:
        self._dropped += 1
        self._last_dropped = printable(f"{topic[:80]}: {str(error)[:200]}")

    def _subscribe(self) -> None:
        with self._lock:
            self._connected_s = time.monotonic()
        self._broker.client.subscribe(f"{TOPIC_ROOT}/#", 1)
        self._catch_up.start_again()

    def _send(self, station: str, request: Request) -> None:
        self._broker.client.publish(f"{TOPIC_ROOT}/{station}/request", msgspec.json.encode(request))

    def _on_message(self, _client: Any, _data: Any, message: MQTTMessage) -> None:
        topic = message.topic.removeprefix(f"{TOPIC_ROOT}/")
        self.receive(topic, bytes(message.payload), retained=message.retain)

    def _receive(self, name: str, subject: str, payload: bytes, retained: bool) -> None:
        if not payload and subject in ("status", "availability", "recent"):
            self.retire(name)
        elif subject == "availability":
            if payload not in (b"online", b"offline"):
                raise ValueError("neither online nor offline")
            self._catch_up.start_again(name)
            if presence := self._presence(name, retained):
                presence.is_offline = payload == b"offline"
        elif subject == "reply":
            if len(payload) > 4 * MAX_FILE_BYTES:
                raise ValueError("too long")
            reply = msgspec.json.decode(payload, type=Reply)
            self._jobs.append((name, partial(self._catch_up.take, name, reply)))
        elif subject != "request":
            for message in wire.read(name, subject, payload):
                self._take(message, retained)

    def _presence(self, name: str, retained: bool) -> Presence | None:
        """None for a station that was retired, of which the broker still has the last word."""
        if name not in self._stations:
            if len(self._stations) >= MAX_STATIONS:
                raise ValueError(f"more than {MAX_STATIONS} stations")
            if not (retained and name in self._retired):
                self._stations[name] = Presence(StationState(name=name))
        return self._stations.get(name)

    def _take(self, message: wire.Message, retained: bool) -> None:
        name, copy = message.station, message.copy()
        is_live = not message.replay  # A replay is logged, and says nothing of the present.
        if is_live and isinstance(message, wire.StatusMessage):
            self._take_status(message, copy, retained)
            return
        if is_live and isinstance(message, wire.BearingMessage) and name in self._stations:
            self._stations[name].take_bearing(message)
        self._jobs.append((name, partial(self._log.add_run, name, copy)))

    def _take_status(self, message: wire.StatusMessage, copy: RunCopy, retained: bool) -> None:
        name, log = message.station, self._log
        if (presence := self._presence(name, retained)) is None:
            return
        was = presence.last
        presence.take_status(message, copy, retained=retained)
        if retained:
            self._jobs.append((name, partial(log.add_run, name, copy)))
        else:
            self._jobs.append((name, partial(log.add_status, name, copy, message.status())))
            presence.bear_out(self._stations.values())
            if presence.borne_out_utc and not message.silenced:
                self._jobs.append((name, partial(log.add_borne_out, copy, presence.borne_out_utc)))
        if (was.run_id, was.state) != (presence.last.run_id, presence.last.state):
            self._catch_up.hurry(name)

    def _write(self) -> None:
        beat_s = trim_s = rest_s = 0.0
        while not self._closing.wait(rest_s) or (self._jobs and not self._log_problem):
            began_s, began_cpu_s = time.monotonic(), time.thread_time()
            try:
                self._log.path.stat()  # SQLite would go on writing to a deleted file.
                if self._jobs or began_s >= beat_s:
                    self._commit(is_beat=began_s >= beat_s)
                if began_s >= beat_s:
                    beat_s = began_s + _BEAT_EVERY_S
                with self._lock:
                    online = {n: p.alarm_s for n, p in self._stations.items() if not p.is_offline}
                self._catch_up.ask({} if self._broker.problem else online)
                if began_s >= trim_s and not self._log.trim():
                    trim_s = began_s + _TRIM_EVERY_S
                self._log_problem = None
            except Exception as error:  # Whatever it is, the page must say so and go on.
                self._log_problem = f"cannot write {self._log.path.name}: {error}"
            # Python runs one thread at a time, and the page comes first.
            rest_s = _WRITE_EVERY_S + time.thread_time() - began_cpu_s

    def _commit(self, *, is_beat: bool) -> None:
        jobs = [self._jobs.popleft() for _ in range(min(len(self._jobs), _JOBS_A_COMMIT))]
        try:
            with self._log.transaction():
                for name, job in jobs:
                    try:
                        job()
                    except (
                        ValueError,
                        LookupError,
                        OverflowError,
                        sqlite3.IntegrityError,
                    ) as error:
                        self._drop(name, error)
                if is_beat:
                    with self._lock:
                        self._log.beat([s.name for s in self._states() if s.status])
                self._log.regroup()
        except (sqlite3.Error, OSError, DrodetectError):
            self._jobs.extendleft(reversed(jobs))
            raise


def _claim(log_path: Path) -> int:
    """Two hubs with one log would have one name at the broker, and disconnect each other."""
    descriptor = os.open(f"{log_path}.lock", os.O_CREAT | os.O_WRONLY, 0o600)
    with suppress(BlockingIOError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return descriptor
    os.close(descriptor)
    raise InputError(f"{log_path}: another hub is writing to it; give this one its own --log")
