"""A command that runs on an alarm."""

import json
import sys

import pytest
from gnuradio.drodetect.alerts.command import CommandRunner
from gnuradio.drodetect.alerts.messages import event_alert
from gnuradio.drodetect.errors import InputError
from gnuradio.drodetect.records import Health
from gnuradio.drodetect.station.settings import load_settings
from gnuradio.drodetect.store.log_file import station_log
from gnuradio.drodetect.store.run import Run
from support_devices import is_running, wait_for
from support_outputs import alarm, announcing


def kinds_in(path):
    return [json.loads(line)["kind"] for line in path.read_text().splitlines()]


def test_the_settings_program_gets_alarms_and_its_arguments_as_they_are(
    tmp_path, monkeypatch, capfd
):
    monkeypatch.setenv("DRODETECT_MQTT_PASSWORD", "hush")
    (tmp_path / "siren").write_text('#!/bin/sh\necho noise; env > "$0.env"; cat >> "$1"\n')
    (tmp_path / "siren").chmod(0o755)
    out = tmp_path / "a b; $HOME *"
    (tmp_path / "s.toml").write_text(f'[command]\nprogram = "./siren"\nargs = ["{out}"]\n')
    (section,) = load_settings(tmp_path / "s.toml").command
    run = Run(station="$(gate)")
    runner = CommandRunner(run=run, **section.arguments())
    with announcing(run, runner) as announcer:
        announcer.push(alarm(), Health("rf", "down"), alarm(end_s=5.0))
        wait_for(lambda: not runner.waiting)
    assert json.loads(out.read_text())["text"] == "$(gate): drone detected by microphone"
    assert "hush" not in (tmp_path / "siren.env").read_text()
    assert (runner.name, runner.problem, capfd.readouterr().out) == ("siren", None, "")


def test_after_a_restart_a_relay_is_switched_off_and_never_on(tmp_path):
    options = {"on": ["alarm", "alarm_end"], "log_path": station_log(tmp_path / "log")}
    command, earlier = ["tee", "-a", str(tmp_path / "out")], Run()
    never_started = CommandRunner(command, run=earlier, **options)
    for event in (alarm(), alarm(end_s=5.0)):
        never_started.put(event_alert(earlier, event))
    runner = CommandRunner(command, run=Run(), **options)
    runner.start()
    runner.finish()
    assert kinds_in(tmp_path / "out") == ["alarm_end"]


def test_an_alarm_that_ended_does_not_stand_in_the_log_for_ever(tmp_path):
    run, log_path = Run(), station_log(tmp_path / "log")
    runner = CommandRunner(["true"], run=run, log_path=log_path)
    for event in (alarm(), alarm(end_s=5.0)):
        runner.put(event_alert(run, event))
    again = CommandRunner(["true"], run=Run(), log_path=log_path)
    assert again.backlog.take_left_standing() == []


def test_a_failure_is_reported_and_not_repeated(tmp_path):
    run, out = Run(), tmp_path / "out"
    runner = CommandRunner(["sh", "-c", 'cat >> "$0"; exit 3', str(out)], run=run)
    with announcing(run, runner) as announcer:
        announcer.push(alarm(1), alarm(1, end_s=5.0), alarm(2), alarm(2, end_s=5.0))
        wait_for(lambda: not runner.waiting)
    assert (kinds_in(out), runner.lost) == (["alarm", "alarm"], 2)
    assert "exit status 3" in runner.problem


@pytest.mark.parametrize("timeout_s", [1.0, 600.0])
def test_a_hung_program_dies_with_its_children_at_its_timeout_or_the_stop(tmp_path, timeout_s):
    run, out = Run(), tmp_path / "pid"
    command = ["sh", "-c", 'sleep 60 & echo $! > "$0"; wait', str(out)]
    runner = CommandRunner(command, run=run, timeout_s=timeout_s)
    with announcing(run, runner) as announcer:
        announcer.push(alarm())
        child = int(wait_for(lambda: out.exists() and out.read_text()))
        if timeout_s == 1.0:
            assert "killed after 1 s" in wait_for(lambda: runner.problem)
    wait_for(lambda: not is_running(child))


@pytest.mark.parametrize(
    ("command", "options", "cause"),
    [
        ("aplay siren.wav", {}, "a list"),
        (["no-such-siren"], {}, "no such program"),
        ([sys.executable], {"on": ["drone"]}, "alarm, identified"),
    ],
)
def test_a_command_that_could_never_run_is_refused_at_the_start(command, options, cause):
    with pytest.raises(InputError, match=cause):
        CommandRunner(command, run=Run(), **options)
