"""IQ as people bring it gives the clean samples, or a message that names the cause."""

import json
import wave

import numpy as np
import pytest
import sigmf
from gnuradio.drodetect.errors import InputError
from gnuradio.drodetect.recordings.audio_file import open_audio
from gnuradio.drodetect.recordings.recording import find_recordings, open_recording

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
    "cf32": VALUES.astype("<f4").tobytes(),
}


@pytest.mark.parametrize("raw_format", RAW)
def test_a_raw_format_is_never_inferred_silently(tmp_path, raw_format):
    (tmp_path / "a.bin").write_bytes(RAW[raw_format] + b"\x01")  # And half a sample.
    assert f"read as {raw_format}" in open_recording(tmp_path / "a.bin", 1e6).assumption
    np.testing.assert_array_equal(samples_of(tmp_path / "a.bin", rate_hz=1e6), EXPECTED)


@pytest.mark.parametrize(
    "content",
    [
        (BYTES.astype("<i2") * 37).tobytes(),
        b"some text " * 500,
        np.random.default_rng(0).bytes(9000),
    ],
    ids=["ci16", "text", "random"],
)
def test_an_unclear_raw_format_is_asked_for(tmp_path, content):
    (tmp_path / "a.iq").write_bytes(content)
    with pytest.raises(InputError, match="--format"):
        open_recording(tmp_path / "a.iq", 1e6)


def test_gqrx_names_state_everything(tmp_path):
    path = tmp_path / "gqrx_20260831_120000_2450000000_8000000_fc.raw"
    path.write_bytes(RAW["cf32"])
    iq = open_recording(path).iq
    assert (iq.sample_rate_hz, next(iq.chunks()).center_hz, iq.assumption) == (8e6, 2.45e9, "")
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


def test_a_pair_is_one_recording(tmp_path):
    assert [str(write_sigmf(tmp_path, BYTES.tobytes()))] == find_recordings(tmp_path)


def test_real_samples_are_refused(data):
    with pytest.raises(InputError, match="not IQ"):
        open_recording(data / "rf/not-iq.sigmf-meta")
