"""IQ as people bring it gives the clean samples, or a message that names the cause."""

import json
import struct
import wave
import zlib

import numpy as np
import pytest
import sigmf
import soundfile
from gnuradio.drodetect.errors import InputError
from gnuradio.drodetect.recordings.audio_file import open_audio
from gnuradio.drodetect.recordings.recording import find_recordings, open_recording
from gnuradio.drodetect.units import hertz
from sigmf.convert.wav import wav_to_sigmf

BYTES = np.clip(np.random.default_rng(0).normal(0, 20, 8000), -128, 127).astype(np.int8)
VALUES = BYTES / 128
EXPECTED = VALUES[::2] + 1j * VALUES[1::2]


def samples_of(path, **options):
    samples = np.concatenate([c.samples for c in open_recording(path, **options).iq.chunks()])
    return samples @ [1, 1j] / 128 if samples.dtype == np.int8 else samples


def write_sigmf(folder, content, datatype="ci8", captures=None, **fields):
    fields = {"datatype": datatype, "version": "1.2.0", "sample_rate": 1e6} | fields
    metadata = {
        "global": {f"core:{key}": value for key, value in fields.items() if value is not None},
        "captures": [
            {f"core:{key}": value for key, value in capture.items()}
            for capture in captures or [{"sample_start": 0}]
        ],
        "annotations": [],
    }
    (folder / "a.sigmf-data").write_bytes(content)
    (folder / "a.sigmf-meta").write_text(json.dumps(metadata))
    return folder / "a.sigmf-meta"


WIDE_TYPES = [f"c{t}_{e}" for t in ("f64", "f32", "i32", "i16", "u32", "u16") for e in ("le", "be")]


@pytest.mark.parametrize("datatype", ["ci8", "cu8", *WIDE_TYPES])
def test_each_sigmf_type_reads_as_the_sigmf_library_reads_it(tmp_path, datatype):
    kind, bits = datatype[1], int(datatype[2:].split("_")[0])
    values = VALUES if kind == "f" else (VALUES + (kind == "u")) * 2 ** (bits - 1)
    dtype = f"{'>' if datatype.endswith('be') else '<'}{kind}{bits // 8}"
    path = write_sigmf(tmp_path, values.astype(dtype).tobytes(), datatype)
    np.testing.assert_array_equal(samples_of(path), EXPECTED)
    np.testing.assert_allclose(samples_of(path), sigmf.fromfile(path).read_samples(), atol=1e-6)


def test_an_archive_from_the_sigmf_library(tmp_path):
    sigmf.fromfile(write_sigmf(tmp_path, BYTES.tobytes())).archive(tmp_path / "b.sigmf")
    np.testing.assert_array_equal(samples_of(tmp_path / "b.sigmf"), EXPECTED)


def test_captures_give_tuning_time_and_gaps(tmp_path):
    captures = [
        {"sample_start": 0, "frequency": 2.4e9, "global_index": 500, "header_bytes": 3},
        {"sample_start": 1000, "frequency": 5.8e9, "global_index": 1500, "header_bytes": 1},
        {"sample_start": 3000, "frequency": 5.8e9, "global_index": 9500},
    ]
    content = b"abc" + BYTES[:2000].tobytes() + b"d" + BYTES[2000:].tobytes() + b"tail"
    path = write_sigmf(tmp_path, content, captures=captures, trailing_bytes=4)
    chunks = [(c.time_s, c.center_hz, c.gap) for c in open_recording(path).iq.chunks()]
    assert chunks == [(0, 2.4e9, False), (0.001, 5.8e9, False), (0.009, 5.8e9, True)]
    np.testing.assert_array_equal(samples_of(path), EXPECTED)


def test_a_missing_rate_is_asked_for(tmp_path):
    path = write_sigmf(tmp_path, BYTES.tobytes(), sample_rate=None)
    with pytest.raises(InputError, match="--rate"):
        open_recording(path)
    assert open_recording(path, rate_hz=8e6).iq.sample_rate_hz == 8e6


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"sample_rate": 1e15}, "outside the limits"),
        ({"sample_rate": 150e6}, "to 100 MS/s"),
        ({"captures": [{"sample_start": 0, "frequency": 2450}]}, "tuning of 2450 Hz"),
        ({"captures": [{"sample_start": 0, "frequency": float("nan")}]}, "tuning of nan"),
        ({"sample_rate": float("nan")}, "outside the limits"),
        ({"sample_rate": "fast"}, "damaged"),
        ({"num_channels": 10**6}, "1000000 interleaved"),
        ({"datatype": "rf32_le"}, "real samples"),
        ({"datatype": None}, "lacks 'core:datatype'"),
        ({"captures": [{"sample_start": 10**15}]}, "no samples"),
    ],
)
def test_absurd_metadata_is_refused(tmp_path, fields, cause):
    with pytest.raises(InputError, match=f"a.sigmf-meta: .*{cause}"):
        open_recording(write_sigmf(tmp_path, BYTES.tobytes(), **fields))


RAW = {
    "ci8": BYTES.tobytes(),
    "cu8": (BYTES.astype(int) + 128).astype(np.uint8).tobytes(),
    "ci16": (BYTES.astype("<i2") * 256).tobytes(),
    "cf32": VALUES.astype("<f4").tobytes(),
    "cf64": VALUES.astype("<f8").tobytes(),
}


def tuned(path, **options):
    iq = open_recording(path, **options).iq
    return iq.sample_rate_hz, next(iq.chunks()).center_hz


@pytest.mark.parametrize("name", ["a.bin", "a.iq", "a.dat", "a"])
@pytest.mark.parametrize("raw_format", RAW)
def test_a_raw_format_is_asked_for_and_never_guessed(tmp_path, raw_format, name):
    (tmp_path / name).write_bytes(RAW[raw_format] + b"\x01")  # And half a sample.
    with pytest.raises(InputError, match="give --format ci8"):
        open_recording(tmp_path / name, 1e6)
    samples = samples_of(tmp_path / name, rate_hz=1e6, sample_format=raw_format)
    np.testing.assert_array_equal(samples, EXPECTED)


@pytest.mark.parametrize("wild", [np.nan, -np.inf, 1e30, 1e300])
def test_a_wild_float_is_read_as_zero(tmp_path, wild):
    np.array([0.5, wild, 2**31, -0.5]).tofile(tmp_path / "a.iq")
    samples = samples_of(tmp_path / "a.iq", rate_hz=1e6, sample_format="cf64")
    assert samples.tolist() == [0.5, 2**31 - 0.5j]


@pytest.mark.parametrize(
    "text", ["2450e6", "2450M", "2.45G", "2.45 GHz", "2450000k", "2450mhz", " 2450 MS/s", "2.45E+9"]
)
def test_hertz_as_people_type_them(text):
    assert hertz(text) == 2450e6


@pytest.mark.parametrize("text", ["", "nan", "inf", "-5M", "2,45G", "2450MM", "1e999", "2.4T"])
def test_what_is_not_a_number_of_hertz(text):
    with pytest.raises(ValueError, match="such as"):
        hertz(text)


@pytest.mark.parametrize("center_hz", [2.45, 2450, 2_450_000, 2.45e12, -2.45e9, float("nan")])
def test_a_tuning_in_another_unit_is_refused(tmp_path, center_hz):
    (tmp_path / "a.ci8").write_bytes(RAW["ci8"])
    for path in (tmp_path / "a.ci8", write_sigmf(tmp_path, RAW["ci8"], sample_rate=20e6)):
        with pytest.raises(InputError, match="2450M"):
            open_recording(path, 20e6, center_hz=center_hz)


def test_the_users_tuning_mends_one_stated_in_megahertz_and_no_other(tmp_path):
    for stated, expected_hz in ((2450, 2450e6), (5800e6, 5800e6)):
        captures = [{"sample_start": 0, "frequency": stated}]
        path = write_sigmf(tmp_path, RAW["ci8"], captures=captures)
        assert tuned(path, center_hz=2450e6) == (1e6, expected_hz)


def test_a_leap_second_is_a_time(tmp_path):
    captures = [{"sample_start": 0, "datetime": "2016-12-31T23:59:60.123456789Z"}]
    recording = open_recording(write_sigmf(tmp_path, RAW["ci8"], captures=captures))
    assert recording.notes.start_utc.isoformat() == "2017-01-01T00:00:00.123456+00:00"


@pytest.mark.parametrize(("name", "raw_format"), [("A.C16", "ci16"), ("A.C8", "ci8")])
def test_a_portapacks_capture_is_described_by_its_text_file(tmp_path, caplog, name, raw_format):
    (tmp_path / name).write_bytes(RAW[raw_format])
    with pytest.raises(InputError, match="--rate"):
        open_recording(tmp_path / name)
    (tmp_path / "A.TXT").write_bytes(b"center_frequency=5800000000\r\nsample_rate=2500000\r\n")
    assert (find_recordings(tmp_path), caplog.text) == ([str(tmp_path / name)], "")
    assert tuned(tmp_path / name) == (2.5e6, 5.8e9)
    np.testing.assert_array_equal(samples_of(tmp_path / name), EXPECTED)
    (tmp_path / "A.TXT").write_text("my notes")
    with pytest.raises(InputError, match=r"A\.TXT: .*sample_rate"):
        open_recording(tmp_path / name)


@pytest.mark.parametrize(("bits", "dtype"), [(16, "<i2"), (24, "<i4")])
def test_sdrangels_header(tmp_path, bits, dtype):
    header = struct.pack("<IQQII", 10_000_000, 5_800_000_000, 1_700_000_000_000, bits, 0)
    samples = (VALUES * 2 ** (bits - 1)).astype(dtype).tobytes()
    path = tmp_path / "a.sdriq"
    path.write_bytes(header + struct.pack("<I", zlib.crc32(header)) + samples)
    assert tuned(path) == (10e6, 5.8e9)
    assert samples_of(path).dtype == np.complex64
    np.testing.assert_array_equal(samples_of(path), EXPECTED)
    path.write_bytes(header + bytes(4) + samples)
    with pytest.raises(InputError, match="header is damaged"):
        open_recording(path)


def test_the_public_data_sets_open_as_they_are_published(tmp_path, caplog):
    expected = {
        "BOTH/MA1_FY/MA1_1110_03.dat": (60e6, 2437.5e6),
        "DJI MINI4 PRO/VTSBW=10/pack1_0-1s.iq": (100e6, 5765e6),
        "DJI MINI4 PRO/VTSBW=10/pack2_10-11s.iq": (100e6, None),
    }
    for name in expected:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(RAW["cf32"])
    (tmp_path / "DJI MINI4 PRO/VTSBW=10/pack1.xml").write_text(
        "<SignalHoundIQFile><DataType>Complex Float</DataType><SampleRate>100000000</SampleRate>"
        "<CenterFrequency>5765000000.000</CenterFrequency></SignalHoundIQFile>"
    )
    found = find_recordings(tmp_path)
    assert ([tuned(path) for path in found], caplog.text) == (list(expected.values()), "")
    for path in found:
        np.testing.assert_array_equal(samples_of(path), EXPECTED)


def test_gqrx_names_state_everything(tmp_path):
    path = tmp_path / "gqrx_20260831_120000_2450000000_8000000_fc.raw"
    path.write_bytes(RAW["cf32"])
    assert tuned(path) == (8e6, 2.45e9)
    with pytest.raises(InputError, match="states a sample rate"):
        open_recording(path, 10e6)


def test_hackrf_transfers_wav_is_iq_and_never_sound(tmp_path):
    path = tmp_path / "HackRF_20260831_120000Z_2450000kHz_IQ.wav"
    with wave.open(str(path), "wb") as file:
        file.setparams((2, 1, 10_000_000, 0, "NONE", ""))
        file.writeframes(RAW["cu8"])
    np.testing.assert_array_equal(samples_of(path), EXPECTED)
    assert next(open_recording(path).iq.chunks()).center_hz == 2.45e9
    with pytest.raises(InputError, match="not sound"):
        open_audio(path)


@pytest.mark.parametrize(
    ("name", "auxi", "expected_hz"),
    [
        ("a.wav", bytes(32) + struct.pack("<I", 2_450_000_000) + bytes(128), 2.45e9),
        ("a_5800000000Hz_IQ.wav", bytes(32) + struct.pack("<I", 5_800_000_000 % 2**32), 5.8e9),
        ("a.wav", '<?xml version="1.0" encoding="UTF-16"?>'.encode("utf-16-le"), None),
    ],
)
def test_a_wavs_auxi_chunk_gives_its_tuning(tmp_path, name, auxi, expected_hz):
    chunks = {b"fmt ": struct.pack("<HHIIHH", 1, 2, 10**7, 4 * 10**7, 4, 16), b"auxi": auxi}
    chunks[b"data"] = RAW["ci16"]
    body = b"".join(key + struct.pack("<I", len(value)) + value for key, value in chunks.items())
    (tmp_path / name).write_bytes(b"RIFF" + struct.pack("<I", len(body) + 4) + b"WAVE" + body)
    assert tuned(tmp_path / name) == (10e6, expected_hz)
    assert tuned(tmp_path / name, center_hz=5.74e9) == (10e6, 5.74e9)
    np.testing.assert_array_equal(samples_of(tmp_path / name), EXPECTED)


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16"])
def test_the_sigmf_librarys_sidecar_stands_for_its_wav(tmp_path, subtype):
    for name, rate_hz in (("iq", 10_000_000), ("sound", 16_000)):
        soundfile.write(tmp_path / f"{name}.wav", VALUES.reshape(-1, 2), rate_hz, subtype)
        wav_to_sigmf(tmp_path / f"{name}.wav", tmp_path / name, create_ncd=True)
    iq, sound = find_recordings(tmp_path)
    assert iq.endswith("iq.sigmf-meta")
    np.testing.assert_array_equal(samples_of(iq), EXPECTED)
    np.testing.assert_array_equal(next(open_recording(sound).audio.chunks()).samples.flat, VALUES)


def test_what_a_folder_holds_besides_recordings_is_named(tmp_path, caplog):
    for name in ("capture.xyz", *(f"note{n}.md" for n in range(6)), "z.mat", ".hidden"):
        (tmp_path / name).write_text("x")
    with pytest.raises(InputError, match=r"only 'capture\.xyz'"):
        find_recordings(tmp_path)
    (tmp_path / "a.dat").write_text("x")
    assert find_recordings(tmp_path) == [str(tmp_path / "a.dat")]
    assert "'capture.xyz', 'note0.md'" in caplog.text
    assert caplog.text.endswith("'note3.md', 2 more '.md', 1 more '.mat'\n")


def test_a_pair_is_one_recording(tmp_path):
    assert [str(write_sigmf(tmp_path, BYTES.tobytes()))] == find_recordings(tmp_path)


def test_real_samples_are_refused(data):
    with pytest.raises(InputError, match="not IQ"):
        open_recording(data / "rf/not-iq.sigmf-meta")
