"""What users do with the stored files. Each scenario gives what the program put out, as JSON.

`python tests/golden/scenarios.py PYTHON GRC_FOLDER`, with `tests` on PYTHONPATH, pins what another
installation puts out. 0.1.0/outputs was pinned in that way from commit 9ea9989.
"""

import csv
import hashlib
import io
import json
import os
import re
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import urllib.request
from contextlib import ExitStack, closing
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import soundfile
import yaml
from support_devices import PrivatePulse, StandInHackRF, noise, wait_for
from support_outputs import DIES_WITH_US, LOOPBACK, Mosquitto, WebReceiver

RELEASE = Path(__file__).with_name("0.1.0")
SOUND_MODELS = ("default", "adapted", "mfcc-svm", "masked-log-mel-svm", "pcen-svm", "network")
# The first channel is named, so that a score depends on nothing but the file and the model.
PINNED_SOUND = ("--channel", 0, "--audio-model", "models/default.onnx")


class User:
    """Works on a copy of the stored files, with one installation of the program."""

    def __init__(self, folder, python, grc_folder):
        self.folder = shutil.copytree(RELEASE / "stored", Path(folder) / "stored")
        self.python, self.grc_folder = [python, "-P"], Path(grc_folder)
        self.drodetect = [*self.python, "-m", "gnuradio.drodetect"]

    def output(self, *command, **options):
        result = subprocess.run(
            list(map(str, command)), cwd=self.folder, capture_output=True, text=True, **options
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    def run(self, *arguments):
        return self.output(*self.drodetect, *arguments)

    def detect(self, *arguments):
        return json_lines(self.run("detect", "--json", "--windows", *arguments))


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def recordings(user):
    return user.detect("features", "iq", *PINNED_SOUND, "--rf-model", "models/psd-svm.onnx")


def sound_models(user):
    sound = ("features/audio.wav", "--channel", 0)
    return {
        name: user.detect(*sound, "--audio-model", f"models/{name}.onnx") for name in SOUND_MODELS
    }


def site_and_rule(user):
    return user.detect(
        "features", *PINNED_SOUND, "--rf-site", "emitters.json", "--fusion", "fusion.json"
    )


def exports(user):
    tables = {}
    for what in ("events", "windows", "health"):
        export = ("export", "station/log.sqlite", "--what", what)
        tables[f"{what}.jsonl"] = json_lines(user.run(*export, "--format", "jsonl"))
        user.run(*export, "--out", "out.csv")
        text = (user.folder / "out.csv").read_bytes().decode()
        tables[f"{what}.csv"] = list(csv.reader(io.StringIO(text, newline="")))
    return tables


def replay_by_mqtt(user):
    with closing(Mosquitto(user.folder)) as broker:
        client = broker.start().subscribe()
        user.detect("features", *PINNED_SOUND, "--mqtt", broker.url)
        wait_for(lambda: any(alert["kind"] == "alarm_end" for alert in client.on("/alert")))
    return [{"topic": topic, "payload": payload} for topic, payload, _ in client.heard]


def flowgraph(user):
    environment = os.environ | {"GRC_BLOCKS_PATH": str(user.grc_folder)}
    user.output(*user.python, shutil.which("grcc"), "-o", ".", "my_flowgraph.grc", env=environment)
    return {
        "records": json_lines(user.output(user.python[0], "my_flowgraph.py")),
        "seen": sorted(set((user.folder / "seen.txt").read_text().split())),
        "logged": json_lines(user.run("export", "my.sqlite", "--format", "jsonl")),
    }


def names(user):
    """Commands with their options, and blocks with their parameters and message ports."""
    found = {}
    for command in re.findall(r"^  (\w+)  ", user.run("--help").partition("Commands:")[2], re.M):
        options = user.run(command, "--help").partition("Options:")[2]
        found[command] = re.findall(r"(?:^  |/ )(--[\w-]+)", options, re.M)
    for path in sorted(user.grc_folder.glob("*.block.yml")):
        block = yaml.safe_load(path.read_text())
        parts = (part for key in ("parameters", "inputs", "outputs") for part in block.get(key, ()))
        found[block["id"]] = [part["id"] for part in parts if "id" in part]
    return found


def station(user):
    """`monitor` on the stored settings and log. A drone passes, then the radio is plugged in."""
    with ExitStack() as stack:
        pulse = stack.enter_context(closing(PrivatePulse()))
        sound, _ = soundfile.read(user.folder / "features/audio.wav", dtype="int16")
        pulse.sound = np.pad(sound, ((0, 0), (1, 1)))
        hackrf = StandInHackRF(user.folder / "hackrf")
        hackrf.fault("unplugged")
        broker = stack.enter_context(closing(Mosquitto(user.folder))).start()
        client = broker.subscribe()
        web = stack.enter_context(closing(WebReceiver()))
        tak = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        tak.bind((LOOPBACK, 0))
        _move_receivers(
            user, {1883: broker.port, 6969: tak.getsockname()[1], 8080: web.server_port}
        )

        environment = os.environ | pulse.environment | hackrf.environment | {"no_proxy": LOOPBACK}
        command = [*DIES_WITH_US, *user.drodetect, "monitor", "--config", "station.toml", "--json"]
        with (user.folder / "out").open("w") as out, (user.folder / "err").open("w") as err:
            monitor = subprocess.Popen(
                command,
                cwd=user.folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
            )
        stack.callback(monitor.wait)
        stack.callback(monitor.kill)

        def heard(topic, **fields):
            assert monitor.poll() is None, (user.folder / "err").read_text()
            return any(fields.items() <= message.items() for message in client.on(topic))

        wait_for(lambda: heard("/alert", kind="sensor_down", sensor="rf"), 120)
        wait_for(lambda: heard("/bearing") and heard("/status", state="drone"), 120)
        status = client.on("/status")[-1]
        pulse.sound = noise(16_000, 6, 100, np.int16)
        wait_for(lambda: heard("/alert", kind="alarm_end", run=status["run"]), 120)
        hackrf.fault("")
        wait_for(lambda: heard("/alert", kind="sensor_up", sensor="rf", run=status["run"]), 120)
        wait_for(lambda: sum("radio is back" in post.body for post in web.posts) >= 2)
        retained = broker.subscribe()
        wait_for(lambda: retained.on("/status") and retained.on("/recent"))
        evidence = _stored_evidence(re.search(r"http://\S+", (user.folder / "err").read_text())[0])
        monitor.terminate()
        assert monitor.wait(60) == 0
        wait_for(lambda: "offline" in client.on("/availability"))

        def by_kind(messages):
            """This run's first of each. A busy machine may put the microphone down as well."""
            own = [m for m in messages if m["run"] == status["run"] and m.get("sensor") != "audio"]
            return {message["kind"]: message for message in reversed(own)}

        posts = [post for post in web.posts if post.path == "/drones"]
        alerts = [json.loads(post.body) for post in posts]
        assert [post.headers["Idempotency-Key"] for post in posts] == [a["id"] for a in alerts]
        texts = [post for post in web.posts if post.path == "/phone"]
        assert {post.body for post in texts} >= {a["text"] for a in by_kind(alerts).values()}
        return {
            "undelivered": alerts[:2],
            "webhook": by_kind(alerts),
            "headers": [
                {name: post.headers[name] for name in ("Content-Type", "Authorization")}
                for post in (posts[0], texts[0])
            ],
            "mqtt": by_kind(client.on("/alert")),
            "recent": by_kind(client.on("/recent")[-1]),
            "bearing": client.on("/bearing")[0],
            "status": status,
            "availability": client.on("/availability"),
            "retained": sorted(topic for topic, _, is_kept in retained.heard if is_kept),
            "home_assistant": {t: p for t, p, _ in client.heard if t.startswith("homeassistant")},
            "tak": _first_markers(tak),
            "radio": {
                key: hackrf.calls(key)[-1] for key in ("rate", "filter", "amp", "lna", "vga")
            },
            "evidence": evidence,
        }


def _move_receivers(user, ports):
    """The log keeps waiting alerts under a digest of their receiver's URL, which has to follow."""
    settings = user.folder / "station.toml"
    settings.write_text(
        re.sub(r"0\.1:(\d+)", lambda match: f"0.1:{ports[int(match[1])]}", settings.read_text())
    )
    new, old = (
        hashlib.sha256(f"http://{LOOPBACK}:{port}/drones".encode()).hexdigest()[:12]
        for port in (ports[8080], 8080)
    )
    with closing(sqlite3.connect(user.folder / "station/log.sqlite")) as log, log:
        log.execute("UPDATE outbox SET receiver = ? WHERE receiver = ?", (new, old))


def _stored_evidence(page_url):
    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    browser.addheaders = [("Authorization", "Bearer sixteen-characters-or-more")]
    digests = {}
    for kind in ("audio", "audio_picture", "rf_picture"):
        with browser.open(f"{page_url}api/events/000000000001-1/{kind}", timeout=60) as file:
            digests[kind] = hashlib.sha256(file.read()).hexdigest()
    return digests


def _first_markers(tak):
    tak.settimeout(30)
    markers = {}
    while not markers.keys() >= {"a-f-G-E-S", "a-u-A-M-H-Q"}:
        event = ElementTree.fromstring(tak.recv(65536))
        markers.setdefault(event.get("type"), {part.tag: part.attrib for part in event.iter()})
    return markers


SCENARIOS = [
    recordings,
    sound_models,
    site_and_rule,
    exports,
    replay_by_mqtt,
    flowgraph,
    names,
    station,
]

if __name__ == "__main__":
    for scenario in SCENARIOS:
        with tempfile.TemporaryDirectory() as scratch:
            text = json.dumps(scenario(User(scratch, *sys.argv[1:])), indent=1, ensure_ascii=False)
        (RELEASE / "outputs" / f"{scenario.__name__}.json").write_text(text + "\n")
