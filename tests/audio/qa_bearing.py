"""Bearing, on plane waves made here, on a real array, and on simulated fly-bys."""

import numpy as np
import pytest
import soundfile
from gnuradio import drodetect
from gnuradio.drodetect.assets import DEFAULT_AUDIO_MODEL
from gnuradio.drodetect.audio.arrays import RESPEAKER
from gnuradio.drodetect.audio.bearing import BearingFinder
from gnuradio.drodetect.audio.rotor_lines import RotorLineFrontEnd
from gnuradio.drodetect.chunk import Chunk
from gnuradio.drodetect.decision.audio_scorer import AudioScorer
from gnuradio.drodetect.decision.model import load_model
from gnuradio.drodetect.errors import InputError
from gnuradio.drodetect.recordings.geometry import array_of
from gnuradio.drodetect.simulation.rotors import Airframe, Multirotor
from hypothesis import given, settings
from hypothesis import strategies as st

RATE = 16_000
RESPEAKER_M = RESPEAKER.positions_m
WHOLE = RotorLineFrontEnd(window_s=60, first_s=60)
TALKER_ARRAY_M = 0.02285 * np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)])
ARRAYS_M = [RESPEAKER_M, [(0, 0), (0.3, 0), (0.1, 0.25)], [(0, 0), (2, 0), (2, 1.5), (0.3, 1.9)]]


def plane_wave(sound, array_m, azimuth_deg, elevation_deg=0, rate=RATE):
    azimuth, elevation = np.radians([azimuth_deg, elevation_deg])
    leads_s = np.array(array_m) @ [np.cos(azimuth), np.sin(azimuth)] * np.cos(elevation) / 343
    turns = np.outer(np.fft.rfftfreq(len(sound), 1 / rate), leads_s)
    return np.fft.irfft(np.fft.rfft(sound)[:, None] * np.exp(2j * np.pi * turns), axis=0)


def drone(seconds=2, rate=RATE):
    return Multirotor(Airframe(), rate, 0).read(seconds * rate)


def hiss(*shape):
    return np.random.default_rng(0).standard_normal(shape)


def bearing_of(frames, array_m, rate=RATE):
    finder = BearingFinder(array_of(array_m), WHOLE, rate, frames.shape[1])
    (azimuth,) = finder.push(Chunk(frames.astype(np.float32))) + finder.finish()
    return azimuth


def error_deg(found, truth):
    return abs((found - truth + 180) % 360 - 180)


@settings(max_examples=15)
@given(st.sampled_from(ARRAYS_M), st.floats(0, 360), st.floats(0, 55))
def test_a_drone_at_0_db_from_any_direction(array_m, azimuth_deg, elevation_deg):
    frames = plane_wave(drone(), array_m, azimuth_deg, elevation_deg)
    found = bearing_of(frames + hiss(*frames.shape), array_m)
    assert error_deg(found.azimuth_deg, azimuth_deg) <= 5


@pytest.mark.parametrize("rate", [8000, 44_100])
def test_other_sample_rates(rate):
    frames = plane_wave(drone(rate=rate), RESPEAKER_M, 200, rate=rate)
    assert error_deg(bearing_of(frames, RESPEAKER_M, rate).azimuth_deg, 200) <= 2


def test_rotor_lines_outweigh_as_loud_a_hiss_from_elsewhere():
    frames = plane_wave(drone(), RESPEAKER_M, 40) + plane_wave(hiss(2 * RATE), RESPEAKER_M, 220)
    assert error_deg(bearing_of(frames, RESPEAKER_M).azimuth_deg, 40) <= 10


def test_confidence_is_low_where_no_direction_can_be_told():
    line_m = [(0, 0), (0.1, 0), (0.2, 0)]
    assert bearing_of(plane_wave(drone(), RESPEAKER_M, 70), RESPEAKER_M).azimuth_confidence > 0.7
    assert bearing_of(hiss(2 * RATE, 4), RESPEAKER_M).azimuth_confidence < 0.05
    assert bearing_of(plane_wave(drone(), line_m, 70), line_m).azimuth_confidence < 0.05
    assert bearing_of(np.full((RATE, 4), np.nan), RESPEAKER_M).azimuth_confidence == 0


@pytest.mark.parametrize("quarter_turns", range(4))
def test_real_talkers(data, quarter_turns):
    paths = sorted((data / "array").glob("a180e20_[0-9]*.wav"))
    assert len(paths) == 4
    for path in paths:
        frames = np.roll(soundfile.read(path)[0], quarter_turns, axis=1)
        found = bearing_of(frames, TALKER_ARRAY_M)
        assert error_deg(found.azimuth_deg, 180 + 90 * quarter_turns) <= 5


def test_windows_follow_a_source_however_the_sound_is_cut():
    frames = np.vstack([plane_wave(drone(4), RESPEAKER_M, deg) for deg in (10, 130)]).astype("f4")

    def azimuths(pieces):
        scorer = AudioScorer(load_model(DEFAULT_AUDIO_MODEL), RATE, 4, array=RESPEAKER)
        windows = [w for piece in np.array_split(frames, pieces) for w in scorer.push(Chunk(piece))]
        return [window.details["azimuth_deg"] for window in windows + scorer.finish()]

    whole = azimuths(1)
    assert (whole[0], whole[-1]) == (10, 130)
    assert azimuths(37) == whole


def test_detect_gives_windows_and_events_a_bearing(tmp_path, drodetect_cli):
    raw = plane_wave(drone(6), RESPEAKER_M, 300) + 0.3 * hiss(6 * RATE, 4)
    soundfile.write(tmp_path / "six.wav", 0.05 * np.pad(raw, ((0, 0), (1, 1))), RATE)
    lines = drodetect_cli("detect", tmp_path / "six.wav", "--array", "respeaker", "--json").lines
    found = [line for line in lines if line["type"] != "health"]
    assert {line["type"] for line in found} == {"window", "event"}
    assert all(error_deg(line["azimuth_deg"], 300) <= 3 for line in found)


@pytest.mark.parametrize(
    ("array_m", "channels", "cause"),
    [
        (RESPEAKER_M, 1, "4 microphones, but the audio has 1 channel"),
        (RESPEAKER_M, 5, "4 microphones, but the audio has 5 channels"),
        ([(0, 0), (0, 0)], 2, "two places"),
        ([(0, 0, 0), (1, 0, 0)], 2, "row of x, y"),
    ],
)
def test_an_array_that_does_not_fit_is_refused(array_m, channels, cause):
    with pytest.raises(InputError, match=cause):
        BearingFinder(array_of(array_m), WHOLE, RATE, channels)


# From the maker's channel order, and from users' code for the board.
XVF3800_M = [(0.033, -0.033), (0.033, 0.033), (-0.033, 0.033), (-0.033, -0.033)]


def windows_in(path, **options):
    return [r for r in drodetect.detect(path, **options) if isinstance(r, drodetect.Window)]


def test_the_xvf3800_is_heard_by_its_raw_channels_at_their_places(tmp_path, drodetect_cli):
    raw = plane_wave(drone(4), XVF3800_M, 110) + 0.3 * hiss(4 * RATE, 4)
    soundfile.write(tmp_path / "six.wav", 0.05 * np.c_[hiss(4 * RATE, 2), raw], RATE)
    lines = drodetect_cli("detect", tmp_path / "six.wav", "--array", "xvf3800", "--json").lines
    windows = [line for line in lines if line["type"] == "window"]
    assert len(windows) == 5
    assert all(line["detected"] and error_deg(line["azimuth_deg"], 110) <= 3 for line in windows)


@pytest.mark.parametrize(("array", "others"), [("respeaker", [0, 5]), ("xvf3800", [0, 1])])
def test_processed_sound_and_playback_are_not_scored(tmp_path, array, others):
    frames = 0.01 * hiss(4 * RATE, 6)
    frames[:, others] += 0.05 * drone(4)[:, None]
    soundfile.write(tmp_path / "six.wav", frames, RATE)
    assert {w.detected for w in windows_in(tmp_path / "six.wav", array_m=array)} == {False}


def test_an_array_file_names_its_channels(tmp_path):
    channels, frames = [6, 0, 3, 1], 0.01 * hiss(4 * RATE, 8)
    frames[:, channels] += 0.05 * plane_wave(drone(4), XVF3800_M, 250)
    soundfile.write(tmp_path / "eight.wav", frames, RATE)
    rows = [f"{channel},{x},{y}" for channel, (x, y) in zip(channels, XVF3800_M, strict=True)]
    (tmp_path / "array.csv").write_text("\n".join(["Channel,x,y", *rows]))
    windows = windows_in(tmp_path / "eight.wav", array_m=tmp_path / "array.csv")
    assert max(error_deg(window.azimuth_deg, 250) for window in windows) <= 3


@pytest.mark.parametrize(
    ("first", "cause"),
    [("1", "the same channel"), ("", "should be a number"), ("-1", "from 0"), ("2", "has 0 to 1")],
)
def test_a_wrong_channel_in_an_array_file_is_refused(tmp_path, first, cause):
    (tmp_path / "array.csv").write_text(f"x,y,channel\n0,0,{first}\n0.1,0,1\n")
    with pytest.raises(InputError, match=cause):
        drodetect.audio_chain(RATE, 2, array_m=tmp_path / "array.csv")
