"""`drodetect demo`."""

import re
import signal
import subprocess
import sys
import urllib.request

import matplotlib.image
from gnuradio.drodetect.store.log_reader import LogReader


def test_the_demo_finds_its_one_visit_with_both_sensors(drodetect_cli, tmp_path):
    output = drodetect_cli("demo", cwd=tmp_path).stdout
    assert "SIMULATED" in output
    assert "from 0:10.00 to 0:28.00" in output
    with LogReader(tmp_path / "drodetect-demo/demo.sqlite") as log:
        (event,) = log.events()
        track = list(log.sightings())
    assert event["sensors"] == ["audio", "rf"]
    assert event["serials"][0].endswith("3YTSIM000000001") and len(track) > 30
    assert 10 <= event["alarm_s"] <= 13
    assert 27 <= event["end_s"] <= 32
    assert matplotlib.image.imread(tmp_path / "drodetect-demo/demo.png").std() > 0.1


def test_the_demo_plays_on_the_page(tmp_path):
    arguments = ["demo", "--serve", "--port=0", "--seconds=10"]
    command = [sys.executable, "-m", "gnuradio.drodetect", *arguments]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        try:
            said = ""
            while "The scene is over" not in said:
                said += next(process.stdout)
            with urllib.request.urlopen(re.search(r"http://127\.0\.0\.1:\d+/", said)[0]) as page:
                assert b"<html" in page.read()
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 0
        finally:
            process.kill()
    assert "ALARM 1" in said
    assert list(tmp_path.glob("drodetect-demo/demo-evidence/**/*.png"))
