"""What a hub makes of its stations' messages."""

import csv
import json
import math
import time
from contextlib import ExitStack, closing

import numpy as np
import pytest
from conftest import ROOT
from gnuradio.drodetect.alerts import messages
from gnuradio.drodetect.errors import InputError
from gnuradio.drodetect.hub import catch_up, presence
from gnuradio.drodetect.hub.hub import Hub
from gnuradio.drodetect.place import Place
from gnuradio.drodetect.records import Drone, SensorStatus, Sighting, Status
from gnuradio.drodetect.store import sync
from gnuradio.drodetect.store.incidents import Search, crossed_track, find_incidents
from gnuradio.drodetect.store.log import Log
from gnuradio.drodetect.store.log_reader import LogReader, Remark
from gnuradio.drodetect.store.run import Run
from gnuradio.drodetect.web.state import overall_state, page_state
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import html
from support_devices import wait_for
from support_flyby import START_UTC, STATIONS, fly_by, hear, miss_m
from support_outputs import alarm, free_port, mosquitto, window  # noqa: F401
from support_site import PLANE, MadeUpStation, ServedHub

# ruff: noqa: F811

OK = {"audio": SensorStatus("ok")}


class Desk:
    """A hub that is handed its messages, with no broker."""

    def __init__(self, folder):
        self.log_path = folder / "hub.sqlite"
        self.hub = Hub(f"mqtt://127.0.0.1:{free_port()}", self.log_path)
        self.hub._broker.problem = None
        self.hub._subscribe()
        self.close = self.hub.close

    def send(self, subject, message, **options):
        self.hub.receive(f"{message['station']}/{subject}", json.dumps(message).encode(), **options)

    def alert(self, run, event):
        self.send("alert", messages.event_alert(run, event))

    def bearings(self, run, azimuth_deg):
        for end_s in range(12, 18):
            heard = window(end_s, 5.0, azimuth_deg=azimuth_deg)
            self.send("bearing", messages.bearing_message(run, alarm(), heard))

    def status(self, run, event=None, sensors=OK, possible=False, **options):
        self.send("status", status_of(run, event, sensors, possible), **options)

    def state(self):
        self.hub._commit(is_beat=True)
        return page_state(self.hub.snapshot(), self.log_path)

    def incidents(self):
        self.hub._commit(is_beat=True)
        with LogReader(self.log_path) as log:
            return find_incidents(log, Search(), 100)[0]

    def groups(self):
        return sorted(incident["stations"] for incident in self.incidents())


def status_of(run, event=None, sensors=OK, possible=False):
    status = Status(0, "drone" if event else "clear", sensors, event, possible=possible)
    return messages.status_message(run, status, silenced=False)


def station_run(name, east_m=0.0, **options):
    place = Place(*PLANE.degrees(east_m, 0.0), 90.0)
    return Run(station=name, start_utc=time.time() // 1000 * 1000 - 1000, place=place, **options)


def drone(serial):
    sighting = Sighting("rf", 12.0, "remote-id", serial, track=1)
    return {"serials": (serial,), "drones": (Drone(1, sighting),)}


@pytest.fixture
def desk(tmp_path, monkeypatch):
    monkeypatch.setattr(presence, "SETTLE_S", 0.0)
    monkeypatch.setattr(presence, "ALARM_HOLD_S", 0.0)
    with closing(Desk(tmp_path)) as desk:
        yield desk


@settings(max_examples=12)
@given(order=st.permutations(list(range(10)) * 2))
def test_one_incident_a_drone_however_alerts_repeat(tmp_path_factory, order):
    a, b, far = station_run("a"), station_run("b", 300), station_run("far", 5000)
    replay = station_run("c", replay=True)
    sent = [(run, alarm(1, 10.0, end)) for run in (a, b, far, replay) for end in (None, 20.0)]
    sent += [(a, alarm(2, 100.0, 110.0))] * 2
    with closing(Desk(tmp_path_factory.mktemp("hub"))) as desk:
        for index in order:
            desk.alert(*sent[index])
            desk.hub._commit(is_beat=False)
        assert desk.groups() == [["a"], ["a", "b"], ["c"], ["far"]]
        assert {incident["state"] for incident in desk.incidents()} == {"ended"}


def test_an_event_that_arrives_late_joins_what_it_overlapped_and_takes_its_mark(desk):
    a, b = station_run("a"), station_run("b", 300)
    desk.alert(a, alarm(1, 100.0, 110.0))
    desk.alert(a, alarm(2, 500.0, 510.0))
    desk.incidents()
    with LogReader(desk.log_path) as log:
        log.mark(a.event_id(1), "false")
    desk.alert(b, alarm(1, 10.0, 200.0))
    _, joined = desk.incidents()
    assert [(e["station"], e["mark"]) for e in joined["events"]] == [("b", "false"), ("a", "false")]


@pytest.mark.parametrize(
    ("east_m", "serials", "azimuths_deg", "count"),
    [
        (300, "AB", (45, 135), 2),
        (5000, "AA", (135, 45), 1),
        (300, "", (135, 45), 2),
        (300, "", (45, 135), 1),
    ],
)
def test_two_drones_are_two_incidents(desk, east_m, serials, azimuths_deg, count):
    runs = station_run("a"), station_run("b", east_m)
    for index, run in enumerate(runs):
        desk.alert(run, alarm(1, 10.0, 20.0, **(drone(serials[index]) if serials else {})))
    desk.incidents()  # Joined at first, until the bearings say otherwise.
    for run, azimuth_deg in zip(runs, azimuths_deg, strict=True):
        desk.bearings(run, azimuth_deg)
    assert len(desk.incidents()) == count
    assert any(i["fix"] for i in desk.incidents()) == (count == 1 and not serials)


@pytest.mark.parametrize(
    ("east_m", "other_serial", "apart_m", "count"),
    [
        (300, "6N8BH3900201N1", 40, 1),
        (3000, "6N8BH3900201N1", 40, 1),
        (3000, "6N8BH3900201N1", 2500, 2),
        (300, "3NZBH3900201N1", 40, 2),
        (300, "1581F6N8A00000000002", 40, 2),
    ],
)
def test_a_dji_drones_two_serial_numbers_are_one_drone(desk, east_m, other_serial, apart_m, count):
    for run, serial, drone_m in (
        (station_run("a"), "1581F6N8A00000000001", 0),
        (station_run("b", east_m), other_serial, apart_m),
    ):
        protocol = "remote-id" if serial.startswith("1581F") else "dji-droneid"
        seen = Sighting("rf", 12.0, protocol, serial, None, *PLANE.degrees(drone_m, 50), track=1)
        event = alarm(1, 990.0, serials=(serial,), drones=(Drone(1, seen),))
        status = Status(0, "drone", OK, event, drones=event.drones)
        desk.send("status", messages.status_message(run, status, silenced=False))
    assert len(desk.state()["drones"]) == count
    assert [len(incident["drones"]) for incident in desk.incidents()] == [1] * count


def test_it_understands_release_0_1_0(desk):
    sent = json.loads((ROOT / "tests/golden/0.1.0/outputs/station.json").read_text())
    desk.send("status", sent["status"] | {"time": messages.iso_utc(time.time())})
    desk.send("bearing", sent["bearing"])
    assert desk.state()["state"] == "drone"
    for alert in sent["mqtt"].values():
        desk.send("alert", alert)
    desk.hub.receive("north-gate/recent", json.dumps([*sent["recent"].values()]).encode())
    (incident,) = desk.incidents()
    assert (incident["id"], incident["state"]) == (sent["bearing"]["event_id"], "ended")
    assert (incident["bearing_deg"], desk.state()["dropped"]) == (45.0, 0)
    with LogReader(desk.log_path) as log:
        assert [row["state"] for row in log.health()] == ["down", "ok"]


def test_a_replay_raises_no_alarm(desk):
    desk.status(station_run("a"))
    desk.alert(station_run("a", replay=True), alarm())
    assert desk.incidents()[0]["replay"]
    assert (desk.state()["state"], desk.state()["alarms"]) == ("clear", [])


@pytest.mark.parametrize(
    ("states", "overall"),
    [
        ("clear clear", "clear"),
        ("starting starting clear", "starting"),
        ("clear fault", "fault"),
        ("clear lost", "partly_deaf"),
        ("clear name_clash possible", "partly_deaf"),
        ("lost lost", "deaf"),
        ("starting offline", "deaf"),
        ("lost drone", "drone"),
    ],
)
def test_a_site_is_clear_only_if_every_station_is(states, overall):
    assert overall_state(states.split()) == overall


def test_what_is_not_clear(desk, monkeypatch):
    run = station_run("a")
    desk.status(run, retained=True)
    assert desk.state()["state"] == "starting"
    desk.status(run, sensors=OK | {"log": SensorStatus("down")})
    assert desk.state()["state"] == "fault"
    desk.send("status", status_of(run) | {"time": messages.iso_utc(time.time() + 100)})
    assert desk.state()["state"] == "fault" and "clock" in desk.state()["stations"][0]["problem"]
    desk.status(run)
    assert desk.state()["state"] == "clear"
    monkeypatch.setattr(presence, "LOST_AFTER_S", 0.0)
    assert desk.state()["state"] == "lost"


def test_an_alarm_rings_whatever_has_become_of_the_hubs_log(desk):
    desk.hub._writer.start()
    desk.log_path.unlink()
    wait_for(lambda: "log" in desk.hub.snapshot().outages)
    desk.status(run := station_run("a"), alarm())
    state = page_state(desk.hub.snapshot(), desk.log_path)
    assert state["state"] == "drone"
    assert [alarm["subject"] for alarm in state["alarms"]] == [run.event_id(1), "/log"]


def test_a_mark_at_one_station_is_the_incidents(desk):
    a, b = station_run("a"), station_run("b", 100)
    for run in (a, b):
        desk.alert(run, alarm(1, 10.0, 20.0))
    desk.incidents()
    remarks = [Remark(b.event_id(1), "mark", time.time(), "b", "false")]
    desk.hub._log.add_reply("b", sync.Reply("1", 0.0, 0.0, False, [], remarks, []), 0.0)
    assert [event["mark"] for event in desk.incidents()[0]["events"]] == ["false", "false"]


def test_two_stations_of_one_name(desk):
    one, other = station_run("a"), station_run("a", 300)
    for run in (one, other, one):
        desk.status(run)
    assert desk.state()["state"] == "name_clash"
    desk.status(other, alarm())
    desk.status(one)
    assert desk.state()["state"] == "drone"


def test_a_dead_station_is_remembered_until_it_is_retired(desk, tmp_path):
    dead, alive = station_run("dead"), station_run("alive")
    desk.status(dead)
    desk.state()
    desk.close()
    with closing(Desk(tmp_path)) as again:
        again.hub._connected_s -= 60
        again.status(alive)
        assert again.state()["state"] == "partly_deaf"
        assert [alarm["subject"] for alarm in again.state()["alarms"]] == ["dead/"]
        again.hub.receive("dead/status", b"")
        assert again.state()["state"] == "clear"
    with closing(Desk(tmp_path)) as again:
        again.status(dead, retained=True)
        assert [station["name"] for station in again.state()["stations"]] == ["alive"]


def test_weak_signs_at_two_stations_within_earshot_are_an_incident(desk):
    a, b, far = station_run("a"), station_run("b", 100), station_run("far", 900)
    for run in (a, far):
        desk.status(run, possible=True)
    assert (desk.state()["state"], desk.groups()) == ("possible", [])
    for run in (b, a, far):
        desk.status(run, possible=True)
    assert (desk.state()["state"], desk.groups()) == ("drone", [["a", "b"]])
    assert len(desk.state()["alarms"]) == 1


@pytest.mark.parametrize(
    "change",
    [
        {"format": 2},
        {"station": "b"},
        {"latitude_deg": 91},
        {"longitude_deg": math.nan},
        {"time": "0001-01-01T00:00:00Z"},
        {"time": "2026-01-01T00:00:00"},
        {"state": "fine"},
        {"event": {"id": 1}},
        {"drones": [{"track": 1}]},
        {"padding": "x" * 1_000_000},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_malformed_status_is_dropped_and_counted(desk, change):
    desk.hub.receive("a/status", json.dumps(status_of(station_run("a")) | change).encode())
    seen = desk.state()
    assert (seen["dropped"], seen["stations"]) == (1, [])
    assert ("needs a newer" in seen["last_dropped"]) == ("format" in change)


def test_rubbish_is_dropped_and_counted(desk):
    subjects = ["status", "alert", "recent", "bearing", "sighting", "reply", "availability", "x/y"]

    @given(st.sampled_from(subjects), st.binary())
    def check(subject, payload):
        before = desk.hub.snapshot().dropped
        desk.hub.receive(f"a/{subject}", b"{" + payload)
        assert (desk.hub.snapshot().dropped, desk.hub.snapshot().stations) == (before + 1, [])

    check()


def test_a_hub_needs_a_log_of_its_own(desk, tmp_path, drodetect_cli, mosquitto):
    with pytest.raises(InputError, match="another hub"):
        Desk(tmp_path)
    with Log(tmp_path / "station") as log:
        log.begin(Run())
    with pytest.raises(InputError, match="a station's log"):
        Hub(mosquitto.url, log.path)
    arguments = ("serve", "--mqtt", mosquitto.url, "--log", tmp_path / "new")
    assert "cannot reach" in drodetect_cli(*arguments, status=1).stderr


def test_a_hub_copies_the_stations_logs_and_marks_for_all(
    mosquitto, tmp_path, monkeypatch, drodetect_cli
):
    """Both stations are silenced, so that all of it must come from their logs, in many pieces."""
    monkeypatch.setattr(sync, "_EVENTS_A_PIECE", 2)
    monkeypatch.setattr(sync, "_FILES_SETTLE_S", 0.0)
    monkeypatch.setattr(catch_up, "ASK_IDLE_S", 1.0)
    url = mosquitto.start().url
    with ExitStack() as stack:
        gate = MadeUpStation(tmp_path, url, "gate", (-60, 0), share_sound=True)
        yard = MadeUpStation(tmp_path, url, "yard", (60, 0))
        with Log(gate.log_path) as log:
            earlier = Run(station="gate", start_utc=time.time() - 9000)
            for number in range(1, 8):
                log.write(earlier, alarm(number, 1000.0 * number, 1000.0 * number + 5))
        logs = {}
        for station in (gate, yard):
            stack.enter_context(closing(station.start()))
            logs[station.name] = stack.enter_context(LogReader(station.log_path))
            logs[station.name].silence(600)
        for place_m in ((0, 80), None):
            for station in (gate, yard):
                station.hear(place_m)
        for station in (gate, yard):
            for kind, ending in (("audio", "wav"), ("audio_picture", "png")):
                (path := tmp_path / f"{station.name}.{ending}").write_text(path.name)
                station.log.add_evidence(station.run, 1, kind, path)
        logs["yard"].mark(yard.run.event_id(1), None, "low over the shed")

        hub = stack.enter_context(closing(ServedHub(tmp_path, url).start()))
        wait_for(lambda: sum(len(e["evidence"]) for i in hub.incidents() for e in i["events"]) == 3)
        incident, *older = hub.incidents()
        assert (len(older), incident["silenced"], incident["note"]) == (
            7,
            True,
            "low over the shed",
        )
        events = {event["station"]: event for event in incident["events"]}
        assert hub.client.get(f"/api/events/{events['gate']['id']}/audio").text == "gate.wav"
        assert (
            "audio" not in events["yard"]["evidence"] and "share_sound" in events["yard"]["missing"]
        )

        hub.post(f"events/{incident['id']}/mark", mark="true").raise_for_status()
        hub.post("acknowledge", names=[incident["id"]]).raise_for_status()
        for name, log in logs.items():
            wait_for(lambda log=log, id_=events[name]["id"]: log.acknowledgements([id_]))
            assert log.event(events[name]["id"])["mark"] == "true"
        assert logs["yard"].event(events["yard"]["id"])["note"] == "low over the shed"

    exported = list(csv.DictReader(drodetect_cli("export", hub.log_path).stdout.splitlines()))
    assert [(row["incident"], row["mark"]) for row in exported[7:]] == [
        (incident["id"], "true")
    ] * 2
    drodetect_cli("report", hub.log_path, "--out", tmp_path / "report.html")
    report = html.parse(str(tmp_path / "report.html")).getroot()
    assert report.get_element_by_id("event-count").text == "8"
    assert "gate, yard" in report.get_element_by_id("events").text_content()


def test_three_simulated_stations_locate_a_fly_by(mosquitto, tmp_path):
    scene = fly_by(seed=1)
    with closing(ServedHub(tmp_path, mosquitto.start().url).start()) as hub, ExitStack() as stack:
        for name in STATIONS:
            hear(scene, name, mosquitto.url, stack)
        wait_for(lambda: [len(i["stations"]) for i in hub.incidents()] == [3])
        with LogReader(hub.log_path) as log:
            wait_for(lambda: len(crossed_track(log, hub.incidents()[0]["id"])) >= 8)
            assert np.median([miss_m(scene, fix) for fix in log.fixes(START_UTC)]) < 10
        assert hub.get("state")["dropped"] == 0
