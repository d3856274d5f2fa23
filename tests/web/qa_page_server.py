"""The page's guard, its state and its spectra, without a browser."""

import base64
import json
import shutil
import socket
import sqlite3
import time
from contextlib import closing, contextmanager
from itertools import pairwise

import httpx
import numpy as np
import pytest
from conftest import ROOT
from gnuradio.drodetect.chunk import Chunk
from gnuradio.drodetect.errors import InputError
from gnuradio.drodetect.store.log import Log
from gnuradio.drodetect.store.run import Run
from gnuradio.drodetect.web.columns import ColumnMaker
from gnuradio.drodetect.web.feed import LiveFeed, LogFeed
from gnuradio.drodetect.web.page_address import PageAddress
from gnuradio.drodetect.web.routes import page_routes
from gnuradio.drodetect.web.server import PageServer
from gnuradio.drodetect.web.site_map import read_site_map
from hypothesis import given
from hypothesis import strategies as st
from support_outputs import LOOPBACK, alarm, window

TOKEN = "0123456789abcdef"
RUN = Run("a.wav", replay=True)
EVENT = f"/api/events/{RUN.event_id(1)}"


@contextmanager
def client_of(folder, **address):
    with Log(folder / "log") as log:
        log.write(RUN, window(2.0))
        log.write(RUN, alarm(end_s=3.0))
        for kind, name in (("audio", "a.wav"), ("rf_picture", "notes.txt"), ("iq", "a.sigmf-meta")):
            (folder / name).write_text("0123456789")
            log.add_evidence(RUN, 1, kind, folder / name)
    (folder / "a.sigmf-data").write_text("samples")
    routes = page_routes(LogFeed(log.path), log.path)
    with closing(PageServer(routes, PageAddress(port=0, **address))) as server:
        server.start()
        with httpx.Client(base_url=server.url, trust_env=False, verify=False, timeout=30) as client:
            yield client


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with client_of(tmp_path_factory.mktemp("page")) as client:
        yield client


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "[::1]:9000"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Host": "192.0.2.1"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_foreign_hosts_and_origins_are_refused(client, headers, status):
    assert client.get("/api/state", headers=headers).status_code == status
    marked = client.post(f"{EVENT}/mark", json={"mark": "true"}, headers=headers)
    assert marked.status_code == (204 if status == 200 else status)


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1"])
def test_any_other_address_needs_a_token(host, monkeypatch):
    """Nothing listens here: an address is checked before there is a socket."""
    with pytest.raises(InputError, match="needs a token"):
        PageAddress(host)
    with pytest.raises(InputError, match="16 characters"):
        PageAddress(host, token="short")
    monkeypatch.setenv("DRODETECT_PAGE_TOKEN", TOKEN)
    address = PageAddress(host, names=["Gate.example"])
    hosts = ("192.0.2.1:80", "gate.example", socket.gethostname(), "other.example")
    assert [address.answers_to(name) for name in hosts] == [True, True, True, False]


def test_a_token_guards_everything_and_is_never_sent_back(tmp_path):
    with client_of(tmp_path, token=TOKEN) as client:
        for path in ("/", "/api/state", "/api/events", f"{EVENT}/audio", f"/?token={TOKEN[:-1]}é"):
            assert client.get(path, follow_redirects=True).status_code == 401
        assert client.post("/api/silence", json={"duration_s": 60}).status_code == 401
        assert client.get("/api/state", headers={"Authorization": f"Bearer {TOKEN}"}).is_success
        answers = [client.get(f"/?token={TOKEN}"), client.get("/"), client.get("/api/state")]
    assert [answer.status_code for answer in answers] == [303, 200, 200]
    assert not any(TOKEN in f"{answer.headers}{answer.text}" for answer in answers)


def test_a_port_in_use_is_named():
    with socket.create_server((LOOPBACK, 0)) as taken, pytest.raises(InputError, match="in use"):
        PageServer([], PageAddress(port=taken.getsockname()[1]))


def test_bad_requests_get_a_reason(client):
    answers = [
        client.post(f"{EVENT}/mark", json={"mark": "maybe"}),
        client.post(f"{EVENT}/mark", json={"mark": None, "note": "x" * 2001}),
        client.post(f"{EVENT}/mark", json={"mark": None, "note": "x" * 400_000}),
        client.post(f"{EVENT}/mark", data={"mark": "true"}),
        client.post("/api/events/none/mark", json={"mark": "true"}),
        client.post("/api/silence", json={"duration_s": 1e9}),
        client.get("/api/history?hours=nan"),
        client.get("/api/events?mark=maybe"),
        client.post("/api/acknowledge", json={"names": ["none"]}),
    ]
    assert [answer.status_code for answer in answers] == [
        400,
        409,
        413,
        415,
        409,
        409,
        400,
        400,
        409,
    ]
    assert all(answer.text for answer in answers)


def test_evidence_can_be_sought_in_and_is_only_of_its_kind(client):
    assert client.get(f"{EVENT}/audio", headers={"Range": "bytes=2-4"}).text == "234"
    assert client.get(f"{EVENT}/iq_samples").text == "samples"
    assert client.get(f"{EVENT}/rf_picture").status_code == 404
    assert client.get("/api/state").json()["state"] == "finished"
    assert client.get("/api/history").json()["sensors"][0]["hours"] == pytest.approx(1 / 3600, 1e-3)


def test_a_replay_does_not_hide_the_station_nor_its_time_of_stopping(tmp_path):
    with Log(tmp_path / "log") as log:
        log.begin(Run(station="gate", start_utc=time.time() - 5000))
    with client_of(tmp_path) as client:
        (station,) = client.get("/api/state").json()["stations"]
    assert (station["name"], station["state"]) == ("gate", "stopped")
    assert station["heard_utc"] == pytest.approx(time.time(), abs=600)


def test_events_of_a_users_own_block_are_shown_with_no_status(monkeypatch):
    monkeypatch.setattr("gnuradio.drodetect.web.feed.HEARTBEAT_LOST_S", 0.0)
    feed, states = LiveFeed(Run()), []
    for event in (alarm(), alarm(end_s=5.0)):
        feed.push(event)
        states.append(feed.snapshot(0).stations[0].state)
    assert states == ["drone", "deaf"]


def test_a_released_log_is_shown_and_takes_a_mark_without_being_upgraded(tmp_path):
    path = (
        shutil.copytree(ROOT / "tests/golden/0.1.0/stored/station", tmp_path / "s") / "log.sqlite"
    )
    with closing(PageServer(page_routes(LogFeed(path), path), PageAddress(port=0))) as server:
        server.start()
        with httpx.Client(base_url=server.url, trust_env=False, timeout=30) as client:
            for part in ("state", "history", "tracks"):
                client.get(f"/api/{part}").raise_for_status()
            event_id = client.get("/api/events").json()["events"][0]["id"]
            client.post(f"/api/events/{event_id}/mark", json={"note": "new"}).raise_for_status()
            assert client.get("/api/events").json()["events"][0]["note"] == "new"
    with closing(sqlite3.connect(path)) as log:
        assert log.execute("PRAGMA user_version").fetchone() == (1,)


def test_geojson_as_people_save_it(tmp_path):
    ring = [[8, 47], [8.001, 47, 400], [8, 47.001], [8, 47]]
    geometries = [
        {"type": "MultiPolygon", "coordinates": [[ring]]},
        {"type": "MultiPoint", "coordinates": ring[:2]},
        {"type": "LineString", "coordinates": ring[:2]},
        None,
    ]
    features = [{"type": "Feature", "properties": None, "geometry": g} for g in geometries]
    path = tmp_path / "site.geojson"
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}), "utf-8-sig")
    shapes = read_site_map(path)["shapes"]
    assert [len(shape["points"]) for shape in shapes] == [4, 1, 1, 2]
    assert shapes[0]["points"][1] == (47, 8.001)
    for text, cause in (('{"type": "Point", "coordinates": [4e5, 5e6]}', "WGS"), ("[", "neither")):
        path.write_text(text)
        with pytest.raises(InputError, match=cause):
            read_site_map(path)
    with pytest.raises(InputError, match="needs its bounds"):
        read_site_map(path.rename(tmp_path / "site.png"), (47, 8, 46, 9))


@given(st.lists(st.integers(0, 500_000), max_size=8), st.booleans())
def test_the_waterfall_shows_a_carrier_where_it_is_however_the_stream_is_cut(cuts, as_bytes):
    samples = np.tile(np.complex64([0.5, 0.5j, -0.5, -0.5j]), 125_000)
    if as_bytes:
        samples = (samples.view(np.float32) * 128).astype(np.int8).reshape(-1, 2)
    maker = ColumnMaker("rf", 1e6, is_iq=True)
    columns = maker.push(Chunk(samples[:0], center_hz=2450e6))
    for start, end in pairwise([0, *sorted(cuts), len(samples)]):
        columns += maker.push(Chunk(samples[start:end]))
    assert [column.time_s for column in columns] == [0, 0.125, 0.25, 0.375]
    for column in columns:
        levels = np.frombuffer(base64.b64decode(column.levels), np.uint8)
        assert column.low_hz + levels.argmax() / 256 * 1e6 == 2450.25e6
        assert levels.max() / 1.5 - 150 == pytest.approx(-6, abs=0.7)
