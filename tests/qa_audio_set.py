"""The script that builds the acoustic data set, on a repository made here."""

import csv
import runpy
import subprocess

import numpy as np
import pytest
import soundfile
from conftest import ROOT
from gnuradio.drodetect.recordings.manifest import read_data_set

SCRIPT = runpy.run_path(str(ROOT / "scripts/build_audio_set.py"))
SOURCES = list(csv.DictReader(SCRIPT["SOURCES"].read_text().splitlines()))


def test_pieces_are_joined_in_order_until_a_gap_and_resampled(tmp_path):
    (row,) = (row for row in SOURCES if (row["source"], row["label"]) == ("batradar", "drone"))
    clone = tmp_path / row["origin"]
    (clone / "data/tello").mkdir(parents=True)
    for number in (9, 10, 11, 13):
        tone = np.sin(2 * np.pi * 100 * number * np.arange(44_100) / 44_100)
        soundfile.write(clone / f"data/tello/a b_{number}.wav", tone / 2, 44_100)
    (clone / "data/tello/damaged_1.wav").write_text("no sound")
    for command in ("init", "add .", "-c user.name=a -c user.email=a commit -m a"):
        subprocess.run(["git", "-C", clone, *command.split()], check=True, capture_output=True)

    SCRIPT["build"](tmp_path, tmp_path / "set", [row | {"version": "HEAD"}])

    items = read_data_set(tmp_path / "set/training.csv")
    assert {(item.label, item.group) for item in items} == {("drone", "batradar/tello")}
    seconds = [soundfile.read(item.path)[0].reshape(-1, 16_000) for item in items]
    pitches_hz = [np.abs(np.fft.rfft(sound)).argmax(axis=1).tolist() for sound in seconds]
    assert pitches_hz == [[900, 1000, 1100], [1300]]


@pytest.mark.parametrize("source", sorted({row["source"] for row in SOURCES}))
def test_each_source_has_one_use_and_the_card_credits_it(source):
    rows = [row for row in SOURCES if row["source"] == source]
    assert len({row["use"] for row in rows}) == 1
    assert rows[0]["origin"] in (ROOT / "models/audio-default.md").read_text()
