"""Identified drones in TAK, Home Assistant and exports, from fusion's own records."""

import csv
import io
import json
from pathlib import Path

import pytest
from gnuradio.drodetect.alerts.announcer import Announcer
from gnuradio.drodetect.alerts.cot_markers import CotMarkers
from gnuradio.drodetect.alerts.home_assistant import discovery_configs
from gnuradio.drodetect.alerts.outbox import Outbox
from gnuradio.drodetect.decision.drones import DroneRule
from gnuradio.drodetect.decision.fusion import Fusion
from gnuradio.drodetect.place import Place
from gnuradio.drodetect.records import ChainState, Sighting
from gnuradio.drodetect.store.log import Log
from gnuradio.drodetect.store.run import Run
from jinja2.sandbox import ImmutableSandboxedEnvironment
from lxml import etree
from support_outputs import HOSTILE, window

SCHEMA = etree.XMLSchema(file=str(Path(__file__).with_name("cot_event.xsd")))
GATE = Place(47.0, 8.0)
OURS, OTHER = "1581F6N8A00000000001", "1581F6N8A00000000002"


def seen(time_s, serial=OTHER, **fields):
    """It flies north at 11 m/s."""
    position = {"latitude_deg": 47 + time_s * 1e-4, "longitude_deg": 8.001, "accuracy_m": 3.0}
    pilot = {"operator_latitude_deg": 46.998, "operator_longitude_deg": 8.0002}
    motion = {"altitude_m": 450.0, "height_m": 30.0, "track_deg": 0.0, "speed_m_s": 11.0}
    fields = {"model": "DJI Air 3", "airborne": True} | position | pilot | motion | fields
    return Sighting("rf", time_s, "remote-id", serial, sender=serial, **fields)


def decided(sightings, loud=(), faint=()):
    """Two minutes, with a sighting or several in each second."""
    fusion = Fusion(drone_rule=DroneRule([OURS], place=GATE))
    given = [ChainState("audio", True)]
    for second in range(1, 120):
        score = 9 if second in loud else -1 if second in faint else -9
        given += [*sightings(second - 0.5), window(second, score, possible_threshold=-2.0)]
    return [out for record in given for out in fusion.push(record)] + fusion.finish()


class Collector(Outbox):
    def __init__(self):
        super().__init__("collector", "", None)
        self.sent = []

    def _deliver(self, message):
        self.sent.append(message)

    put = offer = _deliver


def messages(records):
    collector = Collector()
    announcer = Announcer(Run(station="gate", place=GATE), collector)
    for record in records:
        announcer.push(record)
    return json.loads(json.dumps(collector.sent))


def maps(sent):
    """After each message, the markers by callsign that a TAK client holds, but for the station."""
    markers, held = CotMarkers(200.0), {}
    for message in sent:
        for xml in markers.events(message):
            SCHEMA.assertValid(event := etree.fromstring(xml))
            assert len(xml) < 1472 or b"img" in xml  # One datagram.
            if event.get("type") == "t-x-d-d":
                del held[event.find("detail/link").get("uid")]
            elif event.get("uid") != "drodetect.gate":
                held[event.get("uid")] = event
        yield {event.find("detail/contact").get("callsign"): event for event in held.values()}


def test_tak_shows_the_drone_its_path_and_its_pilot_in_place_of_the_circle():
    sent = messages(decided(lambda t: [seen(t)] * (10 < t < 70), range(4, 12)))
    views = list(maps(sent))
    name = f"DJI Air 3 {OTHER}"
    assert list(dict.fromkeys(tuple(view) for view in views if view)) == [
        ("Drone near gate",),
        (name, f"Pilot of {name}"),
        (name, f"Pilot of {name}", f"Path of {name}"),
    ]
    drone, pilot, path = [view for view in views if view][-1].values()
    place = {"lat": "47.0069500", "lon": "8.0010000", "hae": "450.0", "ce": "3.0"}
    assert place.items() <= dict(drone.find("point").attrib).items()
    assert dict(drone.find("detail/track").attrib) == {"course": "0.0", "speed": "11.0"}
    assert (drone.get("type"), pilot.get("type")) == ("a-u-A-M-H-Q", "a-u-G")
    assert [pilot.find("point").get(key) for key in ("lat", "lon")] == ["46.9980000", "8.0002000"]
    points = [link.get("point") for link in path.findall("detail/link")]
    assert points == sorted(set(points)) and len(points) > 20 and points[-1] == "47.00695,8.00100"
    assert views[-1] == {}


def test_a_friendly_drone_is_shown_as_one_and_raises_no_alert():
    sent = messages(decided(lambda t: [seen(t, OURS)] * (t < 5)))
    assert {message["kind"] for message in sent} == {"status", "sighting"}
    views = list(maps(sent))
    types = {event.get("type") for view in views for event in view.values()}
    assert (types, views[-1]) == ({"a-f-A-M-H-Q", "a-f-G", "u-d-f"}, {})


def test_a_drone_without_a_position_keeps_the_circle_and_its_words_stay_text():
    lost = {"latitude_deg": None, "longitude_deg": None, "model": HOSTILE + "\0"}
    views = list(maps(messages(decided(lambda t: [seen(t, **lost)] * (t < 5)))))
    assert set(max(views, key=len)) == {"Drone near gate", f"Pilot of {HOSTILE}  {OTHER}"}
    assert views[-1] == {}


def test_a_take_off_point_is_not_called_the_pilot():
    sent = messages(decided(lambda t: [seen(t, operator_source="take-off")] * (t < 2)))
    assert f"Take-off point of DJI Air 3 {OTHER}" in max(maps(sent), key=len)
    status = next(message for message in sent if message.get("drones"))
    assert entities(status)["Pilot"][0] == "take-off point"


def entities(status):
    render = ImmutableSandboxedEnvironment().from_string
    return {
        config["name"]: (
            render(config["value_template"]).render(value_json=status),
            json.loads(render(config["json_attributes_template"]).render(value_json=status)),
        )
        for config in discovery_configs("gate", "drodetect/gate").values()
        if config.get("json_attributes_topic") == "drodetect/gate/status"
    }


def test_home_assistant_names_every_drone_and_places_the_stranger():
    sent = messages(decided(lambda t: [seen(t, OURS, longitude_deg=7.99), seen(t)] * (t < 5)))
    statuses = [message for message in sent if message["kind"] == "status"]
    shown = entities([status for status in statuses if len(status["drones"]) == 2][-1])
    state, attributes = shown["Identity"]
    assert state == f"DJI Air 3 {OTHER}; DJI Air 3 {OURS} (friendly)"
    assert (attributes["longitude"], attributes["serials"]) == (8.001, [OTHER, OURS])
    assert shown["Pilot"] == ("located", {"latitude": 46.998, "longitude": 8.0002})
    quiet = entities(statuses[-1])
    assert (quiet["Identity"][0], quiet["Pilot"]) == ("none", ("none", {}))
    assert "latitude" not in quiet["Identity"][1]


def test_home_assistant_gets_no_state_longer_than_it_takes():
    crowd = messages(decided(lambda t: [seen(t, f"{OTHER}{n}") for n in range(20)] * (t < 1)))
    status = max((m for m in crowd if m["kind"] == "status"), key=lambda m: len(m["drones"]))
    assert len(entities(status)["Identity"][0]) == 255


def test_exports_carry_identity_and_positions(tmp_path, drodetect_cli):
    run = Run(start_utc=1e9, replay=True)
    with Log(tmp_path / "log") as log:
        for record in decided(lambda t: [seen(t, model=HOSTILE)] * (t < 2), faint=range(101, 108)):
            log.write(run, record)

    def table(what):
        text = drodetect_cli("export", tmp_path / "log", "--what", what).stdout
        return list(csv.DictReader(io.StringIO(text)))

    (event,), (first, _) = table("events"), table("sightings")
    assert event["serials"] == OTHER
    assert event["drones"].startswith(f"'{HOSTILE} {OTHER} at 47.00015, 8.00100, 30 m up")
    assert (first["time_utc"], first["model"]) == ("2001-09-09T01:46:40.500Z", f"'{HOSTILE}")
    assert float(first["latitude_deg"]) == pytest.approx(47.00005)
    assert (first["serial"], first["operator_longitude_deg"], first["track"]) == (
        OTHER,
        "8.0002",
        "1",
    )
    (spell,) = table("possibles")
    assert 100 <= float(spell["start_s"]) < float(spell["end_s"]) <= 120
    line = drodetect_cli("export", tmp_path / "log", "--format", "jsonl").stdout
    assert json.loads(line)["drones"][0]["sighting"]["operator_latitude_deg"] == 46.998
