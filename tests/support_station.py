"""A running `drodetect monitor`, and simulated drones for the stand-in devices to hear."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from gnuradio.drodetect.simulation.flight import Flight
from gnuradio.drodetect.simulation.links import make_link
from gnuradio.drodetect.simulation.receiver import Receiver
from gnuradio.drodetect.simulation.scene import Scene
from support_devices import wait_for

DRODETECT = [sys.executable, "-m", "gnuradio.drodetect"]


def respeaker_sound(scene):
    """int16 [n, 6], with the scene's four microphones where a ReSpeaker has them."""
    raw = np.concatenate([chunk.samples for chunk in scene.audio.chunks()])
    return (np.pad(raw, ((0, 0), (1, 1))) * 32767).round().astype(np.int16)


def drone_sound(seconds=6):
    close_by = Flight(-10, seconds + 10, (15, 10, 12), (10, 15, 12))
    return respeaker_sound(Scene(1, seconds, flight=close_by, wind_m_s=1))


def air(rate_hz, center_hz, length, *, drone, others=()):
    """int8 [n, 2]: noise, other emitters, and perhaps a drone's analog video."""
    links = [make_link("analog-video", 1, snr_db=15, center_hz=center_hz + 1e6)] * drone
    return Receiver([*others, *links], rate_hz, seed=1).capture(0.0, length, center_hz)


class Fault(NamedTuple):
    name: str
    cause: Callable[[], object]
    cure: Callable[[], object]
    state: str
    saying: str


def radio_faults(hackrf):
    def told(word, state, saying):
        return Fault(word, lambda: hackrf.fault(word), lambda: hackrf.fault(""), state, saying)

    def starve_driver():
        os.kill(hackrf.calls("process")[-1], signal.SIGSTOP)
        time.sleep(1.6)  # Longer than the driver's queue at any rate, and shorter than a stall.
        os.kill(hackrf.calls("process")[-1], signal.SIGCONT)

    return [
        told("unplugged", "down", "unplugged"),
        told("hung", "down", "stalled"),
        told("crash", "down", "crashed"),
        told("constant", "down", "constant samples"),
        told("clipping", "degraded", "clipping"),
        Fault("overflow", starve_driver, lambda: None, "degraded", "lost samples"),
        told("slow", "degraded", "wrong rate"),
    ]


def microphone_faults(pulse):
    usual = pulse.sound

    def playing(name, sound, state, saying):
        play = partial(setattr, pulse, "sound")
        return Fault(name, partial(play, sound), partial(play, usual), state, saying)

    def unplug_beside_another():
        pulse.plug("other", channels=2)
        pulse.unplug()

    pace = partial(setattr, pulse, "speed")
    one_dead = usual * np.int16([1, 1, 0, 1, 1, 1])
    return [
        Fault("unplugged", pulse.unplug, pulse.plug, "down", "unplugged"),
        Fault("frozen server", pulse.freeze, pulse.thaw, "down", "stalled"),
        playing("muted", 0 * usual, "down", "constant samples"),
        playing("clipping", np.sign(usual) * 32767, "degraded", "clipping"),
        playing("dead channel", one_dead, "degraded", "1 of 4 microphones are dead"),
        Fault("silent loss", partial(pulse.lose, 1), lambda: None, "degraded", "lost samples"),
        Fault("slow", partial(pace, 44.1 / 48), partial(pace, 1), "degraded", "wrong rate"),
        Fault("swapped", unplug_beside_another, pulse.plug, "down", "another device in its place"),
    ]


class Monitor:
    """`lines` fills with its JSON output, each with the time at which it was `seen`."""

    def __init__(self, *arguments, launcher=(), **options):
        command = [*launcher, *DRODETECT, "monitor", "--json", *map(str, arguments)]
        self.process = subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            **options,
        )
        self.lines = []
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.wait()

    def find(self, since=0, **fields):
        """The lines that have these fields."""
        return [line for line in self.lines[since:] if fields.items() <= line.items()]

    def expect(self, since=0, saying="", **fields):
        """Wait for such a line."""

        def found():
            assert self.process.poll() is None, "the monitor has ended"
            return [line for line in self.find(since, **fields) if saying in line.get("detail", "")]

        try:
            return wait_for(found)[0]
        except AssertionError as error:
            raise AssertionError(f"no {saying!r} {fields}: {self.find(type='health')}") from error

    def suffer(self, sensor, fault):
        """The seconds until the fault is reported, and from its cure until the sensor is back."""
        since, caused = len(self.lines), time.monotonic()
        fault.cause()
        report = self.expect(since, fault.saying, sensor=sensor, state=fault.state)
        since, cured = self.lines.index(report), time.monotonic()
        fault.cure()
        if fault.state == "degraded":  # It has not stopped listening; the state clears by itself.
            return report["seen"] - caused, None
        back = self.expect(since, sensor=sensor, state="ok")
        return report["seen"] - caused, back["seen"] - cured

    def stop(self):
        self.process.terminate()
        return self.wait()

    def wait(self):
        status = self.process.wait(30)
        self._reader.join()
        self.process.stdin.close()
        self.process.stdout.close()
        return status

    def _read(self):
        for line in self.process.stdout:
            self.lines.append(json.loads(line) | {"seen": time.monotonic()})
