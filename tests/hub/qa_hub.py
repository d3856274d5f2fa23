"""Many stations."""

import json
import math
from contextlib import ExitStack, closing
from dataclasses import replace

import numpy as np
import pytest
from gnuradio.drodetect.alerts.messages import event_alert, status_message
from gnuradio.drodetect.alerts.mqtt import MqttPublisher
from gnuradio.drodetect.hub import casebook, stations
from gnuradio.drodetect.hub.hub import Hub
from gnuradio.drodetect.hub.locate import cross
from gnuradio.drodetect.hub.site import Site
from gnuradio.drodetect.place import Place, Plane
from gnuradio.drodetect.records import Status
from gnuradio.drodetect.store.run import Run
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect
from support_browser import PHONE, browser, page  # noqa: F401
from support_devices import wait_for
from support_flyby import ORIGIN, START_UTC, STATIONS, fly_by, hear, miss_m
from support_outputs import HOSTILE, alarm, announcing, mosquitto, serving, window  # noqa: F401

# ruff: noqa: F811

TRIANGLE_M = np.array([(-100.0, -50.0), (100.0, -50.0), (0.0, 120.0)])


def bearings_deg(stations_m, target_m):
    return np.degrees(np.arctan2(*(target_m - stations_m).T))


def station_run(name, east_m=0.0, **options):
    place = Place(*Plane(*ORIGIN).degrees(east_m, 0.0))
    return Run(station=name, start_utc=START_UTC, place=place, **options)


def alert(site, run, event):
    site.receive(f"{run.station}/alert", json.dumps(event_alert(run, event)).encode())


def status(site, run, event=None, **options):
    message = status_message(
        run, Status(0, "drone" if event else "clear", {}, event), silenced=False
    )
    site.receive(f"{run.station}/status", json.dumps(message).encode(), **options)
    return message


def test_the_plane_has_the_lengths_of_wgs_84():
    assert Plane(45, 0).metres(45.01, 0.01) == pytest.approx((788.47, 1111.32), abs=0.02)
    assert Plane(0, 179.999).metres(0, -179.999) == pytest.approx((222.64, 0), abs=0.01)


@given(st.floats(-80, 80), st.floats(-30, 100))
def test_true_bearings_cross_at_the_drone(east_m, north_m):
    fix = cross(TRIANGLE_M, bearings_deg(TRIANGLE_M, np.array([east_m, north_m])), [4] * 3)
    assert (fix.east_m, fix.north_m) == pytest.approx((east_m, north_m), abs=1e-6)


def test_the_ellipse_holds_the_drone_95_times_in_100():
    rng, inside = np.random.default_rng(1), []
    for target_m in rng.uniform(-120, 120, (400, 2)):
        noisy_deg = bearings_deg(TRIANGLE_M, target_m) + rng.normal(0, 4, 3)
        if fix := cross(TRIANGLE_M, noisy_deg, [4] * 3):
            east_m, north_m = target_m - (fix.east_m, fix.north_m)
            turned = complex(north_m, east_m) * np.exp(-1j * math.radians(fix.major_bearing_deg))
            inside.append(math.hypot(turned.real / fix.major_m, turned.imag / fix.minor_m) <= 1)
    assert len(inside) > 380 and 0.91 < np.mean(inside) < 0.99


@pytest.mark.parametrize("given_deg", [(0, 0), (90, 270), (3, 357), (315, 45), (225, 45)])
def test_bearings_that_do_not_cross_ahead_give_no_position(given_deg):
    assert cross(TRIANGLE_M[:2], given_deg, [4, 4]) is None


@pytest.mark.parametrize("wrong", range(4))
@pytest.mark.parametrize("by_deg", [40, 100, 180])
def test_one_wild_bearing_of_four_is_left_out(wrong, by_deg):
    stations_m, target_m = np.vstack([TRIANGLE_M, (90, 100)]), np.array([10.0, 20.0])
    heard_deg = bearings_deg(stations_m, target_m) + by_deg * (np.arange(4) == wrong)
    fix = cross(stations_m, heard_deg, [4] * 4)
    assert (fix.east_m, fix.north_m, fix.bearings) == pytest.approx((10, 20, 3))


@given(st.permutations(list(range(10)) * 2))
def test_one_incident_a_drone_however_alerts_repeat(order):
    a, b, far = station_run("a"), station_run("b", 300), station_run("far", 5000)
    replay = station_run("c", replay=True)
    sent = [(run, alarm(1, 10.0, end)) for run in (a, b, far, replay) for end in (None, 20.0)]
    sent += [(a, alarm(2, 100.0, 110.0))] * 2
    site = Site()
    for index in order:
        alert(site, *sent[index])
    incidents = site.snapshot()["incidents"]
    assert sorted(i["stations"] for i in incidents) == [["a"], ["a", "b"], ["c"], ["far"]]
    assert not any(incident["open"] for incident in incidents)


def test_an_event_that_arrives_late_joins_what_it_overlapped():
    site, a, b = Site(), station_run("a"), station_run("b", 300)
    for run, event in (
        (a, alarm(1, 100.0, 110.0)),
        (a, alarm(2, 500.0, 510.0)),
        (b, alarm(1, 10.0)),
        (b, alarm(1, 10.0, 200.0)),
    ):
        alert(site, run, event)
    assert [i["stations"] for i in site.snapshot()["incidents"]] == [["a"], ["a", "b"]]


def test_a_replay_raises_no_alarm():
    site = Site()
    status(site, station_run("a"))
    alert(site, station_run("a", replay=True), alarm())
    seen = site.snapshot()
    assert seen["state"] == "clear" and seen["incidents"][0]["replay"]


def test_a_station_that_goes_quiet_is_lost_and_its_event_interrupted(monkeypatch):
    site, run = Site(), station_run("a")
    status(site, run, alarm())
    assert site.snapshot()["state"] == "drone"
    monkeypatch.setattr(stations, "LOST_AFTER_S", 0.0)
    seen = site.snapshot()
    assert (seen["state"], seen["counts"]) == ("deaf", {"lost": 1})
    assert seen["incidents"][0]["interrupted"]


def test_a_dead_stations_retained_status_is_not_clear():
    site = Site()
    old = status(Site(), station_run("a")) | {"time": "2020-01-01T00:00:00Z"}
    site.receive("a/status", json.dumps(old).encode(), retained=True)
    status(site, station_run("b"), retained=True)
    assert (site.snapshot()["state"], site.snapshot()["counts"]) == (
        "partly_deaf",
        {"lost": 1, "clear": 1},
    )
    site.receive("a/status", b"")
    assert site.snapshot()["state"] == "clear"


def test_old_incidents_make_way(monkeypatch):
    monkeypatch.setattr(casebook, "_KEPT_SIGHTINGS", 3)
    site, run = Site(), station_run("a")
    for number in range(1, 7):
        alert(site, run, alarm(number, 100.0 * number, 100.0 * number + 5))
    assert [incident["number"] for incident in site.snapshot()["incidents"]] == [6, 5, 4]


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
        {"padding": "x" * 100_000},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_malformed_status_is_dropped_and_counted(change):
    site = Site()
    site.receive("a/status", json.dumps(status(Site(), station_run("a")) | change).encode())
    seen = site.snapshot()
    assert (seen["dropped"], seen["stations"]) == (1, [])
    assert ("needs a newer" in seen["last_dropped"]) == ("format" in change)


@given(
    st.sampled_from(["status", "alert", "recent", "bearing", "availability", "x/y"]), st.binary()
)
def test_rubbish_is_dropped_and_counted(subject, payload):
    site = Site()
    site.receive(f"a/{subject}", b"{" + payload)
    assert (site.snapshot()["dropped"], site.snapshot()["stations"]) == (1, [])


def test_three_simulated_stations_locate_a_fly_by(mosquitto):
    scene = fly_by(seed=1)
    mosquitto.start()
    with closing(Hub(mosquitto.url)) as hub, ExitStack() as stack:
        hub.start()
        for name in STATIONS:
            hear(scene, name, mosquitto.url, stack)
        wait_for(lambda: len(hub.site.snapshot()["track"]) >= 8)
        seen = hub.site.snapshot()
    assert [incident["stations"] for incident in seen["incidents"]] == [sorted(STATIONS)]
    assert np.median([miss_m(scene, fix) for fix in seen["track"]]) < 10
    assert seen["dropped"] == 0


def test_the_page_of_a_site(page, mosquitto, drodetect_cli):
    assert "cannot reach" in drodetect_cli("serve", "--mqtt", mosquitto.url, status=1).stderr
    mosquitto.start()
    names, headline = ("east", HOSTILE.replace("+", "")), page.locator("#headline")
    with serving("--mqtt", mosquitto.url) as url, ExitStack() as stack:
        page.set_viewport_size(PHONE)
        page.goto(url)
        announcers = []
        for name, east_m in zip(names, (100.0, -100.0), strict=True):
            run = station_run(name, east_m)
            run.place = replace(run.place, heading_deg=90.0)
            publisher = MqttPublisher(mosquitto.url, run=run)
            announcers.append(stack.enter_context(announcing(run, publisher)))
            announcers[-1].push(window(1.0))
        expect(page.locator("#plan .name")).to_have_text(sorted(names))
        for announcer, azimuth_deg in zip(announcers, (135.0, 45.0), strict=True):
            announcer.push(alarm())
            announcer.push(window(3.0, 5.0, azimuth_deg=azimuth_deg))
        expect(headline).to_have_text("Drone")
        latitude_deg, longitude_deg = Plane(*ORIGIN).degrees(0, 100)
        expect(page.locator(".incident")).to_contain_text(
            f"{latitude_deg:.5f}, {longitude_deg:.5f}"
        )
        expect(page.locator("#plan .ellipse")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

        mosquitto.subscribe("none").publish("drodetect/east/alert", "rubbish")
        expect(page.locator("#dropped")).to_contain_text("1 malformed message")
        mosquitto.stop()
        expect(headline).to_have_text("Broker lost")
        for announcer in announcers:
            announcer.push(alarm(end_s=9.0))
        mosquitto.start()
        expect(page.locator(".incident")).to_contain_text("8 s")
        stack.close()
        expect(page.locator("#explanation")).to_have_text("2 stations: 2 offline.")
        expect(headline).to_have_text("Deaf")
