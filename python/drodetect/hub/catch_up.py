"""Asks each station for what its log has gained, one request at a time."""

import math
import os
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

from ..store.sync import Reply, Request
from .hub_log import HubLog

ASK_BUSY_S, ASK_IDLE_S, ASK_AGAIN_S = 4.0, 30.0, 20.0
_BUSY_FOR_S = 30.0
_COMMIT_S = 1.0
"""A remark may be stored this long after the time that it bears."""


class _Asked(NamedTuple):
    monotonic_s: float = -math.inf
    utc: float = 0.0
    unanswered_id: str = ""


class CatchUp:
    """`ask` and `take` are for the thread that writes the log."""

    def __init__(self, log: HubLog, send: Callable[[str, Request], object]) -> None:
        self._log, self._send = log, send
        self._asked: dict[str, _Asked] = {}
        self._remarks_utc = time.time()

    def start_again(self, station: str | None = None) -> None:
        """After a broken connection, of that station or of ours, no reply can be counted on."""
        for name in [station] if station else list(self._asked):
            self._asked.pop(name, None)

    def hurry(self, station: str) -> None:
        if not self._asked.get(station, _Asked()).unanswered_id:
            self.start_again(station)

    def ask(self, alarms_s: Mapping[str, float]) -> None:
        """Those that are due, of these stations. Each comes with when it last had a drone."""
        now_s, now_utc, log = time.monotonic(), time.time(), self._log
        since_utc, self._remarks_utc = self._remarks_utc, now_utc - _COMMIT_S
        sql = "SELECT DISTINCT station FROM remarks WHERE time_utc BETWEEN :since AND :until"
        for row in log.query(sql, since=since_utc, until=self._remarks_utc):
            self.hurry(row["station"])
        for name, alarm_s in alarms_s.items():
            asked = self._asked.get(name, _Asked())
            every_s = ASK_BUSY_S if now_s - alarm_s < _BUSY_FOR_S else ASK_IDLE_S
            if now_s - asked.monotonic_s < (ASK_AGAIN_S if asked.unanswered_id else every_s):
                continue
            for row in log.query("SELECT * FROM stations WHERE name = :name", name=name):
                remarks = log.remarks(name, row["remarks_since_utc"] - _COMMIT_S)
                id_ = os.urandom(6).hex()
                self._asked[name] = _Asked(now_s, now_utc, id_)
                self._send(name, Request(id_, row["since_utc"], row["files_since_utc"], remarks))

    def take(self, station: str, reply: Reply) -> None:
        asked = self._asked.get(station, _Asked())
        if reply.id == asked.unanswered_id:  # Or else it is for another hub.
            self._log.add_reply(station, reply, asked.utc)
            self._asked[station] = _Asked() if reply.has_more else _Asked(asked.monotonic_s)
