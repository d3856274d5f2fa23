"""The output blocks, as settings and as Companion make them."""

import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack

import httpx
import numpy as np
import pytest
import yaml
from conftest import ROOT
from gnuradio import drodetect
from gnuradio.drodetect.station.flowgraph import DetectorFlowgraph, Input
from gnuradio.drodetect.station.outputs import add_outputs
from gnuradio.drodetect.station.settings import load_settings
from gnuradio.drodetect.store.log import Log
from gnuradio.drodetect.store.log_reader import LogReader
from support_core import RATE, save_tone_model, write_sound
from support_devices import wait_for
from support_outputs import LOOPBACK, free_port, mosquitto, web_receiver  # noqa: F401

# ruff: noqa: F811


@pytest.fixture
def tak():
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind((LOOPBACK, 0))
        receiver.settimeout(30)
        yield receiver


def load(folder, text):
    (folder / "station.toml").write_text(text)
    return load_settings(folder / "station.toml")


def wait_for_drone(tak):
    while b"Drone near gate" not in tak.recv(9000):
        pass


def test_settings_wire_every_output_and_all_agree_on_the_event(
    tmp_path, mosquitto, web_receiver, tak, monkeypatch
):
    monkeypatch.setattr("gnuradio.drodetect.alerts.outbox._CLOSING_S", 30.0)
    client = mosquitto.start().subscribe()
    text = f"""
        station = {{name = "gate", latitude_deg = 47, longitude_deg = 8}}
        page.port = 0
        mqtt.url = "{mosquitto.url}"
        cot.url = "udp://{LOOPBACK}:{tak.getsockname()[1]}"
        webhook.url = "{web_receiver.url}/hush"
        command = {{program = "tee", args = ["{tmp_path}/hush"]}}
    """
    settings, log = load(tmp_path, text), tmp_path / "log"
    model = save_tone_model(tmp_path / "m.onnx")
    microphone = drodetect.audio_file_source(write_sound(tmp_path / "a.wav", 10, [(2, 8)]))
    np.ones(4_000_000, np.int8).tofile(tmp_path / "a.cs8")
    radio = drodetect.iq_file_source(tmp_path / "a.cs8", 8e6)
    inputs = {"audio": Input.of_sound(microphone, RATE, model), "rf": Input.of_iq(radio, 8e6)}
    flowgraph = DetectorFlowgraph(inputs, live=False)
    with Log(log) as writer, ExitStack() as stack:
        run = drodetect.Run(station=settings.station.name, place=settings.station.place)
        url = add_outputs(flowgraph, settings, run, writer, stack)
        drodetect.run(flowgraph)

    wait_for(lambda: len(client.on("/alert")) == 2)
    wait_for_drone(tak)
    with LogReader(log) as reader:
        (event,) = reader.events()
    assert {a["event"]["id"] for a in client.on("/alert") + web_receiver.alerts} == {event["id"]}
    assert web_receiver.kinds == ["alarm", "alarm_end"]
    assert json.loads((tmp_path / "hush").read_text())["id"] == web_receiver.alerts[0]["id"]
    state = httpx.get(f"{url}api/state", trust_env=False, verify=False, timeout=30).json()
    assert {column["sensor"] for column in state["last_minute"]["columns"]} == {"audio", "rf"}
    assert (state["state"], len(state["receivers"])) == ("finished", 4)
    assert "hush" not in json.dumps(state) + repr(settings)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('mqtt = {url = "mqtt://127.0.0.1", pasword = "hush"}', "unknown setting"),
        ('mqtt.url = "http://me:hush@127.0.0.1"', "must look like mqtt://"),
        ('cot.url = "udp://127.0.0.1"', "needs latitude_deg"),
        ("station.latitude_deg = 47", "needs both"),
        ("station = {latitude_deg = 97, longitude_deg = 0}", "between -90 and 90"),
        ('station.name = "a/b"', "none of / "),
        ('page.host = "0.0.0.0"', "needs a token"),
        ('page.token = "hush"', "16 characters"),
    ],
)
def test_bad_settings_are_refused_without_quoting_a_secret(tmp_path, text, cause):
    with pytest.raises(drodetect.InputError, match=cause) as refusal:
        load(tmp_path, text)
    assert "hush" not in str(refusal.value)


def test_a_companion_flowgraph_with_every_output(tmp_path, mosquitto, web_receiver, tak):
    client = mosquitto.start().subscribe()
    shared = {"run": "here", "log": tmp_path / "log"}
    outputs = {
        "mqtt_output": {"url": mosquitto.url},
        "cot_output": {"url": f"udp://{LOOPBACK}:{tak.getsockname()[1]}"},
        "webhook_output": {"url": web_receiver.url, "body": "text"},
        "command_output": {"command": ["tee", str(tmp_path / "told")], "kinds": ["alarm_end"]},
        "live_page": {"port": 0, "audio_rate": RATE},
    }
    parts = {
        "audio_file_source": {"path": write_sound(tmp_path / "a.wav", 10, [(2, 8)])},
        "audio_chain": {"sample_rate": RATE, "model": save_tone_model(tmp_path / "m.onnx")},
        "fusion": {},
        "event_log": {"path": shared["log"], "run": "here"},
        **{name: shared | parameters for name, parameters in outputs.items()},
    }

    def block(name, kind, /, **parameters):
        texts = {key: str(value) for key, value in parameters.items()}
        return {"name": name, "id": kind, "parameters": texts, "states": {"state": "enabled"}}

    place = {"station": "gate", "latitude_deg": 47, "longitude_deg": 8, "replay": True}
    graph = {
        "options": block("", "", id="alerts", generate_options="no_gui", run_options="run"),
        "blocks": [
            block("here", "variable_drodetect_station", **place),
            *(block(f"the_{n}", f"drodetect_{n}", **parameters) for n, parameters in parts.items()),
        ],
        "connections": [
            ["the_audio_file_source", "0", "the_audio_chain", "0"],
            ["the_audio_file_source", "0", "the_live_page", "0"],
            ["the_audio_chain", "scores", "the_fusion", "in"],
            ["the_fusion", "records", "the_event_log", "in"],
            *(["the_event_log", "records", f"the_{name}", "in"] for name in outputs),
        ],
        "metadata": {"file_format": 1},
    }
    del graph["options"]["name"], graph["options"]["id"]
    pytest.importorskip("gnuradio.grc", reason="this GNU Radio has no Companion")
    (tmp_path / "alerts.grc").write_text(yaml.safe_dump(graph))
    compiler = [sys.executable, shutil.which("grcc"), "-o", tmp_path, tmp_path / "alerts.grc"]
    subprocess.run(compiler, env=os.environ | {"GRC_BLOCKS_PATH": str(ROOT / "grc")}, check=True)
    subprocess.run([sys.executable, tmp_path / "alerts.py"], check=True)
    assert json.loads((tmp_path / "told").read_text())["kind"] == "alarm_end"

    assert [post.body for post in web_receiver.posts] == [
        "[replay] gate: drone detected by microphone",
        "[replay] gate: drone gone after 6 s",
    ]
    wait_for(lambda: len(client.on("drodetect/gate/alert")) == 2)
    wait_for_drone(tak)
