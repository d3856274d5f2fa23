"""Stations with real logs and publishers but made-up scores, and a hub with its page."""

import math
from contextlib import ExitStack, closing
from functools import partial

import httpx
import numpy as np
from gnuradio.drodetect import live_clock
from gnuradio.drodetect.alerts.announcer import Announcer
from gnuradio.drodetect.alerts.mqtt import MqttPublisher
from gnuradio.drodetect.hub.hub import Hub
from gnuradio.drodetect.place import Place, Plane
from gnuradio.drodetect.store.log import Log
from gnuradio.drodetect.store.run import Run
from gnuradio.drodetect.web.page_address import PageAddress
from gnuradio.drodetect.web.routes import page_routes
from gnuradio.drodetect.web.server import PageServer
from support_outputs import Script, alarm, free_port, window

PLANE = Plane(47.0, 8.0)


class MadeUpStation:
    """Each start is a new run in the same log. Its array's +x axis points east."""

    def __init__(self, folder, url, name, place_m, **options):
        self.name, self.place_m, self.log_path = name, place_m, folder / f"{name}.sqlite"
        self._url, self._options, self._stack = url, options, ExitStack()
        self.script = self.event = None

    def start(self):
        self.run = run = Run(station=self.name, place=Place(*PLANE.degrees(*self.place_m), 90.0))
        self.log = self._stack.enter_context(Log(self.log_path))
        self.log.begin(run)
        outbox = MqttPublisher(self._url, run=run, log_path=self.log_path, **self._options)
        self._stack.enter_context(closing(outbox)).start()
        announcer = Announcer(run, outbox)
        self.script = Script(partial(self.log.write, run), announcer.push)
        self._stack.callback(self.script.close)
        self.event, self._count = None, 0
        self.hear(None)
        return self

    def stop(self):
        """With no end to its event, as if it had been killed."""
        self._stack.close()
        self.script = None

    close = stop

    def hear(self, drone_m, end_s=None):
        """One window, which begins or ends an event as need be."""
        now_s = end_s or live_clock.now_s()
        if drone_m is None:
            ended = [alarm(self._count, self.event.start_s, now_s)] if self.event else []
            self.script.push(window(now_s), *ended)
            self.event = None
            return
        if not self.event:
            self._count += 1
            self.event = alarm(self._count, now_s - 1.0)
            self.script.push(self.event)
        east_m, north_m = np.subtract(drone_m, self.place_m)
        self.script.push(window(now_s, 5.0, azimuth_deg=math.degrees(math.atan2(north_m, east_m))))


class ServedHub:
    """What `serve --mqtt` runs, in this process. It comes back on the same port and log."""

    def __init__(self, folder, url):
        self.log_path, self._url, self._port = folder / "hub.sqlite", url, free_port()
        self.url, self._stack, self.hub = f"http://127.0.0.1:{self._port}/", ExitStack(), None

    def start(self):
        hub = self._stack.enter_context(closing(Hub(self._url, self.log_path)))
        routes = page_routes(hub, self.log_path, retire=hub.retire)
        hub.start()
        server = PageServer(routes, PageAddress(port=self._port))
        self._stack.enter_context(closing(server)).start()
        self.client = httpx.Client(base_url=self.url, trust_env=False, verify=False, timeout=60)
        self._stack.enter_context(self.client)
        self.hub = hub
        return self

    def stop(self):
        self.hub = None
        self._stack.close()

    close = stop

    def get(self, path, **query):
        return self.client.get(f"/api/{path}", params=query).raise_for_status().json()

    def post(self, path, **body):
        return self.client.post(f"/api/{path}", json=body)

    def incidents(self):
        return self.get("events")["events"]
