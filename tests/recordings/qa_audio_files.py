"""Sound as people bring it gives the clean result, or a message that names the cause."""

import struct

import numpy as np
import pytest
import scipy.signal
import soundfile
from gnuradio import drodetect
from gnuradio.drodetect.errors import InputError
from gnuradio.drodetect.recordings.audio_file import open_audio, read_mono
from gnuradio.drodetect.recordings.recording import open_recording
from support_core import RATE, sound

CLEAN = sound(8, [(2, 6)])


def verdicts(path, model):
    records = drodetect.detect(path, audio_model=model)
    return [r.detected for r in records if isinstance(r, drodetect.Window)]


def read_all(path):
    return np.concatenate([chunk.samples for chunk in open_audio(path).chunks()])


@pytest.mark.parametrize(
    ("name", "kind", "subtype"),
    [
        ("a.wav", "WAV", "PCM_U8"),
        ("Año 1 .WAV", "WAV", "PCM_16"),
        ("a.wav", "WAV", "PCM_24"),
        ("a.wav", "WAV", "PCM_32"),
        ("a.wav", "WAV", "FLOAT"),
        ("a.wav", "WAVEX", "PCM_24"),
        ("a.wav", "RF64", "PCM_16"),
        ("no-suffix", "WAV", "PCM_16"),
        ("a.flac", "FLAC", "PCM_16"),
        ("a.ogg", "OGG", "VORBIS"),
        ("a.mp3", "MP3", "MPEG_LAYER_III"),
    ],
)
def test_every_encoding_decides_alike(tmp_path, tone_model, name, kind, subtype):
    soundfile.write(tmp_path / name, CLEAN, RATE, subtype, format=kind)
    assert verdicts(tmp_path / name, tone_model) == [False, True, True, False]


@pytest.mark.parametrize("rate", [8000, 22_050, 44_100, 192_000])
def test_every_rate_gives_the_same_sound(tmp_path, rate):
    def chord(rate):
        time_s = np.arange(2 * rate) / rate
        return sum(0.2 * np.sin(2 * np.pi * hz * time_s) for hz in (180, 1000, 3100))

    soundfile.write(tmp_path / "a.wav", chord(rate), rate, "FLOAT")
    mono = read_mono(tmp_path / "a.wav", RATE)
    assert len(mono) == 2 * RATE
    np.testing.assert_allclose(mono[500:-500], chord(RATE)[500:-500], atol=1e-3)


def test_the_last_window_survives_resampling(tmp_path, tone_model):
    soundfile.write(tmp_path / "a.wav", scipy.signal.resample_poly(CLEAN, 3, 1), 3 * RATE)
    assert verdicts(tmp_path / "a.wav", tone_model) == [False, True, True, False]


@pytest.mark.parametrize("kind", ["WAV", "WAVEX", "RF64"])
@pytest.mark.parametrize("stated_bytes", [0, 9600, 0xFFFFFFFF])
def test_an_unfinished_header_loses_nothing(tmp_path, kind, stated_bytes):
    path = tmp_path / "a.wav"
    soundfile.write(path, np.stack([CLEAN, -CLEAN], 1), RATE, "PCM_24", format=kind)
    whole, content = read_all(path), bytearray(path.read_bytes())
    data = content.index(b"data")
    if kind == "RF64":
        struct.pack_into("<QQQ", content, 20, data + stated_bytes, stated_bytes, stated_bytes // 6)
    else:
        struct.pack_into("<I", content, 4, min(data + stated_bytes, 0xFFFFFFFF))
        struct.pack_into("<I", content, data + 4, stated_bytes)
    path.write_bytes(content + b"\x01")
    np.testing.assert_array_equal(read_all(path), whole)


def test_a_chunk_after_the_samples_is_not_sound(tmp_path):
    soundfile.write(tmp_path / "a.wav", CLEAN, RATE)
    with (tmp_path / "a.wav").open("ab") as file:
        file.write(b"LIST" + struct.pack("<I", 400) + b"INFO" + b"x" * 396)
    assert len(read_all(tmp_path / "a.wav")) == len(CLEAN)


@pytest.mark.parametrize(
    "layout",
    [
        pytest.param(lambda hiss: [0 * hiss, CLEAN], id="dead left"),
        pytest.param(lambda hiss: [hiss / 100 + 0.4, CLEAN], id="left is hiss on an offset"),
        pytest.param(lambda hiss: [CLEAN, -CLEAN], id="opposite phase"),
        pytest.param(lambda hiss: [9 * hiss, *[CLEAN] * 4, 9 * hiss], id="respeaker"),
    ],
)
def test_a_live_microphone_is_chosen(tmp_path, layout):
    soundfile.write(tmp_path / "a.wav", np.stack(layout(sound(8, seed=5)), 1), RATE, "FLOAT")
    np.testing.assert_array_equal(read_mono(tmp_path / "a.wav", RATE), CLEAN)


def test_nan_samples_spoil_nothing(tmp_path, tone_model):
    spoilt = CLEAN.copy()
    spoilt[[100, 50_000, 50_001]] = np.nan, np.inf, np.nan
    soundfile.write(tmp_path / "a.wav", spoilt, RATE, "FLOAT")
    assert verdicts(tmp_path / "a.wav", tone_model) == [False, True, True, False]


def test_digital_silence_is_reported_as_deafness(tmp_path, tone_model):
    soundfile.write(tmp_path / "a.wav", np.zeros(4 * RATE), RATE)
    records = drodetect.detect(tmp_path / "a.wav", audio_model=tone_model)
    assert [r.state for r in records if isinstance(r, drodetect.Health)] == ["down"]


@pytest.mark.parametrize(
    ("offset", "packed", "cause"),
    [
        (24, struct.pack("<I", 2_000_000_000), "sample rate of 2000000000"),
        (24, struct.pack("<I", 1), "sample rate of 1 Hz"),
        (22, struct.pack("<H", 60_000), "60000 channels"),
        (22, struct.pack("<H", 0), "0 channels"),
    ],
)
def test_an_absurd_header_is_refused(tmp_path, offset, packed, cause):
    soundfile.write(tmp_path / "a.wav", CLEAN, RATE)
    content = bytearray((tmp_path / "a.wav").read_bytes())
    content[offset : offset + len(packed)] = packed
    (tmp_path / "a.wav").write_bytes(content)
    with pytest.raises(InputError, match=f"a.wav: .*{cause}"):
        open_recording(tmp_path / "a.wav")


def test_an_absurd_length_is_refused(tmp_path):
    soundfile.write(tmp_path / "a.flac", CLEAN, RATE)
    content = bytearray((tmp_path / "a.flac").read_bytes())
    content[21] |= 0x0F  # The top of STREAMINFO's sample count.
    (tmp_path / "a.flac").write_bytes(content)
    with pytest.raises(InputError, match="31 days"):
        open_recording(tmp_path / "a.flac")


def test_a_truncated_flac_is_not_passed_as_whole(tmp_path, tone_model):
    soundfile.write(tmp_path / "a.flac", CLEAN, RATE)
    (tmp_path / "a.flac").write_bytes((tmp_path / "a.flac").read_bytes()[:60_000])
    with pytest.raises(InputError, match="damaged"):
        drodetect.detect(tmp_path / "a.flac", audio_model=tone_model)


def test_m4a_gets_the_command_that_converts_it(tmp_path):
    (tmp_path / "my memo.m4a").write_bytes(b"\0\0\0\x20ftypM4A " + bytes(500))
    with pytest.raises(InputError, match=r"ffmpeg -i '.*my memo.m4a' '.*my memo.wav'$"):
        open_recording(tmp_path / "my memo.m4a")
