"""Publishes a station's messages under drodetect/<station>/."""

import json
import os
import threading
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from paho.mqtt.client import MQTTMessage, MQTTMessageInfo

from ..errors import InputError
from ..store import sync
from ..store.log_reader import LogReader
from ..store.run import Run, check_station_name
from .address import TlsFiles
from .broker import TOPIC_ROOT, Broker
from .home_assistant import discovery_configs
from .messages import Message
from .outbox import Outbox

_RECENT_ALERTS = 20


class MqttPublisher(Outbox):
    """With a live `run` it speaks for that station: availability, last will, retained status. It
    also answers a hub's requests from the log, with the sound of events only if `share_sound`.

    Otherwise it retains nothing, so a replay leaves no trace on a real station's topics, and any
    number of replays may share it.
    """

    def __init__(
        self,
        url: str,
        *,
        run: Run | None = None,
        username: str | None = None,
        password: str | None = None,
        tls: TlsFiles | None = None,
        home_assistant: bool = True,
        share_sound: bool = False,
        log_path: Path | None = None,
    ) -> None:
        self._station = check_station_name(run.station) if run and not run.replay else None
        self._prefix = f"{TOPIC_ROOT}/{self._station}"
        self._home_assistant = home_assistant
        self._log_path, self._share_sound = log_path, share_sound
        self._answering = threading.BoundedSemaphore(2)
        self._recent: deque[Message] = deque(maxlen=_RECENT_ALERTS)
        self._was_connected = False
        # With a fixed id a restarted station replaces its dead connection, will and all.
        client_id = f"drodetect-{self._station or 'replay-' + os.urandom(4).hex()}"
        self._broker = Broker(
            url, client_id, self._introduce, username=username, password=password, tls=tls
        )
        if self._station:
            self._broker.client.will_set(f"{self._prefix}/availability", "offline", 1, retain=True)
        self._broker.client.on_message = self._on_request
        address = self._broker.address
        super().__init__(str(address), address.target, log_path if self._station else None)

    def _connect(self) -> None:
        self._broker.start()

    def finish(self) -> None:
        """A broker that never answered is an error, even when there was nothing to tell it."""
        try:
            if not self._was_connected:
                self.start()
                self._broker.require_connection()
            super().finish()
        finally:
            self.close()

    def _publish(self, topic: str, payload: object, qos: int, retain: bool) -> MQTTMessageInfo:
        text = payload if isinstance(payload, str) else json.dumps(payload, default=float)
        return self._broker.client.publish(topic, text, qos, retain)

    def _introduce(self) -> None:
        """A restarted broker may have forgotten everything."""
        self._was_connected = True
        if self._station:
            if self._log_path:  # First, since a hub asks as soon as it sees us.
                self._broker.client.subscribe(f"{self._prefix}/request")
            self._publish(f"{self._prefix}/availability", "online", 1, True)
            if self._home_assistant:
                for topic, config in discovery_configs(self._station, self._prefix).items():
                    self._publish(topic, config, 1, True)
            self._publish_recent()
        self._retry_now()

    def _on_request(self, _client: Any, _data: Any, message: MQTTMessage) -> None:
        # Not on this thread, which alarms need. A hub that gets no answer asks again.
        if not message.retain and self._answering.acquire(blocking=False):
            threading.Thread(target=self._answer, args=(message.payload,), daemon=True).start()

    def _answer(self, payload: bytes) -> None:
        assert self._log_path and self._station
        try:
            with suppress(ValueError, InputError, OSError), LogReader(self._log_path) as log:
                request = msgspec.json.decode(payload, type=sync.Request)
                reply = sync.answer(log, self._station, request, with_sound=self._share_sound)
                self._broker.client.publish(f"{self._prefix}/reply", msgspec.json.encode(reply))
        finally:
            self._answering.release()

    def _publish_recent(self) -> None:
        # A subscriber that reconnects later than we do catches up from this.
        if self._recent:
            self._publish(f"{self._prefix}/recent", list(self._recent), 1, True)

    def _deliver(self, message: Message) -> None:
        self._broker.require_connection()
        prefix, kind = f"{TOPIC_ROOT}/{message['station']}", message["kind"]
        if kind in self._perishable:
            self._publish(f"{prefix}/{kind}", message, 0, kind == "status")
            return
        self._await_receipt(self._publish(f"{prefix}/alert", message, 1, False))
        if self._station:
            self._recent.append(message)
            self._publish_recent()

    def _await_receipt(self, sent: MQTTMessageInfo) -> None:
        while not sent.is_published():
            if self._closed or self._broker.problem:
                raise ConnectionError(self._broker.problem)
            sent.wait_for_publish(0.2)

    def _note(self, problem: str | None) -> None:
        cause = problem and (self._broker.problem or problem)
        if self._station:
            super()._note(cause)
        else:
            self.problem = cause  # A replay's trouble is told once, by `finish`.

    def _disconnect(self) -> None:
        if self._station and not self._broker.problem:
            # A clean disconnection does not trigger the will.
            goodbye = self._publish(f"{self._prefix}/availability", "offline", 1, True)
            with suppress(RuntimeError):
                goodbye.wait_for_publish(0.5)
        self._broker.stop()
