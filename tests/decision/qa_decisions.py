"""Windows into events: the scorer, alignment and hysteresis, without a flowgraph."""

import numpy as np
import pytest
from gnuradio.drodetect.chunk import Chunk
from gnuradio.drodetect.decision.audio_scorer import AudioScorer
from gnuradio.drodetect.decision.events import EventRule, find_events
from gnuradio.drodetect.decision.fusion import Fusion
from gnuradio.drodetect.decision.model import load_model
from gnuradio.drodetect.records import ChainState, Event, Window, from_json, to_json
from hypothesis import given
from hypothesis import strategies as st
from support_core import RATE, sound

RULE = EventRule(confirm_s=1.0, instant_margin=4.0, sustain_margin=-1.5, release_s=8.0)
MARGINS = st.lists(st.floats(-12, 12), max_size=30)


def series(margins, sensor="audio", hop_s=1.0):
    return [
        Window(sensor, i * hop_s, (i + 1) * hop_s, margin + 2.0, 2.0, "model")
        for i, margin in enumerate(margins)
    ]


def spans(windows):
    return [(e.start_s, e.alarm_s, e.end_s) for e in find_events(windows, RULE)]


def fuse(windows):
    fusion = Fusion(event_rule=RULE)
    for sensor in ("audio", "rf"):
        fusion.push(ChainState(sensor, True))
    return [record for window in windows for record in fusion.push(window)] + fusion.finish()


def finished(records):
    return [r for r in records if isinstance(r, Event) and r.end_s is not None]


def test_one_weak_window_is_no_event_but_one_sure_window_is():
    assert spans(series([-5, 1, -5, 1, -5])) == []
    assert spans(series([-5, 6, -5])) == [(1, 2, 2)]


def test_a_visit_with_dips_is_one_event():
    assert spans(series([-5, 1, 1, *[-5] * 6, 1, *[-1] * 20, 1, -5])) == [(1, 3, 31)]


def test_an_event_ends_though_the_scores_never_fall_far():
    assert spans(series([1, 1, *[-1] * 100, 1, 1])) == [(0, 2, 2), (102, 104, 104)]


def test_visits_far_apart_are_two_events():
    assert spans(series([1, 1, *[-5] * 9, 1, 1])) == [(0, 2, 2), (11, 13, 13)]


def test_time_without_windows_parts_two_visits():
    windows = series([1] * 40)
    assert spans(windows[:2] + windows[38:]) == [(0, 2, 2), (38, 40, 40)]


@given(MARGINS)
def test_events_are_ordered_and_apart(margins):
    times = [time_s for span in spans(series(margins)) for time_s in span]
    assert times == sorted(times)


@given(MARGINS, MARGINS, st.randoms(use_true_random=False))
def test_lag_between_the_sensors_changes_nothing(heard, seen, random):
    audio, rf = series(heard, "audio", 0.5), series(seen, "rf")
    turns = [iter(audio)] * len(audio) + [iter(rf)] * len(rf)
    random.shuffle(turns)
    records = fuse([next(turn) for turn in turns])
    assert records == fuse(audio + rf)
    assert [r for r in records if getattr(r, "sensor", "") == "audio"] == audio
    assert [from_json(to_json(record)) for record in records] == records


@pytest.mark.parametrize(("sure", "quiet"), [("audio", "rf"), ("rf", "audio")])
def test_a_quiet_sensor_does_not_veto_the_other(sure, quiet):
    (event,) = finished(fuse(series([1] * 4, sure) + series([-30] * 4, quiet)))
    assert event.sensors == (sure,)


def test_a_sensor_that_ends_early_stops_counting():
    (event,) = finished(fuse(series([9] * 2, "rf") + series([-9] * 30)))
    assert event.end_s <= 4


@given(cuts=st.lists(st.integers(0, 5 * 22_050), max_size=8))
def test_scores_do_not_depend_on_chunks(tone_model, cuts):
    frames = np.stack([np.zeros(5 * 22_050, np.float32), sound(5, [(2, 4)], 22_050)], 1)

    def windows(pieces):
        scorer = AudioScorer(load_model(tone_model), 22_050, 2)
        return [w for piece in pieces for w in scorer.push(Chunk(piece))] + scorer.finish()

    whole, cut = windows([frames]), windows(np.split(frames, sorted(cuts)))
    assert [(w.start_s, w.end_s) for w in cut] == [(0, 2), (2, 4)]
    assert [w.score for w in cut] == pytest.approx([w.score for w in whole], abs=1e-3)


def test_windows_follow_anchors_and_never_span_a_long_gap(tone_model):
    scorer = AudioScorer(load_model(tone_model), RATE)
    three_s = sound(3)[:, None]
    chunks = [Chunk(three_s, 10.0), Chunk(three_s, 13.01), Chunk(three_s, 60.0, gap=True)]
    windows = [window for chunk in chunks for window in scorer.push(chunk)]
    assert [(w.start_s, w.end_s) for w in windows] == [
        (10, 12),
        (12, 14.01),
        (14.01, 16.01),
        (60, 62),
    ]
