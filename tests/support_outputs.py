"""Receivers on loopback, and made-up records to send to them."""

import getpass
import json
import os
import shutil
import socket
import ssl
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from gnuradio.drodetect import live_clock
from gnuradio.drodetect.alerts.announcer import Announcer
from gnuradio.drodetect.decision.status import StatusTracker
from gnuradio.drodetect.records import Event, Status, Window
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from support_devices import wait_for

LOOPBACK = "127.0.0.1"
DIES_WITH_US = ["setpriv", "--pdeathsig", "KILL"]
HOSTILE = '=1+1 <img src=x onerror="document.title=1">'


def window(end_s, score=-5.0, sensor="audio", **details):
    return Window(sensor, end_s - 1.0, end_s, score, 0.0, f"{sensor}-model@1", **details)


def alarm(number=1, start_s=1.0, end_s=None, **details):
    return Event(number, start_s, start_s + 1.0, end_s, ("audio",), 0.99, **details)


def free_port():
    with socket.create_server((LOOPBACK, 0)) as probe:
        return probe.getsockname()[1]


class Script:
    """Stands in for fusion where a test makes up the events: it adds the status to its records."""

    def __init__(self, *receivers):
        self._receivers, self._states = receivers, StatusTracker(live_clock.now_s())
        self._event, self._lock = None, threading.RLock()
        self._closed = threading.Event()
        threading.Thread(target=self._tick, daemon=True).start()

    def push(self, *records):
        with self._lock:
            for record in records:
                if isinstance(record, Event):
                    self._event = None if record.end_s else record
                elif isinstance(record, Status):
                    continue
                elif record.sensor != "fused":
                    self._states.push(record, live_clock.now_s())
                self._tell(record)

    def close(self):
        with self._lock:
            self._closed.set()

    def _tell(self, *records):
        status = self._states.status(live_clock.now_s(), self._event, live_clock.now_s())
        for record in (*records, status):
            for receiver in self._receivers:
                receiver(record)

    def _tick(self):
        while not self._closed.wait(0.5):
            with self._lock:
                if not self._closed.is_set():
                    self._tell()


@contextmanager
def announcing(run, outbox):
    """What fusion and an alert block do, without a flowgraph."""
    outbox.start()
    with closing(outbox), closing(Script(Announcer(run, outbox).push)) as script:
        yield script


@contextmanager
def serving(*arguments, **options):
    """The URL of a running `drodetect serve`, which is then stopped in good order."""
    command = [*DIES_WITH_US, sys.executable, "-m", "gnuradio.drodetect", "serve", "--port", "0"]
    with subprocess.Popen(
        [*command, *map(str, arguments)], stdout=subprocess.PIPE, text=True, **options
    ) as server:
        try:
            yield server.stdout.readline().split()[2]
        finally:
            server.terminate()
    assert server.returncode == 0


def make_certificate(folder):
    """A self-signed certificate for loopback, and its key."""
    files = folder / "certificate.pem", folder / "key.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test"
    named = ["-addext", f"subjectAltName=IP:{LOOPBACK}", "-out", files[0], "-keyout", files[1]]
    subprocess.run(["openssl", *request.split(), *named], check=True, capture_output=True)
    return files


def server_context(certificate, key):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context


class Mosquitto:
    def __init__(self, folder):
        self.port = free_port()
        self.url = f"mqtt://{LOOPBACK}:{self.port}"
        self.settings = ["allow_anonymous true"]
        self.process = None
        self._folder = folder
        self._clients = []

    def start(self):
        config = self._folder / "mosquitto.conf"
        lines = [f"user {getpass.getuser()}", f"listener {self.port} {LOOPBACK}", *self.settings]
        config.write_text("\n".join([*lines, "log_dest none", ""]))
        program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
        assert program, "install mosquitto"
        self.process = subprocess.Popen([*DIES_WITH_US, program, "-c", config])
        wait_for(self._is_listening)
        return self

    def stop(self, *, cleanly=False):
        (self.process.terminate if cleanly else self.process.kill)()
        self.process.wait()

    def subscribe(self, topic="#"):
        """A client with a lasting session. Its `heard` fills with (topic, payload, retained)."""
        client = Client(CallbackAPIVersion.VERSION2, f"t{len(self._clients)}", clean_session=False)
        client.heard, subscribed = [], threading.Event()

        def hear(_client, _data, message):
            text = message.payload.decode(errors="replace")
            payload = json.loads(text) if text[:1] in ("{", "[") else text
            client.heard.append((message.topic, payload, message.retain))

        client.on = lambda end: [p for topic, p, _ in client.heard[:] if topic.endswith(end)]
        client.on_message, client.on_subscribe = hear, lambda *_: subscribed.set()
        client.reconnect_delay_set(1, 1)
        client.connect(LOOPBACK, self.port)
        client.subscribe(topic, 1)
        client.loop_start()
        assert subscribed.wait(30)
        self._clients.append(client)
        return client

    def close(self):
        for client in self._clients:
            client.disconnect()
        if self.process:
            self.stop()

    def _is_listening(self):
        assert self.process.poll() is None, "mosquitto has ended"
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, self.port)) == 0


@pytest.fixture
def mosquitto(tmp_path):
    """Not started yet, so that a test can change its settings."""
    with closing(Mosquitto(tmp_path)) as broker:
        yield broker


class WebReceiver(ThreadingHTTPServer):
    """Answers with `status` once `awake` is set. `posts` holds those that it accepted."""

    def __init__(self, context=None):
        super().__init__((LOOPBACK, 0), _Recorder)
        if context:
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if context else 'http'}://{LOOPBACK}:{self.server_port}"
        self.status, self.posts, self.attempts, self.awake = 200, [], [], threading.Event()
        self.retry_after = None
        self.awake.set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def alerts(self):
        return [json.loads(post.body) for post in self.posts]

    @property
    def kinds(self):
        return [alert["kind"] for alert in self.alerts]

    def close(self):
        self.awake.set()
        self.shutdown()
        self.server_close()


class _Recorder(BaseHTTPRequestHandler):
    def do_POST(self):
        self.body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.arrived_s, status = time.monotonic(), self.server.status
        self.server.attempts.append(self)
        self.server.awake.wait()
        if status == 200:
            self.server.posts.append(self)
        self.send_response(status)
        if self.server.retry_after:
            self.send_header("Retry-After", self.server.retry_after)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def do_GET(self):
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def web_receiver(monkeypatch):
    monkeypatch.setenv("no_proxy", LOOPBACK)
    with closing(WebReceiver()) as receiver:
        yield receiver
