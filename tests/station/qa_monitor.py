"""`drodetect monitor`, on the real drivers over stand-in devices.

Nothing here is timed: benchmarks/station_faults.py measures how soon each fault is reported.
"""

import os
import pty
import signal
import socket
import sqlite3
import subprocess
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
import soundfile
from gnuradio.drodetect.recordings.recording import open_recording
from support_devices import ARRAY_NAME, hackrf, is_running, noise, pulse, wait_for  # noqa: F401
from support_outputs import web_receiver  # noqa: F401
from support_station import DRODETECT, Monitor, air, microphone_faults, radio_faults

# ruff: noqa: F811

RATE_HZ, LENGTH = 8e6, 1 << 20
CHEAP_RADIO = '[radio]\nplan = "5800"\nsample_rate_hz = 8e6\n'


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "station.toml"
    path.write_text(f'{CHEAP_RADIO}[log]\npath = "log.sqlite"\n')
    return path


@pytest.fixture(scope="module")
def video():
    return air(RATE_HZ, 5800e6, LENGTH, drone=True)


def logged(config, query):
    with closing(sqlite3.connect(config.with_name("log.sqlite"))) as log:
        return log.execute(query).fetchall()


def test_every_fault_is_reported_and_survived(hackrf, pulse, config):
    hackrf.fault("unplugged")
    with Monitor("--config", config) as monitor:
        monitor.expect(sensor="rf", state="down", saying="absent")
        monitor.expect(sensor="audio", state="ok", saying="raw channels 1, 2, 3, 4")
        assert "azimuth_deg" in monitor.expect(type="window", sensor="audio")
        hackrf.fault("")
        monitor.expect(type="window", sensor="rf")

        def suffer(sensor, faults):
            for fault in faults:
                monitor.suffer(sensor, fault)

        with ThreadPoolExecutor() as pool:
            tours = {"rf": radio_faults(hackrf), "audio": microphone_faults(pulse)}
            list(pool.map(suffer, tours, tours.values()))

        # With the microphone gone and the radio's driver about to hang, the station still stops.
        since = len(monitor.lines)
        pulse.freeze()
        down = monitor.expect(since, sensor="audio", state="down")
        monitor.expect(monitor.lines.index(down), type="window", sensor="rf")
        hackrf.fault("hung")
        assert monitor.stop() == 0
    assert not any(map(is_running, hackrf.calls("process")))
    shown = [(line["sensor"], line["state"]) for line in monitor.find(type="health")]
    assert logged(config, "SELECT sensor, state FROM health ORDER BY rowid") == shown


def test_a_visit_leaves_evidence_and_replays_alike(hackrf, pulse, config, video, drodetect_cli):
    folder = config.with_name("flight")
    with Monitor("--config", config, "--record", folder) as monitor:
        wait_for(lambda: len(monitor.find(type="window", sensor="audio")) > 1)
        monitor.process.stdin.write("up\n")
        monitor.process.stdin.flush()
        hackrf.air(video)
        alarm = monitor.expect(type="event")
        wait_for(lambda: len(monitor.find(sensor="rf", detected=True)) > 1)
        wait_for(lambda: len(logged(config, "SELECT * FROM evidence")) == 4)
        assert monitor.stop() == 0

    def decisions(lines):
        kept = [line for line in lines if line["type"] == "window" or line.get("end_s")]
        return [{k: v for k, v in line.items() if k not in ("seen", "recording")} for line in kept]

    live = decisions(monitor.lines)
    replayed = decisions(drodetect_cli("detect", folder, "--json").lines)
    for kind in ({"type": "event"}, {"sensor": "audio"}, {"sensor": "rf"}):
        ours, theirs = ([d for d in run if kind.items() <= d.items()] for run in (live, replayed))
        assert len(ours) == len(theirs) > 0
        for one, other in zip(ours, theirs, strict=True):
            for key in one.keys() & {"start_s", "alarm_s", "end_s", "score", "sensors"}:
                assert one[key] == pytest.approx(other[key], abs=1e-3)
    (label,) = open_recording(folder).notes.labels
    assert label.start_s < monitor.find(sensor="rf", detected=True)[0]["end_s"] < label.end_s

    files = {
        k: config.parent / path for k, path in logged(config, "SELECT kind, path FROM evidence")
    }
    assert all(path.stat().st_mode & 0o077 == 0 for path in files.values())
    ((sound_start_s,),) = logged(config, "SELECT start_s FROM evidence WHERE kind = 'audio'")
    assert sound_start_s <= alarm["start_s"] + 1e-3
    kept = soundfile.read(files["audio"], dtype="int16")[0].tobytes()
    assert any(pulse.sound[4000:6000, raw].tobytes() in kept for raw in (1, 2, 3, 4))
    assert drodetect_cli("detect", files["iq"], "--json").lines[0]["links"]
    (folder / "rf.sigmf-data").unlink()


def test_kill_9_loses_no_alarm_and_leaves_the_recording_whole(hackrf, config, video):
    hackrf.air(video)
    folder = config.with_name("flight")
    with Monitor("--config", config, "--mic", "none", "--record", folder, "--features") as monitor:
        alarm = monitor.expect(type="event")
        monitor.process.kill()
    assert logged(config, "SELECT alarm_s FROM events") == [(alarm["alarm_s"],)]
    assert logged(config, "SELECT max(end_s) FROM windows")[0][0] >= alarm["alarm_s"] - 1
    assert open_recording(folder).duration_s > alarm["alarm_s"] - 1
    wait_for(lambda: not is_running(hackrf.calls("process")[-1]))


@pytest.mark.parametrize("full_at_start", [False, True])
def test_a_full_disk_does_not_stop_detection(hackrf, config, video, full_at_start):
    if subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("a private file system cannot be mounted here")
    disk = config.with_name("disk")
    disk.mkdir()
    fill = 'cat /dev/zero > "$0/filler" 2> /dev/null;'
    script = f'mount -t tmpfs -o size=8m none "$0"; {fill * full_at_start} exec "$@"'
    arguments = ["--config", config, "--mic", "none", "--log", disk / "log.sqlite"]
    if not full_at_start:
        arguments += ["--record", disk / "flight"]
    with Monitor(*arguments, launcher=["unshare", "-rm", "sh", "-c", script, disk]) as monitor:
        if not full_at_start:
            monitor.expect(sensor="recording", state="down")
            inside = f"/proc/{monitor.process.pid}/root{disk}"
            with suppress(OSError), open(f"{inside}/filler", "wb", 0) as filler:
                while True:
                    filler.write(bytes(4096))
            assert open_recording(f"{inside}/flight").duration_s > 0.2
        monitor.expect(sensor="log", state="down")
        hackrf.air(video)
        monitor.expect(type="event")
        monitor.expect(sensor="evidence", state="down", saying="No space")

        inside = f"/proc/{monitor.process.pid}/root{disk}"
        os.unlink(f"{inside}/filler")
        monitor.expect(sensor="log", state="ok")
        nsenter = ["nsenter", "-U", "-m", "--preserve-credentials", "-t", str(monitor.process.pid)]
        export = [*nsenter, *DRODETECT, "export", disk / "log.sqlite", "--format", "jsonl"]
        assert len(subprocess.check_output(export).splitlines()) == 1
        assert monitor.stop() == 0


def test_a_read_only_disk_does_not_stop_detection(hackrf, config, video):
    if subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("a private file system cannot be mounted here")
    (disk := config.with_name("disk")).mkdir()
    launcher = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o ro none "$0"; exec "$@"', disk]
    hackrf.air(video)
    arguments = ["--config", config, "--mic", "none", "--log", disk / "log", "--port", 0]
    with Monitor(*arguments, launcher=launcher) as monitor:
        monitor.expect(sensor="log", state="down", saying="Read-only")
        monitor.expect(type="event")
        assert monitor.stop() == 0


def test_a_restart_calls_off_what_a_killed_station_announced(hackrf, config, video, web_receiver):
    config.write_text(f'{config.read_text()}[[webhook]]\nurl = "{web_receiver.url}"\n')
    hackrf.air(video)
    with Monitor("--config", config, "--mic", "none") as monitor:
        monitor.expect(type="event")
        wait_for(lambda: logged(config, "SELECT * FROM evidence"))
        hackrf.fault("unplugged")
        wait_for(lambda: web_receiver.kinds == ["alarm", "sensor_down"])
    hackrf.air(air(RATE_HZ, 5800e6, LENGTH, drone=False))
    hackrf.fault("")

    # With evidence switched off, what was kept before still has its age limit.
    (kept,) = config.parent.glob("log-evidence/*")
    config.write_text(f"{config.read_text()}[evidence]\nenabled = false\nmax_age_days = 1e-6\n")
    with Monitor("--config", config, "--mic", "none") as monitor:
        wait_for(lambda: "sensor_up" in web_receiver.kinds and not kept.exists())
    alerts = list({alert["id"]: alert for alert in web_receiver.alerts}.values())
    assert [alert["kind"] for alert in alerts] == ["alarm", "sensor_down", "alarm_end", "sensor_up"]
    assert alerts[2]["event"]["id"] == alerts[0]["event"]["id"]
    assert alerts[2]["event"]["end"] >= alerts[0]["event"]["alarm"]


def test_a_unit_never_holds_a_password(drodetect_cli):
    arguments = ["monitor", "--mic", "none", "--mqtt", "mqtt://me:hush@127.0.0.1", "--systemd-unit"]
    refusal = drodetect_cli(*arguments, status=2)
    assert "--config" in refusal.stderr and "hush" not in refusal.stdout + refusal.stderr


def test_a_terminal_gets_a_panel_while_systemd_and_the_page_are_served(pulse, config):
    """The microphone is absent at the start, so this station is deaf until it is plugged in."""
    pulse.unplug()
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    screen = bytearray()

    def shows(text):
        with suppress(BlockingIOError):
            screen.extend(os.read(ours, 65536))
        return text.encode() in screen

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        address = f"{pulse.environment['HOME']}/notify"
        systemd.bind(address)
        systemd.settimeout(40)
        environment = os.environ | {"NOTIFY_SOCKET": address, "TERM": "xterm", "COLUMNS": "140"}
        command = [*DRODETECT, "monitor", "--config", config, "--radio", "none", "--port", "0"]
        streams = {"stdin": subprocess.DEVNULL, "stdout": theirs, "stderr": theirs}
        with subprocess.Popen([*command, "--mic", ARRAY_NAME], env=environment, **streams) as child:
            try:
                assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", *[b"WATCHDOG=1"] * 2]
                wait_for(lambda: shows("DEAF"))
                assert not shows("CLEAR")
                pulse.plug()
                wait_for(lambda: shows("CLEAR") and shows("dBFS"))
                url = screen.partition(b"page is at ")[2].split()[0].decode()
                assert url.startswith("http://127.0.0.1:")
                direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
                assert direct.open(url, timeout=30).status == 200
                child.send_signal(signal.SIGINT)
                wait_for(lambda: shows("STOPPED"))
                assert child.wait(30) == 0
            finally:
                child.kill()
    os.close(ours)
    os.close(theirs)


def test_the_unit_is_valid_and_keeps_awkward_paths_whole(tmp_path, drodetect_cli):
    log = tmp_path / 'a 50% "$log".sqlite'
    unit = drodetect_cli("monitor", "--mic", "none", "--log", log, "--systemd-unit").stdout
    assert f'--log "{tmp_path}/a 50%% \\"$$log\\".sqlite"\n' in unit
    assert "Type=notify" in unit and "WatchdogSec=" in unit
    assert not log.exists()
    (tmp_path / "drodetect.service").write_text(unit)
    with suppress(FileNotFoundError):
        command = ["systemd-analyze", "verify", tmp_path / "drodetect.service"]
        verdict = subprocess.run(command, capture_output=True, text=True)
        assert "drodetect.service" not in verdict.stderr + verdict.stdout
