"""A station's logic, from windows to alerts, through random orders of what befalls one."""

import math
from contextlib import suppress

import pytest
from gnuradio.drodetect.alerts.announcer import Announcer
from gnuradio.drodetect.alerts.outbox import Outbox
from gnuradio.drodetect.decision.fusion import Fusion
from gnuradio.drodetect.errors import InputError
from gnuradio.drodetect.records import ChainState, Health
from gnuradio.drodetect.store.log import Log
from gnuradio.drodetect.store.log_reader import LogReader
from gnuradio.drodetect.store.run import Run
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support_computer import DAY_S, Computer
from support_outputs import window

SENSORS = ("audio", "rf")
LIMIT_DAYS = 90
ERRORS_S = st.sampled_from([0, 0, 3600, 365 * DAY_S, -120 * DAY_S, -1.7e9])
STEPS = st.one_of(
    st.tuples(st.just("drone"), st.booleans()),
    st.tuples(st.just("sensor"), st.sampled_from(SENSORS), st.sampled_from(["ok", "down", "mute"])),
    st.tuples(st.just("clock"), ERRORS_S),
    st.tuples(st.just("disk"), st.booleans()),
    st.tuples(st.just("silence"), st.sampled_from([0, 5, 3600])),
    st.tuples(st.just("kill"), st.sampled_from([0, DAY_S, 60 * DAY_S]), ERRORS_S, st.booleans()),
)


class Receiver(Outbox):
    def __init__(self, site, log_path):
        super().__init__("receiver", "", log_path)
        self.offer = self._hear = site.hear

    def _deliver(self, message):
        self._hear(message)


class Site:
    """The truth, a station that watches it, and all that the station has told."""

    def __init__(self, computer, path):
        self.computer, self.path = computer, path
        self.has_drone, self.sensors = False, dict.fromkeys(SENSORS, "ok")
        self.drone_utc = self.scored_utc = -math.inf
        self.alerts, self.alarm_utc, self.silent_until_utc = {}, {}, 0.0
        self.start()

    def start(self):
        self.computer.start_process()
        with self.computer.disk():
            self.log, self.run = Log(self.path, live=True, max_age_days=LIMIT_DAYS), Run()
            self.receiver = Receiver(self, self.path)
        self.fusion = Fusion(patience_s=3.0, clock=self.computer.now_s)
        self.announcer = Announcer(self.run, self.receiver)
        self.cut_off = {}
        for sensor, state in self.sensors.items():
            self.tell(ChainState(sensor, True))
            self.sensor(sensor, state)

    def tell(self, record=None):
        with self.computer.disk():
            for decided in self.fusion.push(record) if record else self.fusion.tick():
                for stored in self.log.write(self.run, decided):
                    self.announcer.push(stored)

    def wait(self, seconds):
        for _ in range(seconds):
            self.computer.true_utc += 1
            for sensor in (name for name, state in self.sensors.items() if state == "ok"):
                self.scored_utc = self.computer.true_utc
                self.drone_utc = self.scored_utc if self.has_drone else self.drone_utc
                self.tell(self.score(sensor))
            self.tell()
            with self.computer.disk():
                self.log._commit()
                while alert := self.receiver.backlog.first():
                    self.receiver._deliver(alert)
                    self.receiver.backlog.remove(alert)
        with self.computer.disk():
            while self.log.trim():
                pass

    def score(self, sensor):
        return window(self.computer.now_s(), 9.0 if self.has_drone else -9.0, sensor)

    def hear(self, message):
        now_utc = self.computer.true_utc
        if message["kind"] == "status":
            self.state = message["state"]
            # A sensor that falls mute is given 10 s, after fusion has waited 3 s for the other.
            assert self.state != "clear" or now_utc - self.scored_utc <= 14
            assert self.state != "clear" or "down" not in self.sensors.values()
        elif (
            self.alerts.setdefault(message["id"], message) is message and message["kind"] == "alarm"
        ):
            assert now_utc - self.drone_utc <= 40
            self.alarm_utc[message["event"]["id"]] = now_utc

    def drone(self, is_there):
        self.has_drone = is_there

    def sensor(self, sensor, state):
        self.sensors[sensor] = state
        if state != "mute":
            self.tell(Health(sensor, state, "", self.computer.now_s()))
        if state == "down":  # As a real chain does, it keeps its last window until it is back.
            self.cut_off.setdefault(sensor, self.score(sensor))
            self.drone_utc = self.computer.true_utc if self.has_drone else self.drone_utc
        elif state == "ok" and sensor in self.cut_off:
            self.tell(self.cut_off.pop(sensor))

    def clock(self, error_s):
        self.computer.error_s = error_s

    def disk(self, is_full):
        self.computer.is_full = is_full

    def silence(self, duration_s):
        with self.computer.disk(), suppress(InputError), LogReader(self.path) as log:
            log.silence(duration_s)

    def kill(self, off_s, error_s, is_full):
        # What a station could never write cannot outlive it, so the disk has room for a moment.
        self.disk(False)
        self.wait(1)
        self.log._closing.set()
        self.log._file.close()
        self.receiver.backlog.close()
        self.computer.reboot(off_s, error_s)
        self.disk(is_full)
        self.start()


@settings(max_examples=40)
@given(
    st.lists(st.tuples(STEPS, st.sampled_from([0, 2, 5, 13])), min_size=4, max_size=14),
    st.booleans(),
)
@example([(("drone", True), 5), (("kill", 0, 365 * DAY_S, True), 5)], False)
@example([(("clock", -120 * DAY_S), 0), (("drone", True), 5), (("kill", 0, 0, False), 2)], True)
@example([(("drone", True), 5), *((("sensor", name, "down"), 0) for name in SENSORS)], False)
@example(
    [
        (("drone", True), 5),
        (("sensor", "rf", "down"), 0),
        (("drone", False), 50),
        (("sensor", "rf", "ok"), 5),
    ],
    False,
)
def test_alarms_are_true_logged_and_ended_and_nothing_is_lost(
    tmp_path_factory, steps, has_time_service
):
    with pytest.MonkeyPatch.context() as patch:
        computer = Computer(patch)
        computer.has_time_service = has_time_service
        site = Site(computer, tmp_path_factory.mktemp("site") / "log")
        for (action, *arguments), pause_s in steps:
            getattr(site, action)(*arguments)
            site.wait(pause_s)

        # Whatever is still broken, an alarm ends when its drone has gone.
        site.drone(False)
        site.disk(False)
        site.wait(36)
        assert {f"{event}-end" for event in site.alarm_utc} <= site.alerts.keys()
        assert (site.state == "deaf") == ("ok" not in site.sensors.values())

        site.silence(0)
        for sensor in SENSORS:
            site.sensor(sensor, "ok")
        site.wait(13)
        last_word = {a["sensor"]: a["kind"] for a in site.alerts.values() if "sensor" in a}
        assert site.state == "clear" and "sensor_down" not in last_word.values()

        site.log.close()
        with LogReader(site.path) as log:
            logged = {event["id"] for event in log.events()}
        oldest_utc = computer.true_utc - LIMIT_DAYS * DAY_S + 60
        assert {event for event, utc in site.alarm_utc.items() if utc > oldest_utc} <= logged
