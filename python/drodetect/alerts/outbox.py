"""Delivery on a thread of its own, so that a slow or dead receiver holds up nothing else."""

import hashlib
import logging
import math
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from pathlib import Path

from ..errors import DrodetectError
from .backlog import Backlog
from .messages import Message

TIMEOUT_S = 5.0
_CLOSING_S = 0.7
_FIRST_RETRY_S, _LONGEST_RETRY_S = 0.25, 4.0
_LONGEST_RETRY_AFTER_REFUSAL_S = 300.0
_WRONG_NAME_CODES = (62, 64)  # OpenSSL's mismatches of a host name and of an IP address.
_logger = logging.getLogger(__name__)


class UnacceptableError(Exception):
    """The receiver will never take this message, so it must not block those behind it."""


class RefusedError(Exception):
    """The receiver answered with an error. Services ban an address that keeps on regardless."""

    def __init__(self, cause: str, wait_s: float) -> None:
        super().__init__(cause)
        self.wait_s = wait_s


def cause_of(error: object) -> str:
    """In a user's words, without an error number."""
    if getattr(error, "verify_code", None) in _WRONG_NAME_CODES:
        return "the certificate is for another name; give that name as server_name"
    return getattr(error, "strerror", None) or str(error) or type(error).__name__


class Outbox(ABC):
    """Alerts are delivered in order, at least once. Other messages perish while they wait.

    `name` is shown. `secret` tells apart receivers of one name, and is stored only as a digest.
    """

    def __init__(self, name: str, secret: str, log_path: Path | None) -> None:
        self.name = name
        self.problem: str | None = None
        """Why the latest delivery failed, if it did."""
        self.has_delivered = False
        receiver = hashlib.sha256(f"{name}{secret}".encode()).hexdigest()[:12]
        self.backlog = Backlog(receiver, log_path)
        self._perishable: dict[str, deque[Message]] = {
            "status": deque(maxlen=1),
            "bearing": deque(maxlen=200),
            "sighting": deque(maxlen=200),
        }
        self._changed = threading.Condition()
        self._is_sending = False
        self._has_worker = False
        self._closed = True
        self._retry_s = _FIRST_RETRY_S
        # By the monotonic clock. Our own pause may be cut short, and the receiver's may not.
        self._paused_until_s = self._refused_until_s = 0.0

    @abstractmethod
    def _deliver(self, message: Message) -> None:
        """Return once the receiver has it, or raise."""

    def _wants(self, message: Message) -> bool:
        """An unwanted alert still passes through the backlog, to call off what stands there."""
        return True

    def _connect(self) -> None:  # noqa: B027 - not every receiver keeps a connection.
        pass

    def _disconnect(self) -> None:  # noqa: B027
        pass

    @property
    def waiting(self) -> int:
        return len(self.backlog)

    @property
    def lost(self) -> int:
        """Alerts that the receiver refused for good, or that a full backlog pushed out."""
        return self.backlog.dropped

    def start(self) -> None:
        """Also after `close`: a flowgraph may be stopped and started again."""
        if not self._closed:
            return
        self._connect()
        with self._changed:
            self._closed = False
            if not self._has_worker:
                self._has_worker = True
                threading.Thread(target=self._work, name="outbox", daemon=True).start()

    def put(self, alert: Message) -> None:
        self.backlog.append(alert)
        with self._changed:
            if alert["kind"] == "alarm":
                self._retry_now()
            self._changed.notify_all()

    def offer(self, message: Message) -> None:
        with self._changed:
            self._perishable[message["kind"]].append(message)
            self._changed.notify_all()

    def close(self) -> None:
        """Stop within a second or so. The log keeps the alerts that are left."""
        with self._changed:
            if self._closed:
                return
            self._retry_now()
            self._changed.wait_for(self._is_idle, _CLOSING_S)
            self._closed = True
            self._changed.notify_all()
        self._disconnect()
        self.backlog.close()

    def finish(self) -> None:
        """Deliver for as long as there is progress, close, and raise if any alert is missing."""
        with self._changed:
            while waiting := self.waiting:
                if not self._changed.wait_for(lambda: self.waiting < waiting, TIMEOUT_S):
                    break
            self._changed.wait_for(
                lambda: self.problem or self.waiting or self._is_idle(), TIMEOUT_S
            )
        self.close()
        if missing := self.waiting + self.lost:
            cause = self.problem or "no answer"
            raise DrodetectError(f"{self.name}: {missing} alerts were not delivered ({cause})")

    def _is_idle(self) -> bool:
        return not (self._is_sending or self._next())

    def _next(self) -> Message | None:
        waiting = (queue[0] for queue in self._perishable.values() if queue)
        return self.backlog.first() or next(waiting, None)

    def _retry_now(self) -> None:
        with self._changed:
            self._paused_until_s = 0.0
            self._changed.notify_all()

    def _work(self) -> None:
        while message := self._take():
            try:
                if self._wants(message):
                    self._deliver(message)
                    self.has_delivered = True
                    self._note(None)
            except UnacceptableError as error:
                self.backlog.dropped += 1
                self._note(f"{error}; that alert is dropped")
            except Exception as error:  # Whatever it is, this thread has to outlive it.
                self._pause(error)
                self._note(cause_of(error))
                continue
            self._retry_s, self._paused_until_s = _FIRST_RETRY_S, 0.0
            self.backlog.remove(message)
            with self._changed:
                queue = self._perishable.get(message["kind"])
                if queue and queue[0] is message:
                    queue.popleft()

    def _take(self) -> Message | None:
        """The next message, once it is due. None ends the worker."""
        with self._changed:
            self._is_sending = False
            self._changed.notify_all()
            while not self._closed:
                pause_s = max(self._paused_until_s, self._refused_until_s) - time.monotonic()
                if pause_s <= 0 and (message := self._next()):
                    self._is_sending, self._paused_until_s = True, math.inf
                    return message
                self._changed.wait(pause_s if pause_s > 0 else None)
            self._has_worker = False
            return None

    def _pause(self, error: Exception) -> None:
        now_s, pause_s = time.monotonic(), min(self._retry_s, _LONGEST_RETRY_S)
        if isinstance(error, RefusedError):
            self._refused_until_s = now_s + error.wait_s
            pause_s = min(max(self._retry_s, 1.0), _LONGEST_RETRY_AFTER_REFUSAL_S)
        self._retry_s = 2 * pause_s
        with self._changed:  # It may have been cut short already, during the attempt.
            self._paused_until_s = min(self._paused_until_s, now_s + pause_s)

    def _note(self, problem: str | None) -> None:
        if problem != self.problem and not self._closed:
            self.problem = problem
            _logger.warning("drodetect: %s: %s", self.name, problem or "delivering again")
