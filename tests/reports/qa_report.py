"""report and export."""

import base64
import csv
import io
import json
import math
import time

import pytest
from gnuradio.drodetect.records import Drone, Health, Sighting, Window
from gnuradio.drodetect.reports import report
from gnuradio.drodetect.reports.export import write_csv
from gnuradio.drodetect.store.log import Log
from gnuradio.drodetect.store.log_reader import LogReader
from gnuradio.drodetect.store.run import Run
from hypothesis import given
from hypothesis import strategies as st
from lxml import html
from support_outputs import HOSTILE, alarm, window

START_UTC = 1_767_304_800  # 2026-01-01 22:00.
PERIOD = ("--since", "2026-01-01T22:00", "--until", "2026-01-02T03:00+01:00")


@pytest.fixture(scope="module")
def log_path(tmp_path_factory):
    """Four hours: the microphone is deaf in the second, and the radio is never there."""
    folder = tmp_path_factory.mktemp("station")
    run = Run(station=HOSTILE, start_utc=START_UTC)
    with Log(folder / "log", max_age_days=math.inf) as log:
        log.write(run, Health("rf", "down", HOSTILE))
        for hour, state in enumerate(["ok", "down", "ok", "degraded"]):
            log.write(run, Health("audio", state, "", hour * 3600))
            for start_s in range(hour * 3600, (hour + 1) * 3600, 60):
                log.write(run, Window("audio", start_s, start_s + 60, -2.5, 0.0, "model@1"))
        log.write(run, alarm(1, 100.0, 130.0, link_families=["droneid", "ocusync-video"]))
        said = Sighting("rf", 9001.0, "remote-id", HOSTILE, None, 47.0, 8.0, 30.0, 46.12345, 8.0)
        log.write(run, alarm(2, 9000.0, 9010.0, serials=[HOSTILE], drones=[Drone(1, said)]))
        for kind, name in (("audio", "a.wav"), ("audio_picture", "a.png"), ("rf_picture", "log")):
            if name != "log":
                (folder / name).write_bytes(name.encode())
            log.add_evidence(run, 1, kind, folder / name)
        log.write(Run("file.wav", start_utc=START_UTC + 4000, replay=True), window(1.0))
    with LogReader(folder / "log") as log:
        log.mark(run.event_id(1), "false", HOSTILE)
    return folder / "log"


def table(document, name):
    rows = document.get_element_by_id(name).findall(".//tr")[1:]
    return [[" ".join(cell.text_content().split()) for cell in row] for row in rows]


def embedded(document):
    sources = document.xpath("//@src")
    assert all(source.startswith("data:") for source in sources)
    return {base64.b64decode(s.split(",")[1]) for s in sources if "svg" not in s[:20]}


def test_a_report_gives_the_hours_of_listening_and_holds_its_evidence(
    log_path, tmp_path, drodetect_cli
):
    out = tmp_path / "report.html"
    drodetect_cli("report", log_path, *PERIOD, "--out", out)
    document = html.parse(str(out)).getroot()
    assert [row[:4] for row in table(document, "listening")] == [
        [f"{HOSTILE}: microphone", "3.00 h", "75.0%", "1.00 h"],
        [f"{HOSTILE}: radio", "0 s", "0.0%", "0 s"],
        ["station: microphone replay", "1 s", "", "0 s"],
    ]
    assert table(document, "days") == [
        ["2026-01-01", "1.00", "0.00"],
        ["2026-01-02", "2.00", "0.00"],
    ]
    assert [row[:2] for row in table(document, "events")] == [
        ["2026-01-02 00:30:01", "10 s"],
        ["2026-01-01 22:01:41", "30 s"],
    ]
    assert embedded(document) == {b"a.wav", b"a.png"}
    assert all(link.startswith("#") for link in document.xpath("//@href"))
    assert document.find_class("note")[0].text == HOSTILE and not document.xpath("//@onerror")
    assert out.stat().st_mode & 0o777 == 0o600


def test_a_report_names_the_evidence_that_it_leaves_out(log_path, monkeypatch):
    for with_audio, budget, kept in ((False, 100, {b"a.png"}), (True, 2, set())):
        monkeypatch.setattr(report, "MAX_EMBEDDED_BYTES", budget)
        with LogReader(log_path) as log:
            out = io.StringIO()
            report.write_report(log, START_UTC, START_UTC + 600, out, with_audio=with_audio)
        document = html.fromstring(out.getvalue())
        assert embedded(document) == kept and "not in this file: a.wav" in out.getvalue()
        assert len(table(document, "events")) == 1


def test_a_report_lists_downtime_explains_itself_and_keeps_pilots_with_the_sound(log_path):
    texts = []
    for with_audio in (True, False):
        with LogReader(log_path) as log:
            out = io.StringIO()
            report.write_report(log, START_UTC, START_UTC + 14_400, out, with_audio=with_audio)
        texts.append(out.getvalue())
    assert ["46.12345" in text for text in texts] == [True, False]
    document = html.fromstring(texts[0])
    assert [row[1:] for row in table(document, "downtime")] == [
        ["2026-01-01 22:00:00", "2026-01-02 02:00:00", "4.00 h"],
        ["2026-01-01 23:00:00", "2026-01-02 00:00:00", "1.00 h"],
    ]
    assert document.find_class("axis")[0].text_content() == "01-01 22:0001-02 00:0001-02 02:00"
    assert "No evidence was saved" in texts[0] and not document.xpath("//@onerror")


def test_neither_a_replay_nor_the_future_counts(tmp_path):
    now_utc = time.time()
    with Log(tmp_path / "log") as log:
        log.write(Run(start_utc=now_utc - 1000), Window("audio", 0.0, 1000.0, -5.0, 0.0, "model"))
        log.write(Run("a.wav", start_utc=now_utc - 500, replay=True), alarm(end_s=5.0))
    with LogReader(tmp_path / "log") as log:
        report.write_report(log, now_utc - 1000, now_utc + 86_400, out := io.StringIO())
    document = html.fromstring(out.getvalue())
    assert document.get_element_by_id("event-count").text == "0" and table(document, "events")
    assert float(table(document, "listening")[0][2].strip("%")) > 90


def test_a_period_with_no_watching_does_not_look_clear(log_path):
    with LogReader(log_path) as log:
        report.write_report(log, time.time() - 7200, time.time() - 3600, out := io.StringIO())
    assert [row[1] for row in table(html.fromstring(out.getvalue()), "listening")] == ["0 s", "0 s"]


def test_export(log_path, tmp_path, drodetect_cli):
    drodetect_cli("export", log_path, "--out", tmp_path / "events.CSV")
    assert (tmp_path / "events.CSV").read_bytes().startswith(b"\xef\xbb\xbfid,")
    first, _ = csv.DictReader((tmp_path / "events.CSV").read_text("utf-8-sig").splitlines())
    assert (first["note"], first["station"]) == (f"'{HOSTILE}", f"'{HOSTILE}")
    assert (first["alarm_utc"], first["mark"]) == ("2026-01-01T22:01:41.000Z", "false")
    assert first["link_families"] == "droneid; ocusync-video"

    windows = drodetect_cli("export", log_path, "--what", "windows", "--until", "2026-01-01T22:10")
    rows = list(csv.DictReader(windows.stdout.splitlines()))
    assert [(row["score"], row["model"]) for row in rows] == [("-2.5", "model@1")] * 9

    health = drodetect_cli("export", log_path, "--what", "health", "--format", "jsonl").stdout
    assert [json.loads(line)["detail"] for line in health.splitlines()] == [HOSTILE] + [""] * 4


@given(st.text(st.sampled_from("=+-@\t\r\n \"',;a1é"), min_size=1))
def test_a_note_stays_text_in_a_spreadsheet(note):
    write_csv([{"note": note}], "events", out := io.StringIO(newline=""))
    (row,) = csv.DictReader(io.StringIO(out.getvalue(), newline=""))
    assert row["note"] in (note, f"'{note}") and not row["note"].lstrip().startswith((*"=+-@",))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["export", "missing"], "missing: no such log"),
        (["serve", "missing"], "missing: no such log"),
        (["report", "a.png"], "a.png: not a drodetect log"),
        (["report", "log", "--out", "log"], "that is an input"),
        (["export", "log", "--since", "yesterday"], "give a time such as"),
        (["export", "log", "--since", "1h", "--until", "2h"], "must come before"),
    ],
)
def test_refusals(log_path, drodetect_cli, arguments, cause):
    before = sorted(log_path.parent.iterdir())
    assert cause in drodetect_cli(*arguments, status=2, cwd=log_path.parent).stderr
    assert sorted(log_path.parent.iterdir()) == before
