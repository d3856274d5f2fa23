"""The one status, as fusion gives it on a clock that the test turns."""

import math

import pytest
from gnuradio.drodetect.decision.fusion import Fusion
from gnuradio.drodetect.records import ChainState, Event, Health, Status
from hypothesis import given
from hypothesis import strategies as st
from support_outputs import window

SENSORS = ("audio", "rf")


class Live:
    def __init__(self):
        self.now_s, self.records = 0.0, []
        self.fusion = Fusion(patience_s=3.0, clock=lambda: self.now_s)
        self.tell(*(ChainState(sensor, True) for sensor in SENSORS))

    def tell(self, *records):
        self.records += [out for record in records for out in self.fusion.push(record)]

    def listen(self, seconds, **scores):
        for _ in range(seconds):
            self.now_s += 1
            self.tell(*(window(self.now_s, score, sensor) for sensor, score in scores.items()))
            self.records += self.fusion.tick()

    def of(self, kind):
        return [record for record in self.records if isinstance(record, kind)]

    @property
    def state(self):
        return self.of(Status)[-1].state


@given(
    st.lists(
        st.tuples(
            st.sampled_from(SENSORS),
            st.sampled_from(["ok", "degraded", "down", "window"]),
            st.integers(0, 8),
        ),
        max_size=20,
    )
)
def test_clear_needs_a_fresh_score_and_no_sensor_down(steps):
    live, scored_s, states = Live(), -math.inf, {}
    for sensor, what, pause_s in steps:
        if what == "window":
            live.tell(window(scored_s := live.now_s, sensor=sensor))
        else:
            live.tell(Health(sensor, what, "", live.now_s))
            states[sensor] = what
        live.listen(pause_s + 1)
        if live.state == "clear":
            assert live.now_s - scored_s <= 10 + 4 and "down" not in states.values()
    live.listen(15)
    assert live.state == "deaf"


@pytest.mark.parametrize("outage", ["restart", "unplugged", "mute"])
def test_a_sensor_that_comes_back_under_a_drone_is_not_clear_meanwhile(outage):
    live = Live()
    if outage != "restart":
        live.listen(10, audio=-9, rf=-6)
        assert live.state == "clear"
        live.tell(*[Health("rf", "down", "", 10.0)] * (outage == "unplugged"))
        live.listen(15, audio=-9)
        live.records.clear()
        live.tell(*[Health("rf", "ok", "", 25.0)] * (outage == "unplugged"))
    live.listen(5, audio=-9, rf=-6)  # The scan has not reached the drone's channel yet.
    live.listen(3, audio=-9, rf=9)
    assert live.state == "drone" and "clear" not in {status.state for status in live.of(Status)}


def test_an_event_ends_and_the_station_is_deaf_when_every_sensor_is_unplugged():
    live = Live()
    live.listen(5, audio=9, rf=9)
    live.tell(*(Health(sensor, "down", "unplugged", 5.0) for sensor in SENSORS))
    assert live.state == "drone"
    live.listen(60)
    assert [event.end_s for event in live.of(Event)] == [None, 5.0]
    assert live.state == "deaf"


def test_the_status_keeps_an_open_event_up_to_date():
    live = Live()
    live.listen(3, audio=9, rf=-6)
    live.listen(3, audio=9, rf=9)
    (alarm,) = live.of(Event)
    assert (alarm.sensors, live.of(Status)[-1].event.sensors) == (("audio",), SENSORS)


def test_the_last_window_before_an_outage_raises_no_alarm_when_the_sensor_returns():
    live = Live()
    live.listen(5, audio=-9, rf=9)
    live.tell(Health("rf", "down", "unplugged", 5.6))
    live.listen(30, audio=-9)
    live.tell(Health("rf", "ok", "", 35.0), window(5.5, 9, "rf"))
    live.listen(15, audio=-9, rf=-6)
    assert len(live.of(Event)) == 2 and live.state == "clear"


def test_it_is_not_clear_when_every_sensor_is_degraded():
    live = Live()
    live.tell(Health("audio", "degraded", "clipping"))
    live.listen(9, audio=-9, rf=-6)
    assert live.state == "clear"
    live.tell(Health("rf", "degraded", "clipping"))
    assert live.state == "partly_deaf"


def weak_sound(live, seconds, rf=-6, **model):
    for _ in range(seconds):
        live.tell(window(live.now_s + 1, -0.9, **model))
        live.listen(1, rf=rf)


def test_weak_signs_are_a_possible_drone_until_they_last_or_a_link_bears_them_out():
    live = Live()
    weak_sound(live, 10, possible_threshold=-2.0)
    assert (live.state, live.of(Status)[-1].possible, live.of(Event)) == ("clear", True, [])
    weak_sound(live, 15, possible_threshold=-2.0)
    assert [(e.start_s, e.sensors) for e in live.of(Event)] == [(0, ("audio",))]

    live = Live()
    weak_sound(live, 3, rf=-3, possible_threshold=-2.0)
    assert [event.sensors for event in live.of(Event)] == [SENSORS]


def test_a_model_that_names_no_lower_level_has_none():
    weak_sound(live := Live(), 40)
    assert not live.of(Event) and not any(status.possible for status in live.of(Status))


def test_a_long_flight_is_one_event_through_a_quiet_spell():
    live = Live()
    for seconds, score in ((40, 9), (25, -9), (10, 9), (31, -9)):
        live.listen(seconds, audio=score, rf=-6)
    assert [event.end_s for event in live.of(Event)] == [None, 75]
