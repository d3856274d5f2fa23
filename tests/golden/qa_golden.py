"""What a release stored opens whole, and its output keeps each field's name, type and meaning.

New fields and new kinds of record pass. A value is held exactly unless a better detector may change
it, as with a radio score; a score of sound is held because its model file is among the stored ones.
"""

import json
import sqlite3
import sys
from contextlib import closing

import pytest
import scenarios
from conftest import ROOT

# Fields whose type is held, but not their value.
BY_DETECTOR = {
    *("score", "probability", "peak_probability", "threshold", "model", "models", "suspect_hz"),
    *("psd_score", "width_hz", "observed_s", "detail", "text", "alarm", "alarm_s", "confidence"),
}
BY_RUN = {"id", "run", "run_id", "event_id", "uid", "time", "sent", "sw_version"}
BY_CLOCK = {"start", "end", "stale", "start_s", "end_s", "start_utc", "alarm_utc", "end_utc"}
NEAR = {
    "azimuth_deg": 5,
    "bearing_deg": 5,
    "azimuth_confidence": 0.2,
    "strength_dbfs": 3,
    "frequency_hz": 1e6,
    "offset_hz": 1e6,
    "low_hz": 1e6,
    "high_hz": 1e6,
    "start_s": 0.6,
    "end_s": 0.6,
    "time_s": 0.6,
}
SOUND_NEAR = NEAR | {"score": 0.02, "probability": 0.005, "start_s": 1e-6, "end_s": 1e-6}


def differences(released, now, loose=(), near=None, name=""):
    """Where `now` fails to hold what `released` held."""
    if type(now) is not type(released) and {type(now), type(released)} != {int, float}:
        yield f"{name}: {now!r} was {released!r}"
    elif name in loose:
        return
    elif isinstance(released, dict):
        for key, value in released.items():
            if key in now:
                yield from differences(value, now[key], loose, near, key)
            else:
                yield f"{key}: missing"
    elif isinstance(released, list):
        if len(now) != len(released):
            yield f"{name}: {now!r} was {released!r}"
        for old, new in zip(released, now, strict=False):
            yield from differences(old, new, loose, near, name)
    elif isinstance(released, float) and near:
        if abs(now - released) > near.get(name, 1e-9):
            yield f"{name}: {now!r} was {released!r}"
    elif now != released:
        yield f"{name}: {now!r} was {released!r}"


def assert_kept(released, now, loose=(), near=None):
    assert list(differences(released, now, loose, near)) == []


def assert_records_kept(released, now):
    """Windows of sound are all there, exactly. Each other record has its like among the new."""

    def sound(records):
        return [r for r in records if r["type"] == "window" and r["sensor"] == "audio"]

    assert_kept(sound(released), sound(now), near=SOUND_NEAR)
    for record in released:
        closest = min((list(differences(record, r, BY_DETECTOR, NEAR)) for r in now), key=len)
        assert closest == [], record
    for record in now:
        if record["type"] == "window":
            assert record["detected"] == (record["score"] >= record["threshold"])
        elif record["type"] == "event" and record["end_s"] is not None:
            assert record["start_s"] <= record["alarm_s"] <= record["end_s"]


@pytest.fixture
def user(tmp_path):
    return scenarios.User(tmp_path, sys.executable, ROOT / "grc")


def both(scenario, user):
    pinned = scenarios.RELEASE / "outputs" / f"{scenario.__name__}.json"
    return json.loads(pinned.read_text()), scenario(user)


@pytest.mark.parametrize(
    ("now", "count"),
    [
        ({"a": 1, "b": [{"c": "x", "new": 0}], "new": 0}, 0),
        ({"b": [{"c": "y"}]}, 1),
        ({"a": True, "b": [{"c": None}]}, 2),
        ({"a": 2, "b": []}, 2),
    ],
)
def test_additions_pass_and_changes_do_not(now, count):
    assert len(list(differences({"a": 1.0, "b": [{"c": "x"}]}, now, loose={"c"}))) == count


def test_recording_folders_and_the_psd_model(user):
    released, now = both(scenarios.recordings, user)
    assert_records_kept(released, now)
    old, new = ({r["psd_score"] for r in run if r.get("psd_score")} for run in (released, now))
    assert sorted(new) == pytest.approx(sorted(old), abs=0.02)


def test_each_kind_of_acoustic_model_scores_as_it_did(user):
    released, now = both(scenarios.sound_models, user)
    for name in scenarios.SOUND_MODELS:
        assert_records_kept(released[name], now[name])


def test_the_site_file_and_the_fusion_rule_still_act(user):
    released, now = both(scenarios.site_and_rule, user)
    assert_records_kept(released, now)
    assert not any(r["detected"] for r in now if r["type"] == "window" and r["sensor"] == "rf")
    old, new = (
        [r["score"] - r["threshold"] for r in run if r.get("sensor") == "fused"][-1]
        for run in (released, now)
    )
    assert new == pytest.approx(old, abs=0.02)


def test_the_log_exports_whole(user):
    released, now = both(scenarios.exports, user)
    for name, rows in released.items():
        if name.endswith(".csv"):  # New columns go last, so that old ones keep their place.
            assert [row[: len(rows[0])] for row in now[name]] == rows
        else:
            assert_kept(rows, now[name])


def test_the_log_is_reported_and_loses_no_row_when_it_is_added_to(user):
    def rows():
        with closing(sqlite3.connect(user.folder / "station/log.sqlite")) as log:
            tables = ("windows", "events", "health", "evidence", "silences", "outbox", "listening")
            return {t: log.execute(f"SELECT count(*) FROM {t}").fetchone()[0] for t in tables}

    before, exported = rows(), user.run("export", "station/log.sqlite").splitlines()
    user.run("report", "station/log.sqlite", "--out", "report.html")
    report = (user.folder / "report.html").read_text()
    assert "own flight" in report and "Über dem Tor" in report and "data:audio/" in report
    user.detect("iq", "--log", "station/log.sqlite")
    assert all(0 < before[table] <= count for table, count in rows().items())
    assert set(exported) < set(user.run("export", "station/log.sqlite").splitlines())


def test_the_evidence_holds_its_link(user):
    (iq,) = user.folder.glob("station/evidence/*/rf.sigmf-meta")
    windows = [line for line in user.detect(iq) if line["type"] == "window"]
    assert [link["family"] for link in windows[0]["links"]] == ["analog-video"]


def test_a_replays_mqtt_messages(user):
    released, now = both(scenarios.replay_by_mqtt, user)
    known = [m for m in now if m["payload"]["kind"] in ("alarm", "alarm_end")]
    # What the alarm holds depends on which sensor is the first to be sure.
    assert_kept(released[0], known[0], BY_DETECTOR | BY_RUN | {"sensors"}, NEAR)
    assert_kept(released[1:], known[1:], BY_DETECTOR | BY_RUN, NEAR)


def test_a_users_flowgraph(user):
    pytest.importorskip("gnuradio.grc", reason="this GNU Radio has no Companion")
    released, now = both(scenarios.flowgraph, user)
    assert_records_kept(released.pop("records"), now["records"])
    assert_kept(released, now, BY_DETECTOR | BY_RUN | BY_CLOCK, NEAR)


def test_commands_options_and_blocks_keep_their_names(user):
    released, now = both(scenarios.names, user)
    assert [(a, b) for a in released for b in released[a] if b not in now.get(a, ())] == []


def test_a_station_takes_up_its_settings_and_log_and_tells_every_receiver(user):
    released, now = both(scenarios.station, user)
    assert_kept(released.pop("undelivered"), now["undelivered"])
    assert set(released.pop("retained")) <= set(now["retained"])
    assert now["status"]["sensors"]["rf"]["state"] == "down"
    assert now["status"]["sensors"]["audio"]["state"] in ("ok", "degraded")
    for receiver in ("webhook", "mqtt", "recent"):
        del released[receiver]["sensor_up"]["state"]
        assert now[receiver]["sensor_up"]["state"] in ("starting", "ok", "degraded")
    for topic, config in released.pop("home_assistant").items():
        assert_kept(config, now["home_assistant"][topic], {"sw_version", "value_template"})
    turn = {"azimuth_deg": 20, "bearing_deg": 20}  # The drone moves, and its sound is a loop.
    by_timing = {"sensors", "callsign", "azimuth_confidence"}
    assert_kept(released, now, BY_DETECTOR | BY_RUN | BY_CLOCK | by_timing, NEAR | turn)
