"""Subscribes to every station, and gives the routes of the hub's page."""

import os
import time
from typing import Any

from paho.mqtt.client import MQTTMessage
from pydantic import BaseModel
from starlette.requests import Request
from starlette.routing import BaseRoute

from ..alerts.address import TlsFiles
from ..alerts.broker import TOPIC_ROOT, Broker
from ..web.server import page_routes
from .site import Site


class _Query(BaseModel):
    incident: int | None = None


class Hub:
    def __init__(self, url: str, tls: TlsFiles | None = None) -> None:
        self.site = Site()
        self._broker = Broker(url, f"drodetect-hub-{os.urandom(4).hex()}", self._subscribe, tls=tls)
        self._broker.client.on_message = self._on_message

    def start(self) -> None:
        """Raises if the broker cannot be reached at first. Later it reconnects."""
        self._broker.start()
        self._broker.require_connection()

    def close(self) -> None:
        self._broker.stop()

    def routes(self) -> list[BaseRoute]:
        return page_routes("hub.html", self._state)

    def _state(self, request: Request) -> dict[str, Any]:
        state = self.site.snapshot(_Query.model_validate(dict(request.query_params)).incident)
        problem = self._broker.problem
        if problem:
            state["state"] = "no_broker"
        broker = {"name": str(self._broker.address), "problem": problem}
        return state | {"broker": broker, "now_utc": time.time()}

    def _subscribe(self) -> None:
        # QoS 0 is enough: what a lost connection drops is made good from the retained topics.
        self._broker.client.subscribe(f"{TOPIC_ROOT}/#", 0)

    def _on_message(self, _client: Any, _data: Any, message: MQTTMessage) -> None:
        topic = message.topic.removeprefix(f"{TOPIC_ROOT}/")
        self.site.receive(topic, bytes(message.payload), retained=message.retain)
