import socket
import ssl
from datetime import datetime
from pathlib import Path

import pytest
from gnuradio.drodetect.alerts.address import TlsFiles
from gnuradio.drodetect.alerts.cot import CotSender
from gnuradio.drodetect.alerts.cot_markers import CotMarkers
from gnuradio.drodetect.alerts.messages import event_alert, sensor_alert, status_message
from gnuradio.drodetect.errors import InputError
from gnuradio.drodetect.place import Place
from gnuradio.drodetect.records import Health, SensorStatus, Status
from gnuradio.drodetect.store.run import Run
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree
from support_devices import wait_for
from support_outputs import LOOPBACK, alarm, announcing, make_certificate, server_context

SCHEMA = etree.XMLSchema(file=str(Path(__file__).with_name("cot_event.xsd")))
PLACE = Place(48.1, -1e-6)


def valid(text):
    event = etree.fromstring(text)
    SCHEMA.assertValid(event)
    return event


def remarks_until(stream, last):
    """The text of each alert on a stream, up to the one that holds `last`."""
    stream.settimeout(30)
    received = b""
    while not (last.encode() in received and received.endswith(b"</event>")):
        piece = stream.recv(65536)
        assert piece
        received += piece
    events = [valid(text + b"</event>") for text in received.split(b"</event>")[:-1]]
    texts = [event.findtext("detail/remarks", "") for event in events]
    return [t.removeprefix("gate: ") for t in texts if t.startswith("gate") and "still" not in t]


@given(st.text(), st.floats(-90, 90), st.floats(-180, 180), st.floats(0.1, 1e5), st.booleans())
def test_every_event_is_valid(text, latitude_deg, longitude_deg, radius_m, replay):
    run = Run(station=text, replay=replay, place=Place(latitude_deg, longitude_deg))
    down = SensorStatus("down", text)
    messages = [
        event_alert(run, alarm()),
        event_alert(run, alarm(end_s=5.0)),
        sensor_alert(run, 1, "rf", down, 0.0),
        status_message(run, Status(0, "drone", {"rf": down}, alarm()), silenced=False),
    ]
    events = [valid(xml) for message in messages for xml in CotMarkers(radius_m).events(message)]
    assert [event.get("opex") for event in events] == ["s" if replay else None] * 6
    assert float(events[0].find("point").get("lat")) == pytest.approx(latitude_deg, abs=1e-7)


def test_the_schema_can_fail():
    (xml,) = CotMarkers(200.0).events(event_alert(Run(place=PLACE), alarm()))
    with pytest.raises(etree.DocumentInvalid):
        valid(xml.replace(b'lon="-0.0000010"', b'lon="-1e-06"'))


def test_over_udp_the_end_replaces_the_alarm_and_deletes_it():
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind((LOOPBACK, 0))
        receiver.settimeout(30)
        run = Run(replay=True, place=PLACE)
        url = f"udp://{LOOPBACK}:{receiver.getsockname()[1]}"
        with announcing(run, CotSender(url, run=run, radius_m=150)) as announcer:
            announcer.push(alarm())
            announcer.push(alarm(end_s=5.0))
            begun, ended, deletion = (valid(receiver.recv(9000)) for _ in range(3))
    assert begun.get("uid") == ended.get("uid") and begun.get("time") <= ended.get("time")
    assert (begun.get("type"), begun.find("point").get("ce")) == ("a-u-A-M-H-Q", "150.0")
    lives = [
        datetime.fromisoformat(event.get("stale")) - datetime.fromisoformat(event.get("time"))
        for event in (begun, ended)
    ]
    assert [round(life.total_seconds()) for life in lives] == [60, 5]
    assert (deletion.get("type"), deletion.find("detail")[1].tag) == ("t-x-d-d", "__forcedelete")
    link = {"uid": begun.get("uid"), "type": begun.get("type"), "relation": "none"}
    assert deletion.find("detail/link").attrib == link


@pytest.mark.parametrize("scheme", ["tcp", "tls"])
def test_a_server_that_returns_gets_what_it_missed(scheme, tmp_path):
    certificate, key = make_certificate(tmp_path)
    context = server_context(certificate, key)
    context.verify_mode = ssl.CERT_REQUIRED
    context.load_verify_locations(certificate)

    def accept(server):
        server.settimeout(30)
        stream = server.accept()[0]
        return context.wrap_socket(stream, server_side=True) if scheme == "tls" else stream

    server, run = socket.create_server((LOOPBACK, 0)), Run(station="gate", place=PLACE)
    port, tls = server.getsockname()[1], TlsFiles(certificate, certificate, key)
    sender = CotSender(
        f"{scheme}://{LOOPBACK}:{port}", run=run, tls=tls if scheme == "tls" else None
    )
    with announcing(run, sender) as announcer:
        announcer.push(alarm())
        with accept(server) as stream:
            assert remarks_until(stream, "detected") == ["drone detected by microphone"]
            server.close()
        announcer.push(Health("rf", "down"))
        announcer.push(alarm(end_s=5.0))
        wait_for(lambda: sender.problem)
        with socket.create_server((LOOPBACK, port)) as server, accept(server) as stream:
            assert remarks_until(stream, "gone") == [
                "drone detected by microphone",
                "radio is down",
                "drone gone after 4 s",
            ]


def test_it_needs_a_position():
    with pytest.raises(InputError, match="needs the station's position"):
        CotSender(f"udp://{LOOPBACK}:1", run=Run())
