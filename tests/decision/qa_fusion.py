"""The fusion rule, its file, and fitting it."""

import json
import math

import numpy as np
import pytest
from gnuradio.drodetect.decision.events import find_events
from gnuradio.drodetect.decision.fusion import Fusion
from gnuradio.drodetect.decision.fusion_rule import FusionRule
from gnuradio.drodetect.errors import InputError
from gnuradio.drodetect.learning.recipes.fusion_fit import Outcome, Trial, candidates, fit_rule
from gnuradio.drodetect.recordings.folder import read_notes, write_notes
from gnuradio.drodetect.records import ChainState, Event, Window
from gnuradio.drodetect.rf.link import NO_LINK_SCORE, SUSPECT_SCORE
from gnuradio.drodetect.simulation.scene import Scene
from gnuradio.drodetect.simulation.scene_folder import write_scene
from hypothesis import given
from hypothesis import strategies as st

MARGINS = st.lists(st.integers(-24, 24).map(lambda half: half / 2), min_size=1, max_size=40)


def series(sensor, margins, hop_s=1.0):
    return [Window(sensor, i * hop_s, (i + 1) * hop_s, m, 0.0, "m") for i, m in enumerate(margins)]


def events(windows, rule=None):
    fusion = Fusion(rule)
    for sensor in ("audio", "rf"):
        fusion.push(ChainState(sensor, True))
    records = [record for window in windows for record in fusion.push(window)] + fusion.finish()
    return [r for r in records if isinstance(r, Event) and r.end_s is not None]


@given(st.floats(-30, 30))
def test_defaults_leave_a_lone_sensors_margin_unchanged(margin):
    rule = FusionRule()
    assert rule.margin(audio=margin) == rule.margin(rf=margin) == margin
    assert rule.margin(audio=margin, rf=NO_LINK_SCORE) == max(margin, NO_LINK_SCORE)


def test_two_weak_signs_count_together():
    heard, suspected = series("audio", [-0.5] * 6), series("rf", [SUSPECT_SCORE] * 6)
    assert events(heard + series("rf", [NO_LINK_SCORE] * 6)) == []
    assert events(series("audio", [-8] * 6) + suspected) == []
    assert [event.sensors for event in events(heard + suspected)] == [("audio", "rf")]


@pytest.mark.parametrize(("weak", "quiet"), [("audio", "rf"), ("rf", "audio")])
def test_the_other_sensors_ticks_do_not_confirm_a_single_window(weak, quiet):
    lone = series(weak, [-9, 1, -9], hop_s=2.0)
    assert find_events(lone) == []
    assert events(lone + series(quiet, [-9] * 24, hop_s=0.25)) == []


@given(MARGINS, MARGINS, st.sampled_from(candidates()), st.integers(0, 60))
def test_a_trial_gives_the_events_of_fusion_itself(heard, seen, rule, lull):
    windows = series("audio", [*heard, *[-9] * lull, *heard], 0.5) + series("rf", seen, 1.03)
    assert Trial(windows, []).events(rule) == events(windows, rule)


def test_a_last_window_after_a_long_quiet_is_no_event_in_a_trial():
    assert Trial(series("audio", [-9] * 30 + [2]), []).events(FusionRule()) == []


def test_an_event_never_ends_before_its_alarm():
    windows = series("audio", [-9, 0.5, -9], 2.0) + series("rf", [-9, -9, 9, -9, -9], 1.4)
    (event,) = events(windows)
    assert event.end_s == event.alarm_s == pytest.approx(4.2)


def noisy_trials(seed, count=30):
    """Sound that often misleads, and visits that are weak on both sensors."""
    rng = np.random.default_rng(seed)
    present = (np.arange(60) >= 30) & (np.arange(60) < 45)
    trials = []
    for _ in range(count):
        heard = rng.normal(np.where(present, -0.5, -2), 1.5)
        suspect = rng.random(60) < np.where(present, 0.8, 0.03)
        seen = np.where(suspect, SUSPECT_SCORE, NO_LINK_SCORE)
        trials.append(Trial(series("audio", heard) + series("rf", seen), [(30, 45)]))
    return trials


def test_a_fit_keeps_its_budget_and_carries_over_to_other_trials():
    rules = [FusionRule(coincidence_bonus=bonus) for bonus in (0, 3, 6)]
    rule, fitted = fit_rule(noisy_trials(0), 1, rules)
    alone, _ = fit_rule(noisy_trials(0), 1, rules[:1])
    assert fitted.false_alarms <= 1
    assert rule.coincidence_bonus == 6
    others = noisy_trials(1)
    assert Outcome.of(others, rule).missed < Outcome.of(others, alone).missed / 2


def test_an_alarm_that_never_ends_is_not_one_false_alarm():
    trial = Trial(series("audio", [1] * 600) + series("rf", [NO_LINK_SCORE] * 600), [(300, 310)])
    assert Outcome.of([trial], FusionRule()).false_alarms == 10


def test_a_rule_survives_its_file_and_an_editor(tmp_path):
    rule, path = FusionRule(0.5, 2, 3.25, -1), tmp_path / "fusion.json"
    rule.save(path, {"visits": 3})
    for encoding in ("utf-8-sig", "utf-16"):
        (copy := tmp_path / encoding).write_text(path.read_text(), encoding, newline="\r\n")
        assert FusionRule.load(copy) == rule


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 2}, "format 2 needs a newer"),
        ({"format": "other"}, "not a fusion file"),
        ({"rf_weight": 0}, "rf_weight must be"),
        ({"threshold": math.nan}, "threshold must be"),
        ({"threshold": "1"}, "Expected `float`.*threshold"),
        ({"treshold": 1}, "'treshold' is not one of"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, change, cause):
    FusionRule().save(path := tmp_path / "fusion.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=f"fusion.json: .*{cause}"):
        FusionRule.load(path)


def test_train_raises_the_threshold_over_a_false_alarm(tmp_path, drodetect_cli):
    data, out = tmp_path / "day", tmp_path / "fusion.json"
    for seed in range(4):
        link = "ocusync-video" if seed else "expresslrs"
        scene = Scene(
            seed, 3 if seed else 7, link=link, audible=False, traffic="none", iq_rate_hz=8e6
        )
        write_scene(scene, data / str(seed))
    notes = read_notes(data / "0")
    notes.labels = []  # That control link was a toy car's.
    write_notes(data / "0", notes)

    def alarms(*options):
        lines = drodetect_cli("detect", data, "--json", "--jobs", 1, *options).lines
        return sorted(line["recording"][-1] for line in lines if line["type"] == "event")

    assert alarms() == ["0", "1", "2", "3"]
    drodetect_cli("train", data, "--recipe", "fusion", "--out", out)
    assert alarms("--fusion", out) == ["1", "2", "3"]
    refusal = drodetect_cli("train", data / "1", "--recipe", "fusion", "--out", out, status=2)
    assert "3 labelled visits" in refusal.stderr
