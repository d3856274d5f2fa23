"""Link signatures on real captures."""

import numpy as np
import pytest
import support_rf as rf


def test_the_command_recognises_both_drones_and_nothing_else(data, drodetect_cli):
    lines = drodetect_cli(
        "detect", "--json", data / "rf/drone", data / "rf/other", data / "cellular"
    ).lines
    windows = [line for line in lines if line["type"] == "window"]
    assert len(windows) == len([*data.glob("rf/*/*.sigmf-meta"), *data.glob("cellular/*-meta")])
    assert all(window["detected"] == ("/drone/" in window["recording"]) for window in windows)
    families = [line["link_families"] for line in lines if line["type"] == "event"]
    assert sorted(families) == [["analog-video"], ["dji-droneid", "ocusync-control"]]
    assert not [line for line in lines if line["type"] == "health"]


@pytest.mark.parametrize(
    ("rate", "offset_hz"),
    [(8e6, 0.1e6), (10e6, -0.4e6), (20e6, -5e6), (20e6, 7.5e3), (20e6, 3.21e6), (100e6, -41e6)],
)
@pytest.mark.parametrize(
    ("family", "read"), [("dji-droneid", rf.real_droneid), ("analog-video", rf.real_fpv)]
)
def test_at_0_db_at_any_rate_and_offset(data, family, read, rate, offset_hz):
    samples = rf.received(*read(data, rate), 0, offset_hz=offset_hz, rate=rate, pad_s=0.17e-3)
    links = rf.links_in(samples, rate)
    assert list(links) == [family]
    assert links[family]["offset_hz"] == pytest.approx(offset_hz, abs=1e6)


def test_droneid_is_found_once_wherever_a_survey_ends(data):
    burst, width_hz = rf.real_droneid(data)
    for start_s in np.arange(23.2e-3, 24.1e-3, 0.06e-3):
        signal = np.pad(burst, (round(start_s * rf.RATE), 20_000))
        surveys = rf.surveys_of(rf.received(signal, width_hz, 10, offset_hz=2e6))
        found = [seen for s in surveys for seen in s.observations if seen.kind == "droneid"]
        assert [seen.start_s for seen in found] == [pytest.approx(start_s, abs=15e-6)]


def test_swapped_i_and_q_only_mirror_the_frequency(data):
    samples, rate = rf.read_capture(data / "rf/drone/dji-mavic-air-2.sigmf-meta")
    links = rf.links_in(samples.conj(), rate)
    assert links["dji-droneid"]["offset_hz"] == pytest.approx(-2.1e6, abs=0.3e6)


def test_droneid_under_a_stronger_bluetooth_packet(data):
    burst, width_hz = rf.real_droneid(data)
    packet, rate = rf.read_capture(data / "rf/other/BLE_124B.sigmf-meta")
    packet = rf.resampled(packet, rate, rf.RATE)[8000 : 8000 + len(burst)]
    mixed = burst / burst.std() + 5 * rf.shifted(packet / packet.std(), 1.5e6)
    assert "dji-droneid" in rf.links_in(rf.received(mixed, width_hz, 20, pad_s=0.2e-3))


@pytest.mark.parametrize("snr_db", [0, 15, 35])
def test_other_signals_give_no_link_even_when_they_repeat(data, snr_db):
    rng = np.random.default_rng(snr_db)
    for path in sorted(data.glob("rf/other/*.sigmf-meta")):
        samples, rate = rf.read_capture(path)
        looped = np.resize(rf.resampled(samples, rate, rf.RATE), 500_000)
        width_hz, offset_hz = 16e6 if rate > 15e6 else 2e6, rng.uniform(-4e6, 4e6)
        assert not rf.links_in(rf.received(looped, width_hz, snr_db, offset_hz=offset_hz)), path


@pytest.mark.parametrize("snr_db", [-4, 5, 30])
def test_a_real_lte_cell_is_no_drone_wherever_it_is_said_to_be(data, snr_db):
    cell, width_hz = rf.real_cellular(data, "lte")
    for signal, offset_hz in ((cell, 0), (rf.gated(cell, 3.5e-3, 5e-3), 4.33e6)):
        samples = rf.received(signal, width_hz, snr_db, offset_hz=offset_hz)
        assert not any(rf.links_by_tuning(samples))


@pytest.mark.parametrize(("snr_db", "spread_hz"), [(6, 3e6), (30, 0), (30, 3e6)])
@pytest.mark.parametrize("name", ["v2x-qc9150", "v2x-cmw500"])
def test_cars_that_keep_sending_are_no_drone(data, name, snr_db, spread_hz):
    packet, width_hz = rf.real_cellular(data, name)
    signal = rf.on_subframes(packet, 0.1, 100, spread_hz=spread_hz)
    assert not any(rf.links_by_tuning(np.tile(rf.received(signal, width_hz, snr_db), (7, 1))))
