"""Delivery on a thread of its own, so that a slow or dead receiver holds up nothing else."""

import hashlib
import logging
import threading
from abc import ABC, abstractmethod
from collections import deque
from pathlib import Path

from ..errors import DrodetectError
from .address import Address
from .backlog import Backlog
from .messages import Message

TIMEOUT_S = 5.0
_CLOSING_S = 0.7
_FIRST_RETRY_S, _LONGEST_RETRY_S = 0.25, 4.0
_logger = logging.getLogger(__name__)


class UnacceptableError(Exception):
    """The receiver will never take this message, so it must not block those behind it."""


class Outbox(ABC):
    """Alerts are delivered in order, at least once. Status and bearings perish while they wait."""

    def __init__(self, address: Address, log_path: Path | None) -> None:
        self.name = str(address)
        self.problem: str | None = None
        """Why the latest delivery failed, if it did."""
        self.has_delivered = False
        receiver = hashlib.sha256(f"{address}{address.target}".encode()).hexdigest()[:12]
        self._backlog = Backlog(receiver, log_path)
        self._refused = 0
        self._perishable: dict[str, deque[Message]] = {
            "status": deque(maxlen=1),
            "bearing": deque(maxlen=200),
        }
        self._changed = threading.Condition()
        self._is_sending = False
        self._retry_now = threading.Event()
        self._closed = False
        self._thread = threading.Thread(target=self._work, name="outbox", daemon=True)

    @abstractmethod
    def _deliver(self, message: Message) -> None:
        """Return once the receiver has it, or raise."""

    def _disconnect(self) -> None:  # noqa: B027 - not every receiver keeps a connection.
        pass

    @property
    def waiting(self) -> int:
        return len(self._backlog)

    @property
    def lost(self) -> int:
        """Alerts that the receiver refused for good, or that a full backlog pushed out."""
        return self._refused + self._backlog.dropped

    def start(self) -> None:
        if self._closed:
            raise DrodetectError(f"{self.name}: a stopped output cannot be started again")
        if self._thread.ident is None:
            self._thread.start()

    def put(self, alert: Message) -> None:
        self._backlog.append(alert)
        self._retry_now.set()
        with self._changed:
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
            self._retry_now.set()
            if self._thread.is_alive():
                self._changed.wait_for(self._is_idle, _CLOSING_S)
            self._closed = True
            self._changed.notify_all()
        self._retry_now.set()
        self._disconnect()
        self._backlog.close()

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
        return self._backlog.first() or next(waiting, None)

    def _work(self) -> None:
        retry_s = _FIRST_RETRY_S
        while message := self._take():
            self._retry_now.clear()
            if self._attempt(message):
                retry_s = _FIRST_RETRY_S
            else:
                self._retry_now.wait(retry_s)
                retry_s = min(2 * retry_s, _LONGEST_RETRY_S)

    def _take(self) -> Message | None:
        with self._changed:
            self._is_sending = False
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._closed or self._next())
            self._is_sending = True
            return None if self._closed else self._next()

    def _attempt(self, message: Message) -> bool:
        try:
            self._deliver(message)
        except UnacceptableError as error:
            self._refused += 1
            self._note(f"{error}; that alert is dropped")
        except Exception as error:  # Whatever it is, this thread has to outlive it.
            self._note(getattr(error, "strerror", None) or str(error) or type(error).__name__)
            return False
        else:
            self.has_delivered = True
            self._note(None)
        self._backlog.remove(message)
        with self._changed:
            queue = self._perishable.get(message["kind"])
            if queue and queue[0] is message:
                queue.popleft()
        return True

    def _note(self, problem: str | None) -> None:
        if problem != self.problem and not self._closed:
            self.problem = problem
            _logger.warning("drodetect: %s: %s", self.name, problem or "delivering again")
