"""Against a real Mosquitto."""

import signal
import subprocess
import sys
from contextlib import closing

import jinja2
from gnuradio.drodetect.alerts.address import TlsFiles
from gnuradio.drodetect.alerts.mqtt import MqttPublisher
from gnuradio.drodetect.records import Health
from gnuradio.drodetect.store.run import Run
from support_core import save_tone_model, write_sound
from support_devices import wait_for
from support_outputs import (
    DIES_WITH_US,
    alarm,
    announcing,
    make_certificate,
    mosquitto,  # noqa: F401
    window,
)
from support_site import ServedHub

# ruff: noqa: F811


def station(mosquitto, name="gate", **options):
    run = Run(station=name)
    return announcing(run, MqttPublisher(mosquitto.url, run=run, **options))


def first_arrivals(client):
    return [a["id"].split("-", 1)[1] for a in {a["id"]: a for a in client.on("/alert")}.values()]


def test_a_broker_restart_in_the_middle_of_an_event_loses_nothing(mosquitto, tmp_path):
    mosquitto.settings += ["persistence true", f"persistence_location {tmp_path}/"]
    client = mosquitto.start().subscribe()
    with station(mosquitto) as announcer:
        announcer.push(alarm(1))
        wait_for(lambda: client.on("/alert"))
        mosquitto.stop(cleanly=True)
        for record in (Health("rf", "down"), alarm(1, end_s=5.0), alarm(2, 20.0)):
            announcer.push(record)
        mosquitto.start()
        announcer.push(alarm(2, 20.0, 25.0))
        wait_for(lambda: "2-end" in first_arrivals(client))
        wait_for(lambda: client.on("/availability")[-1] == "online")
    assert first_arrivals(client) == ["1-alarm", "health-1", "1-end", "2-alarm", "2-end"]
    wait_for(lambda: client.on("/availability")[-1] == "offline")


def test_a_hub_catches_up_on_what_a_killed_broker_swallowed(mosquitto, tmp_path):
    client = mosquitto.start().subscribe()
    with station(mosquitto) as announcer:
        announcer.push(alarm(1))
        wait_for(lambda: client.on("/alert"))
        mosquitto.process.send_signal(signal.SIGSTOP)  # It takes bytes, and acknowledges none.
        for record in (alarm(1, end_s=5.0), alarm(2, 100.0), alarm(2, 100.0, 107.0)):
            announcer.push(record)
        mosquitto.stop()
        late = mosquitto.start().subscribe("drodetect/gate/recent")
        wait_for(lambda: any(len(recent) == 4 for recent in late.on("/recent")))
        with closing(ServedHub(tmp_path, mosquitto.url).start()) as hub:
            wait_for(lambda: [i["state"] for i in hub.incidents()] == ["ended"] * 2)
            assert [round(i["end_utc"] - i["start_utc"]) for i in hub.incidents()] == [7, 4]


def test_a_killed_station_goes_offline_by_its_will(mosquitto):
    client = mosquitto.start().subscribe()
    script = f"""
from gnuradio.drodetect.alerts.mqtt import MqttPublisher, Run
MqttPublisher({mosquitto.url!r}, run=Run()).start()
input()
"""
    with subprocess.Popen([*DIES_WITH_US, sys.executable, "-c", script], stdin=-1) as process:
        wait_for(lambda: client.on("drodetect/station/availability") == ["online"])
        process.kill()
    wait_for(lambda: client.on("drodetect/station/availability") == ["online", "offline"])


def test_home_assistant_can_discover_it_and_deaf_is_not_safe(mosquitto):
    mosquitto.start()
    with station(mosquitto, "Süd gate") as announcer:
        client = mosquitto.subscribe()
        wait_for(lambda: len(client.on("/config")) >= 6)
        configs = {t: config for t, config, _ in client.heard if t.startswith("homeassistant/")}

        def entities():
            return [
                jinja2.Template(c["value_template"]).render(
                    value_json=client.on(c["state_topic"])[-1]
                )
                for c in configs.values()
                if c["name"] in ("Drone", "Sensor down", "State")
            ]

        for records, expected in (
            ([window(1.0)], ["OFF", "OFF", "clear"]),
            ([alarm()], ["ON", "OFF", "drone"]),
            ([alarm(end_s=3.0), Health("audio", "down")], ["None", "ON", "deaf"]),
        ):
            for record in records:
                announcer.push(record)
            wait_for(lambda expected=expected: client.on("/status") and entities() == expected)
    for topic, config in configs.items():
        assert topic.isascii() and " " not in topic and len(topic.split("/")) == 5
        assert client.on(config["availability_topic"])[0] == "online"
    assert len({config["unique_id"] for config in configs.values()}) == 6


def test_tls_and_password(mosquitto, tmp_path, monkeypatch, caplog):
    certificate, key = make_certificate(tmp_path)
    passwords = tmp_path / "passwords"
    subprocess.run(["mosquitto_passwd", "-b", "-c", passwords, "me", "hush"], check=True)
    mosquitto.settings = [f"certfile {certificate}", f"keyfile {key}", f"password_file {passwords}"]
    url, trust = mosquitto.start().url.replace("mqtt://", "mqtts://me@"), TlsFiles(certificate)
    monkeypatch.setenv("DRODETECT_MQTT_PASSWORD", "hush")
    for options, problem in (
        ({}, "CERTIFICATE_VERIFY_FAILED"),
        ({"tls": trust, "password": "hush-hush"}, "Not authorized"),
        ({"tls": trust}, None),
    ):
        run = Run()
        publisher = MqttPublisher(url, run=run, **options)
        with announcing(run, publisher) as announcer:
            announcer.push(alarm())
            wait_for(lambda p=publisher: p.problem or not p.waiting)
            assert problem in publisher.problem if problem else publisher.waiting == 0
    assert "Not authorized" in caplog.text and "hush" not in caplog.text


def test_detect_publishes_a_replay_and_says_when_it_cannot(mosquitto, tmp_path, drodetect_cli):
    client = mosquitto.start().subscribe()
    files = [write_sound(tmp_path / name, 10, [(2, 8)]) for name in ("a.wav", "b.wav")]
    command = ["detect", *files, "--audio-model", save_tone_model(tmp_path / "model.onnx")]
    command += ["--jobs", 1, "--mqtt", mosquitto.url]
    drodetect_cli(*command)
    wait_for(lambda: len(client.heard) == 4)
    told = [(a["kind"], a["recording"], a["replay"]) for a in client.on("/alert")]
    assert told == [(kind, str(file), True) for file in files for kind in ("alarm", "alarm_end")]
    mosquitto.stop()
    failed = drodetect_cli(*command, status=1)
    assert f"{mosquitto.url}: cannot reach the MQTT broker (Connection refused)" in failed.stderr
