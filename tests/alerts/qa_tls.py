"""Certificates as TAK Server makes them: keys with a password, and a server known by one name."""

import socket
import ssl
import subprocess
from contextlib import closing

import pytest
from gnuradio.drodetect.alerts.cot import CotSender
from gnuradio.drodetect.alerts.mqtt import MqttPublisher
from gnuradio.drodetect.alerts.webhook import WebhookSender
from gnuradio.drodetect.errors import InputError
from gnuradio.drodetect.place import Place
from gnuradio.drodetect.station.settings import load_settings
from gnuradio.drodetect.store.run import Run
from support_devices import wait_for
from support_outputs import LOOPBACK, WebReceiver, alarm, announcing, mosquitto  # noqa: F401

# ruff: noqa: F811

RUN = Run(place=Place(47.0, 8.0))
KEYS = {"ca_file": "ca.pem", "cert_file": "user.pem", "key_file": "user.key"}
KEYS |= {"key_password": "atakatak", "server_name": "takserver"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    signed = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE"
    for name, options in (
        ("ca", "-nodes"),
        ("takserver", f"-nodes {signed}"),
        ("user", f"-passout pass:atakatak {signed}"),
    ):
        request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -days 2"
        files = f"-subj /CN={name} -out {name}.pem -keyout {name}.key {options}"
        subprocess.run(f"{request} {files}".split(), cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture(scope="module")
def server_context(folder):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=folder / "ca.pem")
    context.load_cert_chain(folder / "takserver.pem", folder / "takserver.key")
    context.verify_mode = ssl.CERT_REQUIRED
    return context


def tls(folder, **changes):
    lines = [f'{key} = "{value}"' for key, value in (KEYS | changes).items()]
    (folder / "s.toml").write_text("\n".join(["[mqtt]", f'url = "mqtts://{LOOPBACK}"', *lines]))
    return load_settings(folder / "s.toml").mqtt.arguments()["tls"]


def test_tak(folder, server_context):
    with socket.create_server((LOOPBACK, 0)) as server:
        server.settimeout(30)
        url = f"tls://{LOOPBACK}:{server.getsockname()[1]}"
        with announcing(RUN, CotSender(url, run=RUN, tls=tls(folder))) as announcer:
            announcer.push(alarm())
            with server_context.wrap_socket(server.accept()[0], server_side=True) as stream:
                assert stream.getpeercert()["subject"] == ((("commonName", "user"),),)
                assert b"drone detected" in stream.recv(9000)


def test_mqtt_starts_again_after_a_stop(folder, mosquitto):
    files = {"cafile": "ca.pem", "certfile": "takserver.pem", "keyfile": "takserver.key"}
    mosquitto.settings += ["require_certificate true"]
    mosquitto.settings += [f"{key} {folder / name}" for key, name in files.items()]
    url = mosquitto.start().url.replace("mqtt:", "mqtts:")
    publisher = MqttPublisher(url, run=RUN, tls=tls(folder))
    for _ in range(2):
        with announcing(RUN, publisher) as announcer:
            announcer.push(alarm())
            wait_for(lambda: not publisher.waiting)
        assert (publisher.lost, publisher.problem) == (0, None)


@pytest.mark.parametrize("name", ["takserver", "", "another"])
def test_the_servers_name_is_still_checked(folder, server_context, monkeypatch, name):
    monkeypatch.setenv("no_proxy", LOOPBACK)
    with closing(WebReceiver(server_context)) as receiver:
        sender = WebhookSender(receiver.url, tls=tls(folder, server_name=name))
        with announcing(RUN, sender) as announcer:
            announcer.push(alarm())
            wait_for(lambda: sender.problem or not sender.waiting)
    assert bool(receiver.posts) == (name == "takserver")
    assert receiver.posts or "server_name" in sender.problem


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"key_password": ""}, "key_password"),
        ({"key_password": "hush"}, "key_password"),
        ({"cert_file": ""}, "needs its certificate"),
        ({"cert_file": "user.p12"}, r"\.pem and \.key"),
    ],
)
def test_keys_that_cannot_be_used_are_refused_with_the_cause(folder, changes, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        CotSender(f"tls://{LOOPBACK}:1", run=RUN, tls=tls(folder, **changes))
    assert "hush" not in str(refusal.value)
