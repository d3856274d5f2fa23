"""`drodetect demo`."""

import json
import re
import signal
import subprocess
import sys
import urllib.request

import matplotlib.image
from gnuradio.drodetect.store.log import Log
from gnuradio.drodetect.store.log_reader import LogReader
from gnuradio.drodetect.store.run import Run
from support_outputs import alarm


def test_the_demo_finds_its_one_visit_with_both_sensors(drodetect_cli, tmp_path):
    with Log(tmp_path / "drodetect-demo/demo.sqlite") as earlier:
        earlier.write(Run(replay=True), alarm(end_s=5.0))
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


def test_the_demo_plays_on_the_page_over_and_over(tmp_path):
    arguments = ["demo", "--serve", "--port=0", "--seconds=10"]
    command = [sys.executable, "-m", "gnuradio.drodetect", *arguments]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        try:
            said = ""
            while "ALARM 2" not in said:
                said += next(process.stdout)
            url = re.search(r"http://127\.0\.0\.1:\d+/", said)[0]
            with urllib.request.urlopen(f"{url}api/events") as events:
                first = json.load(events)["events"][-1]["id"]
            with urllib.request.urlopen(f"{url}api/tracks?incident={first}") as tracks:
                assert len(json.load(tracks)["drones"][0]["track"]) >= 2
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 0
        finally:
            process.kill()
    assert "EVENT 1" in said
    assert list(tmp_path.glob("drodetect-demo/demo-evidence/**/*.png"))
