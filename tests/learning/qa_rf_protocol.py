"""The Drodetect RF protocol of `reproduce`."""

import json

import numpy as np
import pytest
from gnuradio.drodetect.decision.rf_psd import psd_front_end
from gnuradio.drodetect.learning.papers.rf_interference import (
    CONDITIONS,
    WIFI_LOAD,
    disturbed_spectra,
)
from gnuradio.drodetect.simulation.iq_stream import SimulatedIq
from gnuradio.drodetect.simulation.receiver import Flaws, Receiver
from gnuradio.drodetect.simulation.scene import Scene
from gnuradio.drodetect.simulation.scene_folder import write_scene


def tables(folder):
    return json.loads((folder / "tables.json").read_text())["tables"]


def test_interference_is_added_at_its_stated_level():
    iq = SimulatedIq(Receiver([], 8e6, flaws=Flaws(4)), 1.0, 2450e6)
    floor_db = 10 * np.log10(2 * (4 / 128) ** 2 / 8e6)
    found = disturbed_spectra(iq, psd_front_end(8e6, 2450e6, window_s=0.25), floor_db, seed=1)
    for (kind, level_db), spectra in zip(CONDITIONS, found, strict=True):
        assert [psd.start_s for psd in spectra] == pytest.approx([0, 0.75])
        rise = 10 ** ((np.median([psd.density_db[64:192] for psd in spectra]) - floor_db) / 10)
        if kind == "Wi-Fi":
            assert 0.02 < (rise - 1) / 10 ** (level_db / 10) < 3 * WIFI_LOAD
        else:
            assert rise == pytest.approx(1 + (kind == "noise") * 10 ** (level_db / 10), rel=0.03)


def test_simulated_days_are_labelled_so(tmp_path, drodetect_cli):
    drodetect_cli("reproduce", "drodetect-rf", "--out", tmp_path, "--quick")
    assert [len(table["rows"]) for table in tables(tmp_path)] == [4, 24, 6, 7, 4, 2, 24, 6, 7]
    linear = {(reads, db): cell for reads, db, cell, *_ in tables(tmp_path)[2]["rows"]}
    assert linear["heights", 6] == linear["heights", 0] != linear["levels", 6]
    assert all("simulated" in table["title"] for table in tables(tmp_path))


def test_a_users_days_are_separated_and_a_run_resumes(tmp_path, drodetect_cli):
    for seed in (1, 2):
        scene = Scene(seed, 0.4, site=0, traffic="none", iq_rate_hz=8e6)
        write_scene(scene, tmp_path / str(seed), audio=False)
    manifest, out = tmp_path / "days.csv", tmp_path / "out"
    manifest.write_text("path,label,day\n1,,monday\n2,,friday\n")
    command = ("reproduce", "drodetect-rf", manifest, "--quick", "--out")
    drodetect_cli(*command, out)
    first = tables(out)
    linear = [row[:6] for row in first[0]["rows"] if row[1] == "linear"]
    assert linear == [[day, "linear", 9, 0, 0, 11] for day in ("friday", "monday")]
    assert "running" not in drodetect_cli(*command, out).stderr
    assert tables(out) == first
    refusal = drodetect_cli(*command, tmp_path / "one", "--only", "day=monday", status=2)
    assert "needs two" in refusal.stderr
