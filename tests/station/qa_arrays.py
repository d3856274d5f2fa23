"""A station with either ReSpeaker, there from the start or plugged in late."""

import json
from pathlib import Path

import numpy as np
import pytest
from gnuradio import drodetect
from gnuradio.drodetect.devices import microphone
from gnuradio.drodetect.simulation.flight import Flight
from gnuradio.drodetect.simulation.scene import Scene
from gnuradio.drodetect.station import microphone as station_microphone
from gnuradio.drodetect.station.flowgraph import DetectorFlowgraph
from support_devices import pulse, wait_for  # noqa: F401
from support_station import Monitor

# ruff: noqa: F811

NAME = "reSpeaker XVF3800 4-Mic Array"
QUOTED = f'"{NAME}"'
XVF3800_M = 0.033 * np.array([(1, -1), (1, 1), (-1, 1), (-1, -1)])


@pytest.fixture(scope="module")
def hover():
    """Six channels of a drone at 135 degrees; the processed two have suppressed it."""
    flight = Flight(-10, 14, (-10, 10, 6), (-10.1, 10.1, 6))
    scene = Scene(1, 4, flight=flight, wind_m_s=1, array_m=XVF3800_M)
    raw = np.concatenate([chunk.samples for chunk in scene.audio.chunks()])
    return (np.pad(raw, ((0, 0), (2, 0))) * 32767).round().astype(np.int16)


def offer(pulse, *names):
    """ALSA then lists just these."""
    entries = [f"pcm.{name} {{ type pulse; device mic }}\n" for name in names]
    Path(pulse.environment["HOME"], ".asoundrc").write_text("".join(entries))


def assert_heard(windows):
    assert len(windows) > 0
    assert all(window["detected"] and abs(window["azimuth_deg"] - 135) < 6 for window in windows)


@pytest.mark.parametrize("late", [False, True])
def test_an_xvf3800_gives_a_bearing_and_so_does_its_recording(
    pulse, hover, tmp_path, drodetect_cli, late
):
    pulse.sound, folder = hover, tmp_path / "recording"
    offer(pulse, *[QUOTED] * (not late))
    options = "--mic", "xvf3800", "--radio", "none", "--log", tmp_path / "log", "--record", folder
    with Monitor(*options) as monitor:
        if late:
            monitor.expect(sensor="audio", state="down", saying="absent")
            offer(pulse, QUOTED)
        monitor.expect(sensor="audio", state="ok", saying="raw channels 2, 3, 4, 5")
        wait_for(lambda: len(monitor.find(type="window", sensor="audio")) > 3)
        assert monitor.stop() == 0
    assert_heard(monitor.find(type="window", sensor="audio")[:4])
    assert_heard([w for w in drodetect_cli("detect", folder, "--json").lines if "score" in w][:4])
    channels = json.loads((folder / "recording.json").read_text())["array_channels"]
    assert channels == ([0, 1, 2, 3] if late else [2, 3, 4, 5])


def test_a_station_on_the_default_input_changes_to_a_respeaker(pulse, hover, tmp_path, monkeypatch):
    cards, windows = tmp_path / "cards", []
    monkeypatch.setattr(microphone, "SOUND_CARDS", str(cards))
    pulse.sound = hover
    offer(pulse, "!default")
    given = station_microphone.find(station_microphone.Settings())
    assert given.recorded_channels == 1
    flowgraph = DetectorFlowgraph({"audio": given}, live=True)
    flowgraph.add_receiver(lambda r: isinstance(r, drodetect.Window) and windows.append(r))
    flowgraph.start()
    try:
        assert wait_for(lambda: windows)[0].azimuth_deg is None
        offer(pulse, "!default", QUOTED)
        cards.write_text(f" 1 [Array          ]: USB-Audio - {NAME}\n")
        wait_for(lambda: [w for w in windows if w.detected and abs((w.azimuth_deg or 0) - 135) < 6])
    finally:
        flowgraph.stop()
        flowgraph.wait()


def test_the_other_respeakers_geometry_is_refused(pulse):
    offer(pulse, QUOTED)
    with pytest.raises(drodetect.InputError, match="is not the array respeaker"):
        station_microphone.find(station_microphone.Settings(array="respeaker"))
