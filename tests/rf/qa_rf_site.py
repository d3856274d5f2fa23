"""A site's permanent emitters."""

import json

import pytest
import support_rf as rf
from gnuradio.drodetect.errors import InputError
from gnuradio.drodetect.rf.site import learn_site, load_site


def air(seconds, tuning_hz, *senders):
    """A sender is a kind, a frequency, a strength and how many seconds it stays."""
    seen = [
        rf.sighting(kind, n / 10, hz - tuning_hz, strength_dbfs=dbfs)
        for kind, hz, dbfs, stay_s in senders
        for n in range(10 * stay_s)
    ]
    return rf.dwell(0, seconds, tuning_hz, seen)


@pytest.fixture
def site_file(tmp_path):
    camera, visitor = ("analog-video", 5800e6, -20, 10), ("analog-video", 5740e6, -20, 3)
    recordings = [air(10, 5802e6, camera, ("droneid", 5796.5e6, -30, 10)), air(10, 5742e6, visitor)]
    lesson = learn_site(recordings)
    assert [(e.family, e.frequency_hz) for e in lesson.site.emitters] == [("analog-video", 5800e6)]
    assert {emitter.frequency_hz for emitter in lesson.passing} == {5796.5e6, 5740e6}
    assert lesson.observed_s == pytest.approx(20)
    lesson.site.save(tmp_path / "site.json")
    return tmp_path / "site.json"


@pytest.mark.parametrize(
    ("tuning_hz", "sender", "alarms"),
    [
        (5802e6, ("analog-video", 5801e6, -35), False),
        (5787.5e6, ("analog-video", 5780e6, -45), False),  # The camera's alias.
        (5787.5e6, ("analog-video", 5780e6, -22), True),  # Too strong to be one.
        (5772.5e6, ("analog-video", 5780e6, -45), True),  # The camera is too far to alias.
        (5817.5e6, ("analog-video", 5820e6, -20), True),
        (5802e6, ("droneid", 5800e6, -40), True),
    ],
)
def test_the_camera_stays_quiet_and_a_drone_does_not(site_file, tuning_hz, sender, alarms):
    surveys = air(1, tuning_hz, (*sender, 1))
    assert rf.links_of(surveys)
    assert bool(rf.links_of(surveys, site=site_file)) == alarms


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_by_windows_reads_the_same(site_file, encoding):
    expected = load_site(site_file)
    site_file.write_text(site_file.read_text(), encoding=encoding, newline="\r\n")
    assert load_site(site_file) == expected


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "format 2 needs a newer"),
        ({"format": "sigmf"}, "not a site file"),
        ({"emitters": [{"family": "analog-video"}]}, "frequency_hz"),
        ({"emitters": [{"family": "camera", "frequency_hz": 1, "strength_dbfs": 0}]}, "'camera'"),
        ({"emitters": 3}, "not a site file"),
    ],
)
def test_a_bad_file_is_refused_by_name(site_file, change, cause):
    site_file.write_text(json.dumps(json.loads(site_file.read_text()) | change))
    with pytest.raises(InputError, match=rf"site\.json: .*{cause}"):
        load_site(site_file)
