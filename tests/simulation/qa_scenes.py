"""Scenes against their physics, and through the command and the block."""

from dataclasses import replace

import numpy as np
import pytest
import sigmf
import soundfile
from gnuradio import blocks, drodetect, gr
from gnuradio.drodetect.errors import InputError
from gnuradio.drodetect.recordings.recording import open_recording
from gnuradio.drodetect.recordings.table import CsvTable
from gnuradio.drodetect.simulation.flight import Flight
from gnuradio.drodetect.simulation.propagation import FlyingSound
from gnuradio.drodetect.simulation.scene import Scene
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

RATE = 16000


def whole(stream):
    return np.concatenate([chunk.samples for chunk in stream.chunks()])


def level_db(samples):
    return 10 * np.log10(np.mean(np.square(samples, dtype=float)))


def tone_heard(flight, hz, microphones_m, at_s):
    position = 0

    def read(count):
        nonlocal position
        position += count
        return np.sin(2 * np.pi * hz / RATE * np.arange(position - count, position)).astype("f4")

    sound = FlyingSound(flight, read, np.array(microphones_m, float), RATE)
    return np.concatenate([sound.heard(round(at_s * RATE) + n * 4000, 4000) for n in range(4)])


@pytest.mark.parametrize(("at_s", "closing_m_s"), [(1, 20), (18, -20)])
def test_doppler_is_that_of_a_moving_source(at_s, closing_m_s):
    heard = tone_heard(Flight(0, 20, (-200, 0, 1), (200, 0, 1)), 1000, [(0, 0, 0)], at_s)[:, 0]
    spectrum = np.abs(np.fft.rfft(heard * np.hanning(RATE), 10 * RATE)) ** 2
    assert spectrum.argmax() / 10 == pytest.approx(1000 * 343 / (343 - closing_m_s), abs=0.2)
    far_from_tone = np.abs(np.arange(len(spectrum)) - spectrum.argmax()) > 300
    assert spectrum[far_from_tone].sum() < 1e-5 * spectrum.sum()  # No seams between calls.


def test_sound_spreads_and_the_air_takes_the_treble():
    def loss_db(hz):
        near, far = (Flight(0, 9, (m, 0, 1), (m, 0, 1)) for m in (50, 100))
        return np.subtract(*(level_db(tone_heard(f, hz, [(0, 0, 0)], 2)) for f in (near, far)))

    assert loss_db(200) == pytest.approx(6.02, abs=0.1)
    assert 2 < loss_db(6000) - loss_db(200) < 4  # ISO 9613-1 gives about 0.06 dB/m.


@pytest.mark.parametrize("station_m", [(0, 0), (60, -10), (10, 70)])
def test_the_arrays_delays_point_at_the_true_azimuth(station_m):
    hover = Flight(0, 3, (30, 20, 2), (30, 20, 2))
    array_m = [(0, 0), (0.5, 0), (0, 0.5)]
    scene = Scene(1, 2, flight=hover, station_m=station_m, array_m=array_m, source_db=95)
    sound = signal.resample(whole(scene.audio)[RATE:], 8 * RATE)
    leads = [signal.correlate(sound[:, 0], sound[:, n]).argmax() - (8 * RATE - 1) for n in (1, 2)]
    assert np.degrees(np.arctan2(leads[1], leads[0])) % 360 == pytest.approx(
        scene.azimuth_deg(1), abs=1.5
    )


@given(st.integers(0, 2**32), st.floats(0.1, 1e5))
def test_the_visit_lies_inside_any_scene(seed, seconds):
    scene = Scene(seed, seconds)
    ((start_s, end_s),) = scene.visits
    assert 0.2 * seconds < start_s < end_s < 0.8 * seconds
    assert scene.distance_m((start_s + end_s) / 2) <= scene.distance_m(start_s) < 100


def test_variants_differ_only_in_their_sensor_and_during_the_visit():
    scene = Scene(2, 2, iq_rate_hz=8e6, traffic="light")
    empty = replace(scene, drone=False)
    for sensor, muted, rate in (("audio", {"audible": False}, RATE), ("iq", {"link": None}, 8e6)):
        background = whole(getattr(empty, sensor))
        assert np.array_equal(whole(getattr(replace(scene, **muted), sensor)), background)
        changed = np.flatnonzero((whole(getattr(scene, sensor)) != background).any(axis=1)) / rate
        assert (changed[0], changed[-1]) == pytest.approx(scene.visits[0], abs=0.1)
    assert empty.visits == empty.notes.labels == []


def test_a_site_keeps_its_equipment_from_day_to_day():
    def wifi(scene):
        return [(e.center_hz, e.snr_db) for e in scene.emitters if e.kind == "wifi"]

    assert wifi(Scene(1, site=7)) == wifi(Scene(2, site=7)) != wifi(Scene(1, site=8))
    days = [whole(Scene(seed, 4, site=7, drone=False, wind_m_s=0).audio) for seed in (1, 2)]
    assert level_db(days[0]) == pytest.approx(level_db(days[1]), abs=0.5)
    assert not np.array_equal(*days)


@pytest.mark.parametrize(
    "fields", [{"seconds": 0}, {"seconds": np.nan}, {"seed": -1}, {"wind_m_s": -1}]
)
def test_impossible_scenes_are_refused(fields):
    with pytest.raises(InputError):
        Scene(**fields)


def test_simulate_writes_the_scene_with_its_truth(tmp_path, drodetect_cli):
    folder, scene = tmp_path / "new" / "scene", Scene(5, 1)
    drodetect_cli("simulate", "--out", folder, "--seconds", 1, "--seed", 5)
    sound, rate = soundfile.read(folder / "audio.wav")
    assert rate == RATE
    assert np.abs(sound - whole(scene.audio)).max() < 1e-4
    sigmf.sigmffile.fromfile(str(folder / "rf.sigmf-meta")).validate()
    recording = open_recording(folder)
    assert np.array_equal(whole(recording.iq), whole(scene.iq))
    assert recording.notes.simulated
    assert [(label.start_s, label.end_s) for label in recording.notes.labels] == scene.visits
    for row in CsvTable(folder / "flight.csv", ("time_s", "distance_m", "azimuth_deg")):
        assert row.number("distance_m") == pytest.approx(
            scene.distance_m(row.number("time_s")), 1e-3
        )
    assert "already exists" in drodetect_cli("simulate", "--out", folder, status=2).stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [(("--seconds", 6e5, "--rate", 100e6), "GB free"), (("--link", "wifi"), "expected one of")],
)
def test_simulate_refuses_before_it_writes(tmp_path, drodetect_cli, options, cause):
    assert cause in drodetect_cli("simulate", "--out", tmp_path / "x", *options, status=2).stderr
    assert not (tmp_path / "x").exists()


def test_one_output_of_the_block_may_end_long_before_the_other():
    source = drodetect.scene_source(3, 20, 8e6, "cf32", traffic="none")
    sound, head, iq = blocks.vector_sink_f(4), blocks.head(8, 1000), blocks.vector_sink_c()
    flowgraph = gr.top_block()
    flowgraph.connect((source, 0), sound)
    flowgraph.connect((source, 1), head, iq)
    drodetect.run(flowgraph)
    assert np.array_equal(np.reshape(sound.data(), (-1, 4)), whole(source.scene.audio))
    first = next(source.scene.iq.chunks()).samples[:1000]
    assert np.array_equal(iq.data(), first @ [1, 1j] / 128)
