"""What is old goes, and nothing else does, whatever the wall clock says."""

import json
import os
import shutil
import time
from contextlib import closing

import pytest
from conftest import ROOT
from gnuradio.drodetect.records import Drone, Sighting, Status
from gnuradio.drodetect.store.ageing import synchronised_utc, uptime
from gnuradio.drodetect.store.evidence_store import EvidenceStore
from gnuradio.drodetect.store.log import Log
from gnuradio.drodetect.store.log_reader import LogReader
from gnuradio.drodetect.store.run import Run
from support_computer import DAY_S, Computer
from support_outputs import alarm, window


@pytest.fixture
def computer(monkeypatch):
    return Computer(monkeypatch)


def watch(folder, *records, days=0, computer=None):
    """One run of a station. Returns the count of events, and of evidence folders, that are left."""
    run = Run()
    with Log(folder / "log.sqlite", live=True) as log:
        log.begin(run)
        for record in records:
            log.write(run, record)
        if records:
            (evidence := folder / f"evidence/20270101T000000Z-{run.event_id(1)}").mkdir(
                parents=True
            )
            os.utime(evidence, (time.time(),) * 2)
        if days:
            computer.true_utc += days * DAY_S
        log.write(run, Status(days * DAY_S, "clear", {}, None))
        with closing(EvidenceStore(folder / "evidence", log, run, bool)) as store:
            store.close(timeout_s=60)
        while log.trim():
            pass
    with LogReader(log.path) as reader:
        return len(list(reader.events())), len(list(folder.glob("evidence/*")))


VISIT = (window(1.0), alarm(end_s=3.0))


@pytest.mark.parametrize("has_time_service", [False, True])
@pytest.mark.parametrize("errors_days", [(0, 365, 0), (-200, 0, 0), (-19_000, 365, -200)])
def test_a_wrong_clock_deletes_nothing(tmp_path, computer, has_time_service, errors_days):
    computer.has_time_service = has_time_service
    for start, error_days in enumerate(errors_days):
        computer.reboot(DAY_S, error_days * DAY_S)
        assert watch(tmp_path, *VISIT * (start == 0)) == (1, 1)


def test_with_a_time_service_the_time_switched_off_counts(tmp_path, computer):
    computer.has_time_service = True
    left = [watch(tmp_path, *VISIT)]
    for days in (29, 2, 58, 2):
        computer.reboot(days * DAY_S)
        left.append(watch(tmp_path))
    assert left == [(1, 1), (1, 1), (1, 0), (1, 0), (0, 0)]


def test_without_one_the_time_switched_on_does(tmp_path, computer):
    left = [watch(tmp_path, *VISIT)]
    for days in (29, 2, 58, 2):
        computer.reboot(400 * DAY_S)
        left.append(watch(tmp_path, days=days, computer=computer))
    assert left == [(1, 1), (1, 1), (1, 0), (1, 0), (0, 0)]


def test_a_released_log_is_whole_after_a_start_with_the_clock_years_ahead(tmp_path, computer):
    shutil.copy(ROOT / "tests/golden/0.1.0/stored/station/log.sqlite", tmp_path)
    with LogReader(tmp_path / "log.sqlite") as released:
        before = list(released.events()), list(released.windows())
    computer.reboot(DAY_S, 3000 * DAY_S)
    watch(tmp_path)
    with LogReader(tmp_path / "log.sqlite") as upgraded:
        assert (list(upgraded.events()), list(upgraded.windows())) == before and all(before)


def test_a_pilots_position_goes_with_the_sound_and_the_drones_stays(tmp_path, computer):
    seen = Sighting(
        "rf", 2.0, "remote-id", "A", None, 47.123, 8.0, 9.0, 46.456, 8.0, operator_id='"ME'
    )
    event = alarm(end_s=3.0, drones=(Drone(1, seen),))

    def stored():
        with LogReader(tmp_path / "log.sqlite") as log:
            return json.dumps([*log.events(), *log.sightings()])

    watch(tmp_path, seen, event, days=29, computer=computer)
    assert stored().count("46.456") == stored().count("ME") == 2
    watch(tmp_path, days=2, computer=computer)
    assert [stored().count(text) for text in ("46.456", "ME", "47.123")] == [0, 0, 2]


def test_the_kernels_clocks_are_read_rightly():
    assert uptime()[1] == pytest.approx(time.clock_gettime(time.CLOCK_BOOTTIME), abs=30)
    assert synchronised_utc() in (None, pytest.approx(time.time(), abs=30))
