"""Band plans, the schedule, and what a scan's windows say."""

from itertools import pairwise

import pytest
import support_rf as rf
from gnuradio.drodetect.decision.events import find_events
from gnuradio.drodetect.decision.rf_scorer import RfScorer
from gnuradio.drodetect.errors import InputError
from gnuradio.drodetect.rf.scanning import RETUNE_S, ScanSchedule, band_plan
from hypothesis import given
from hypothesis import strategies as st


def covers(plan, low_hz, high_hz):
    half_hz = plan.bandwidth_hz / 2 + 1
    centers_hz = [
        s.center_hz for s in plan.steps if low_hz - half_hz < s.center_hz < high_hz + half_hz
    ]
    joined = all(b - a <= 2 * half_hz for a, b in pairwise(centers_hz))
    return joined and centers_hz[0] - half_hz <= low_hz and centers_hz[-1] + half_hz >= high_hz


@pytest.mark.parametrize(
    ("rate_mhz", "filter_mhz"), [(8, 6), (10, 7), (15, 10), (18, 12), (20, 15)]
)
def test_the_default_plan_covers_every_band_through_the_real_filter(rate_mhz, filter_mhz):
    plan = band_plan("default", rate_mhz * 1e6)
    assert plan.bandwidth_hz == filter_mhz * 1e6
    for low_mhz, high_mhz in ((2400, 2483.5), (5150, 5250), (5362, 5621), (5645, 5945)):
        assert covers(plan, low_mhz * 1e6, high_mhz * 1e6)


def test_the_default_plan_suits_the_broadcasts_of_identity():
    centers_mhz = [step.center_hz / 1e6 for step in band_plan().steps]
    assert {2412, 2437, 2462, 5745} <= set(centers_mhz)
    for advertising_mhz in (2402, 2426, 2480):
        assert any(1 <= abs(advertising_mhz - mhz) <= 6.5 for mhz in centers_mhz)
    for droneid_mhz in (2399.5, 2414.5, 2429.5, 2444.5, 2459.5):
        assert any(abs(droneid_mhz - mhz) <= 3 for mhz in centers_mhz)


def stays(schedule, seconds):
    """Each step with the time at which it begins."""
    now_s = 0.0
    while now_s < seconds:
        yield now_s, (step := schedule.next_step())
        now_s += step.dwell_s + RETUNE_S


def test_the_rarer_bands_are_visited_less_often_but_within_8_s():
    times_s = {step.center_hz: [] for step in band_plan().steps}
    for now_s, step in stays(ScanSchedule(band_plan()), 60):
        times_s[step.center_hz].append(now_s)
    for center_hz, visits_s in times_s.items():
        waits_s = [b - a for a, b in pairwise(visits_s)]
        assert (
            6 < min(waits_s) <= max(waits_s) < 8 if 5e9 < center_hz < 5630e6 else max(waits_s) < 5.6
        )


def test_the_scan_keeps_going_back_to_a_drone_and_still_sweeps():
    schedule, heard_s, visited_hz = ScanSchedule(band_plan()), [], set()
    schedule.heard(2437e6)
    schedule.suspect([2412e6, 2462e6])
    for now_s, step in stays(schedule, 20):
        visited_hz.add(step.center_hz)
        if step.center_hz == 2437e6:
            schedule.heard(2437e6)
            heard_s.append(now_s)
    assert max(b - a for a, b in pairwise(heard_s)) < 1.3
    assert len(visited_hz) == len(schedule.plan.steps)


def test_drones_that_fall_silent_take_two_thirds_of_the_time_and_are_then_forgotten():
    schedule = ScanSchedule(band_plan())
    for frequency_hz in (2412e6, 2437e6, 2480e6):
        schedule.heard(frequency_hz)
    returns_s = [now_s for now_s, step in stays(schedule, 30) if step not in schedule.plan.steps]
    assert 6 < len(returns_s) * 0.23 < 7.5
    assert max(returns_s) < 10


def test_the_papers_plan_never_retunes():
    paper = band_plan("paper")
    step = ScanSchedule(paper).next_step()
    assert (paper.sample_rate_hz, step.center_hz, step.dwell_s) == (10e6, 2450e6, float("inf"))


@given(st.integers(100, 5000), st.integers(0, 900), st.sampled_from([8e6, 10e6, 20e6]))
def test_any_range_is_covered(low_mhz, width_mhz, rate_hz):
    plan = band_plan(f"{low_mhz}-{low_mhz + width_mhz}", rate_hz)
    assert covers(plan, low_mhz * 1e6, (low_mhz + width_mhz) * 1e6)


@pytest.mark.parametrize(
    "text", ["", "wifi", "2483-2400", "2.4e9", "nan", "2400-", "1-6000," * 3 + "7"]
)
def test_a_bad_plan_is_refused(text):
    with pytest.raises(InputError, match="band plan"):
        band_plan(text, 8e6)


@given(st.lists(st.lists(st.floats(2300e6, 6000e6), max_size=5), min_size=1))
def test_no_suspects_can_stretch_a_sweep_past_twelve_seconds(suspicions):
    schedule, now_s = ScanSchedule(band_plan()), 0.0
    visited_s = dict.fromkeys((step.center_hz for step in schedule.plan.steps), 0.0)
    for count in range(200):
        schedule.suspect(suspicions[count % len(suspicions)])
        step = schedule.next_step()
        now_s += RETUNE_S + step.dwell_s
        assert now_s - min(visited_s.values()) < 12
        visited_s[step.center_hz] = now_s


def scan(seconds, video_hz, video_span_s):
    schedule, scorer, now_s, windows = ScanSchedule(band_plan()), RfScorer(), 0.0, []
    while now_s < seconds:
        step = schedule.next_step()
        offset_hz = video_hz - step.center_hz
        on_air = abs(offset_hz) < 7.5e6 and video_span_s[0] <= now_s < video_span_s[1]
        times_s = [now_s + n * 0.02 for n in range(round(step.dwell_s / 0.02))] if on_air else []
        seen = [rf.sighting("analog-video", time_s, offset_hz) for time_s in times_s]
        for survey in rf.dwell(now_s, step.dwell_s, step.center_hz, seen):
            for window in scorer.push(survey):
                schedule.suspect(window.details["suspect_hz"])
                windows.append(window)
        now_s += step.dwell_s + RETUNE_S
    return windows


def test_a_link_is_held_until_it_is_revisited_so_one_visit_is_one_event():
    windows = scan(80, 5806e6, (10, 50))
    (event,) = find_events(windows)
    assert 10 < event.alarm_s < 20
    assert 50 < event.end_s < 60
    during = [window for window in windows if event.alarm_s <= window.end_s <= event.end_s]
    assert all(window.detected for window in during)
    for window in during:
        (link,) = window.details["links"]
        watched = any(s["low_hz"] < 5806e6 < s["high_hz"] for s in window.details["spans"])
        assert link["frequency_hz"] == 5806e6
        assert watched or link["held"]


def test_the_scan_dwells_longer_on_a_link():
    def watched_s(windows):
        spans = (span for window in windows for span in window.details["spans"])
        return sum(s["observed_s"] for s in spans if s["low_hz"] < 5806e6 < s["high_hz"])

    assert watched_s(scan(30, 5806e6, (0, 30))) > 4 * watched_s(scan(30, 5806e6, (0, 0))) > 0


def test_a_link_that_is_never_revisited_is_not_held_for_ever():
    surveys = rf.dwell(0, 0.05, 5800e6, [rf.sighting("analog-video", 0)]) + rf.dwell(
        0.1, 70, 2440e6
    )
    detected = [window.end_s for window in RfScorer().score(surveys) if window.detected]
    assert 55 < detected[-1] < 65


def test_a_link_is_not_held_across_an_outage():
    surveys = rf.dwell(0, 1.5, 5800e6, [rf.sighting("analog-video", 1.4)]) + rf.dwell(31, 2, 2440e6)
    assert not [w for w in RfScorer().score(surveys) if w.detected and w.end_s > 30]


def test_saturation_is_reported_once_and_then_its_end():
    scorer = RfScorer()
    surveys = rf.dwell(0, 3, 2440e6, skipped=9) + rf.dwell(3, 9, 2440e6)
    records = [record for survey in surveys for record in scorer.push(survey)]
    assert [record.state for record in records if hasattr(record, "state")] == ["degraded", "ok"]


def test_a_rate_too_low_for_video_is_reported():
    scorer = RfScorer()
    for survey in rf.surveys_of(rf.received(rf.fm_video(0.03, rate=2e6), 1e6, 0, rate=2e6), 2e6):
        scorer.push(survey)
    health, _ = scorer.finish()
    assert (health.state, "8 MS/s" in health.detail) == ("degraded", True)
