"""Stand-in devices underneath the real drivers: libhackrf's double, and a private PulseAudio.

Each has an `environment` for the process that is to use it. The fixtures apply it to this one.
"""

import os
import select
import signal
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

ARRAY_NAME = "ReSpeaker 4 Mic Array"
PLAIN_NAME = "Plain microphone"
ONE_CHANNEL_NAME = "ReSpeaker one channel"
# Two idle channels make a frame divide the 4096 bytes that PulseAudio reads; it aborts otherwise.
_CHANNEL_MAP = ("front-left", "front-right", "rear-left", "rear-right", "front-center", "lfe")
_CHANNEL_MAP += ("aux0", "aux1")
_PIECE = 256


def wait_for(condition, timeout_s=40):
    """The condition's first true value."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return value


def is_running(process_id):
    try:
        return Path(f"/proc/{process_id}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def noise(length, columns, deviation, dtype, seed=0):
    return np.random.default_rng(seed).normal(0, deviation, (length, columns)).round().astype(dtype)


class StandInHackRF:
    """Hears noise until told otherwise. The faults are listed in stand_in_hackrf.c."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(exist_ok=True)
        library = self.folder / "libstand-in.so"
        source = Path(__file__).with_name("stand_in_hackrf.c")
        subprocess.run(
            ["cc", "-O1", "-shared", "-fPIC", "-o", library, source, "-lhackrf"], check=True
        )
        self.environment = {"LD_PRELOAD": str(library), "STAND_IN_HACKRF": str(self.folder)}
        self.fault("")
        self.air(noise(1 << 20, 2, 6, np.int8))

    def air(self, samples, center_hz=None):
        """Loop int8 [n, 2], at one tuning or at all others.

        Once the device is open, the air can be replaced only by as many samples.
        """
        name = "air.ci8" if center_hz is None else f"air-{center_hz:.0f}.ci8"
        (self.folder / name).touch()
        with (self.folder / name).open("r+b") as file:  # In place: the device has it mapped.
            file.write(samples.tobytes())
            file.truncate()

    def fault(self, word):
        """One of unplugged, stalled, hung, crash, constant, clipping, slow and lossy; or none."""
        (self.folder / "fault.next").write_text(word)
        (self.folder / "fault.next").replace(self.folder / "fault")

    def calls(self, setting):
        """Every value that the driver gave one of: frequency, rate, filter, amp, lna, vga, bias."""
        path = self.folder / "calls"
        lines = path.read_text().splitlines() if path.exists() else []
        return [int(line.split()[1]) for line in lines if line.startswith(f"{setting} ")]


class PrivatePulse:
    """A sound server of our own, with a six-channel 16 kHz microphone that plays a loop.

    ALSA offers it as ARRAY_NAME and as PLAIN_NAME. ONE_CHANNEL_NAME has nothing behind it, and
    no clock: its samples come as fast as they are read.
    """

    def __init__(self):
        # A socket's path must be short, so this is not the test's own folder.
        self._folder = tempfile.TemporaryDirectory(prefix="pulse-")
        home = Path(self._folder.name)
        self.environment = {
            "HOME": str(home),
            "XDG_RUNTIME_DIR": str(home),
            "PULSE_SERVER": f"unix:{home}/socket",
            "JACK_NO_START_SERVER": "1",
        }
        (home / ".asoundrc").write_text(
            f'pcm."{ARRAY_NAME}" {{ type pulse; device mic }}\n'
            f'pcm."{PLAIN_NAME}" {{ type pulse; device mic }}\n'
            f'pcm."{ONE_CHANNEL_NAME}" {{ type multi; bindings.0 {{ slave a; channel 0 }}'
            " slaves.a { channels 1; pcm { type null } } }\n"
        )
        self.sound = noise(16_000, 6, 100, np.int16)
        """int16 [n, 6], played in a loop. Assign to change it."""
        self.speed = 1.0
        self._lost_s, self._modules = 0.0, {}
        socket = home / "socket"
        self._server = subprocess.Popen(
            [
                *("setpriv", "--pdeathsig", "KILL", "pulseaudio", "-n", "--daemonize=no"),
                *("--exit-idle-time=-1", "--use-pid-file=no", "--disable-shm=yes"),
                *("--realtime=no", "--high-priority=no"),
                *("-L", f"module-native-protocol-unix socket={socket} auth-anonymous=1"),
            ],
            env=os.environ | self.environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        wait_for(socket.exists)
        self.plug()

    def plug(self, source="mic", channels=8):
        """A source that reads a pipe, so that its clock is ours to bend."""
        pipe = Path(self._folder.name) / source
        self._modules[source] = self.control(
            *("load-module", "module-pipe-source", f"source_name={source}", f"file={pipe}"),
            *("rate=16000", "format=s16le", f"channels={channels}"),
            f"channel_map={','.join(_CHANNEL_MAP[:channels])}",
        )
        threading.Thread(
            target=self._play, args=[pipe.open("wb", 0), channels], daemon=True
        ).start()

    def unplug(self):
        self.control("unload-module", self._modules.pop("mic"))

    def lose(self, seconds):
        """The microphone skips that long, and says nothing."""
        self._lost_s += seconds

    def freeze(self):
        self._server.send_signal(signal.SIGSTOP)

    def thaw(self):
        self._server.send_signal(signal.SIGCONT)

    def close(self):
        self._server.kill()
        self._server.wait()
        self._folder.cleanup()

    def control(self, *arguments):
        environment = os.environ | self.environment
        return subprocess.check_output(["pactl", *arguments], env=environment, text=True).strip()

    def _play(self, pipe, channels):
        position, due_s = 0, time.monotonic() - self._lost_s
        with suppress(BrokenPipeError), pipe:
            while True:
                frames = self.sound.take(range(position, position + _PIECE), 0, mode="wrap")
                position = (position + _PIECE) % len(self.sound)
                due_s += _PIECE / 16_000 / self.speed
                time.sleep(max(0, due_s + self._lost_s - time.monotonic()))
                if not select.select([], [pipe], [], 0.5)[1]:
                    # Nobody is listening, and a microphone does not save its sound up.
                    select.select([], [pipe], [])
                    due_s = time.monotonic() - self._lost_s
                pipe.write(np.pad(frames, ((0, 0), (0, 2)))[:, :channels].tobytes())


def _apply(monkeypatch, device):
    for name, value in device.environment.items():
        monkeypatch.setenv(name, value)
    return device


@pytest.fixture
def hackrf(tmp_path, monkeypatch):
    return _apply(monkeypatch, StandInHackRF(tmp_path / "hackrf"))


@pytest.fixture
def pulse(monkeypatch):
    server = PrivatePulse()
    yield _apply(monkeypatch, server)
    server.close()
