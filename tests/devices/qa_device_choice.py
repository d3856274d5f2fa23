"""What is refused before any driver is touched, and which microphone is taken."""

import subprocess
import sys

import pytest
from gnuradio.drodetect.devices.microphone_choice import SoundInput, choose_input
from gnuradio.drodetect.devices.process import DeviceError, DeviceProcess
from gnuradio.drodetect.devices.radio import Radio, driver_of
from gnuradio.drodetect.errors import DrodetectError, InputError
from gnuradio.drodetect.station.checkup import check_inputs

# gr-osmosdr would answer most of these by searching the network.
BAD_DEVICES = [
    *("", " ", ",", "hakrf=0", "HackRF=0", "numchan=1", "driver=hackrf", "airspyhf=0"),
    *("label=hackrf", "'hackrf=0", "x='a,hackrf=0'", "x=a\\,hackrf=0", "hackrf=0 rtl=0"),
    *("hackrf=0,rtl=0", "hackrf=0,", "hackrf=0\n", "hackrf=first", "hackrf=0,bais=1"),
    "uhd,nchan=2",
]


@pytest.fixture
def false_driver(tmp_path, monkeypatch):
    """Shadows gr-osmosdr in every child process. The file appears if anything imports it."""
    reached = tmp_path / "reached"
    (tmp_path / "osmosdr.py").write_text(f"open({str(reached)!r}, 'w')\nraise ImportError('false')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    return reached


def failure_of_child(device):
    process = DeviceProcess("radio_process", {"device": device})
    with pytest.raises(DeviceError) as failure:
        while True:
            process.receive(1)
    process.close()
    return str(failure.value)


@pytest.mark.parametrize("device", BAD_DEVICES)
def test_a_string_without_exactly_one_known_driver_is_refused(device):
    with pytest.raises(InputError, match=r"^radio "):
        Radio(device)


@pytest.mark.parametrize(
    ("device", "driver"),
    [
        *[(device, "hackrf") for device in ("hackrf", "hackrf=0", "hackrf=a1b2c3,bias=1")],
        ("driver=lime,soapy=0", "soapy"),
        ("file=/a/b.cf32,rate=10e6,throttle=true", "file"),
    ],
)
def test_the_driver_is_found_in_a_good_string(device, driver):
    assert driver_of(device) == driver


def test_every_way_in_checks_the_string_before_the_driver_loads(false_driver):
    # First with a good string, to prove that the real driver is out of reach.
    assert failure_of_child("hackrf=0") == "false"
    false_driver.unlink()
    assert "did you mean hackrf?" in failure_of_child("hakrf=0")
    for command, device in (("monitor", ""), ("doctor", "hakrf=0")):
        arguments = ["-m", "gnuradio.drodetect", command, "--mic", "none", "--radio", device]
        result = subprocess.run([sys.executable, *arguments], capture_output=True, timeout=60)
        assert (result.returncode, result.stderr[:17]) == (2, b"drodetect: radio ")
    assert not false_driver.exists()


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ({"sample_rate_hz": 40e6}, "reaches 20 MS/s"),
        ({"sample_rate_hz": 2e6}, "outside 8 to 100"),
        ({"plan": "9000"}, "within 1 to 6000"),
        ({"lna_gain_db": 20}, "steps of 8"),
        ({"vga_gain_db": 64}, "0 to 62"),
        ({"vga_gain_db": float("nan")}, "finite"),
        ({"bandwidth_hz": 16e6}, "filters are"),
        ({"bandwidth_hz": 24e6}, "the rate"),
        ({"bandwidth_hz": 5e6}, "holes in the scan"),
        ({"device": "file=a.cf32"}, "cannot scan"),
        ({"device": "rtl=0", "plan": "1280"}, "3 MS/s"),
        ({"device": "rtl_tcp=127.0.0.1:1234"}, "stops at 1.8 GHz"),
        ({"device": "airspy=0", "sample_rate_hz": 10e6}, "stops at 1.8 GHz"),
        ({"device": "radio=0"}, "one of hackrf, bladerf, uhd, soapy, file"),
    ],
)
def test_what_the_receiver_cannot_do_is_refused(setting, cause):
    with pytest.raises(InputError, match=cause):
        Radio(**setting)


LAPTOP = SoundInput(0, "HDA Intel PCH: ALC257 Analog (hw:0,0)", 2, 48_000, False)
ARRAY = SoundInput(1, "ReSpeaker 4 Mic Array (UAC1.0): USB Audio (hw:1,0)", 6, 16_000, False)
DEFAULT = SoundInput(2, "default", 32, 44_100, True)


def test_a_respeaker_is_preferred_and_its_raw_channels_are_used():
    assert choose_input([LAPTOP, ARRAY, DEFAULT], "") == ARRAY
    assert choose_input([LAPTOP, DEFAULT], "") == DEFAULT
    assert (ARRAY.channels, LAPTOP.channels, DEFAULT.channels) == (6, 2, 1)
    assert (ARRAY.channels_to_keep(1), ARRAY.channels_to_keep(4)) == ([1], [1, 2, 3, 4])
    assert ARRAY.microphones(6) == [1, 2, 3, 4]
    assert ARRAY._replace(most_channels=1).channels_to_keep(1) == [0]


def test_doctor_notices_a_respeaker_that_another_program_holds(tmp_path):
    cards = tmp_path / "cards"
    cards.write_text(" 1 [ArrayUAC10     ]: USB-Audio - ReSpeaker 4 Mic Array (UAC1.0)")
    assert check_inputs([LAPTOP, DEFAULT], cards).verdict == "warning"
    assert check_inputs([LAPTOP, ARRAY], cards).verdict == "ok"


def test_a_name_survives_a_new_card_number():
    moved = ARRAY._replace(name=ARRAY.name.replace("hw:1", "hw:2"))
    assert choose_input([LAPTOP, moved], ARRAY.lasting_name) == moved
    assert choose_input([LAPTOP, moved], ARRAY.name) == moved


def test_no_other_microphone_is_taken_for_the_one_named():
    with pytest.raises(DrodetectError, match=r"absent.*ALC257"):
        choose_input([LAPTOP, DEFAULT], "respeaker")
    with pytest.raises(DrodetectError, match="fits several"):
        choose_input([LAPTOP, ARRAY], "a")
