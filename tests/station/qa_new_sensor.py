"""A sensor that the project has never heard of needs one row in the table, and its own module."""

import threading
import time
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
from gnuradio.drodetect import live_clock
from gnuradio.drodetect.blocks.base import WORK_DONE, GuardedBlock
from gnuradio.drodetect.devices.reader import Readings
from gnuradio.drodetect.records import Window
from gnuradio.drodetect.sensors import SENSORS, Sensor
from gnuradio.drodetect.station.flowgraph import Input
from gnuradio.drodetect.station.settings import Section, load_settings
from gnuradio.drodetect.station.station import Station, find_inputs
from gnuradio.drodetect.store.listening import listening
from gnuradio.drodetect.store.log_reader import LogReader
from playwright.sync_api import expect
from support_browser import browser, page  # noqa: F401
from support_devices import pulse, wait_for  # noqa: F401
from support_outputs import web_receiver  # noqa: F401

# ruff: noqa: F811


class Settings(Section):
    warmth: float = -9.0


class Camera(GuardedBlock):
    readings = Readings()

    def __init__(self, warmth):
        super().__init__("camera", outputs=[np.dtype("u1")], port="scores", sensor="heat")
        self.reader, self._warmth = SimpleNamespace(is_running=True), warmth

    def end(self):
        self.reader.is_running = False

    def step(self, inputs, outputs):
        time.sleep(0.1)
        now_s = live_clock.now_s()
        self.publish([Window("heat", now_s - 0.1, now_s, self._warmth, 0.0, "made-up")])
        return 1 if self.reader.is_running else WORK_DONE


def find(settings):
    return Input(Camera(settings.warmth), chain=None)


def test_it_is_fused_logged_alerted_and_shown(tmp_path, monkeypatch, pulse, web_receiver, page):
    monkeypatch.setitem(SENSORS, "heat", Sensor("camera", __name__))
    (tmp_path / "station.toml").write_text(f"""
        camera.warmth = 9
        radio.device = "none"
        log.path = "log.sqlite"
        page.port = 0
        webhook.url = "{web_receiver.url}"
    """)
    settings, said, stop = load_settings(tmp_path / "station.toml"), [], threading.Event()
    with Station(settings, find_inputs(settings), said.append) as station, ExitStack() as stack:
        station.open_outputs()
        log = stack.enter_context(LogReader(tmp_path / "log.sqlite"))
        watching = threading.Thread(target=station.watch, args=(stop, "lines"))
        watching.start()
        try:
            page.goto(said[-1].split()[-1])
            expect(page.locator("#headline")).to_have_text("Drone")
            expect(page.locator("#sensors")).to_contain_text("Camera")
            wait_for(lambda: "alarm" in web_receiver.kinds)
            wait_for(lambda: any(row["sensor"] == "audio" for row in log.windows()))
        finally:
            stop.set()
            watching.join()
        texts = [alert["text"] for alert in web_receiver.alerts]
        assert any(text.endswith("drone detected by camera") for text in texts)
        assert [event["sensors"] for event in log.events()] == [["heat"]]
        assert any(row["sensor"] == "fused" and row["detected"] for row in log.windows())
        assert {heard.sensor for heard in listening(log, 0, time.time())} == {"audio", "heat"}
