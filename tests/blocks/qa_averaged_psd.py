import numpy as np
import pmt
import pytest
import scipy.signal
from gnuradio import blocks, drodetect, gr
from gnuradio.drodetect.blocks.tags import tags_of
from gnuradio.drodetect.chunk import Chunk
from gnuradio.drodetect.recordings.iq_file import open_iq
from gnuradio.drodetect.rf.psd import PsdAverager
from hypothesis import given
from hypothesis import strategies as st


def scipy_psd(samples, rate, window, fft_size=4096, hop=2048, bins=256):
    windows = samples[: len(samples) // window * window].astype(complex).reshape(-1, window)
    _, density = scipy.signal.welch(
        windows, rate, "hann", fft_size, fft_size - hop, detrend=False, return_onesided=False
    )
    shifted = np.fft.fftshift(density, axes=1)
    return 10 * np.log10(shifted.reshape(len(windows), bins, -1).mean(axis=2))


def run_block(source, block, bins=256, most_items=None):
    sink = blocks.vector_sink_f(bins)
    top = gr.top_block()
    if most_items:
        source.set_max_noutput_items(most_items)
    top.connect(source, block, sink)
    top.run()
    return np.reshape(sink.data(), (-1, bins)), sink.tags()


def tone_in_noise(count, seed=0):
    noise = np.random.default_rng(seed).normal(size=(count, 2)) @ [0.01, 0.01j]
    return (noise + 0.5 * np.exp(0.7j * np.arange(count))).astype(np.complex64)


@pytest.mark.parametrize("most_items", [None, 97, 4096, 5001])
def test_equals_scipy_however_buffers_are_cut(most_items):
    samples = tone_in_noise(130_000)
    block = drodetect.averaged_psd(20_000)
    psd, _ = run_block(blocks.vector_source_c(samples), block, most_items=most_items)
    np.testing.assert_allclose(psd, scipy_psd(samples, 20_000, 40_000), atol=0.01)


def test_bytes_equal_scipy(tmp_path):
    pairs = np.random.default_rng(1).integers(-128, 128, (50_000, 2), dtype=np.int8)
    pairs.tofile(tmp_path / "iq")
    block = drodetect.averaged_psd(10_000, sample_format="ci8")
    psd, _ = run_block(blocks.file_source(2, str(tmp_path / "iq")), block)
    np.testing.assert_allclose(psd, scipy_psd(pairs @ [1, 1j] / 128, 10_000, 20_000), atol=0.01)


def test_a_full_length_window_loses_no_precision():
    # A period of one hop makes every frame the same, so one frame is the oracle for 19,530.
    period = tone_in_noise(2048)
    averager = PsdAverager(20e6)
    chunk = Chunk(np.tile(period, 500))
    (psd,) = [psd for _ in range(40) for psd in averager.push(chunk)]
    expected = scipy_psd(np.tile(period, 2), 20e6, 4096)[0]
    np.testing.assert_allclose(psd.density_db, expected, atol=0.01)


@given(
    shape=st.sampled_from([(64, 64), (64, 8), (96, 16), (256, 16)]),
    hop_share=st.floats(0.05, 1),
    window=st.integers(256, 900),
    cuts=st.lists(st.integers(0, 3000), max_size=12),
)
def test_any_settings_and_cuts_equal_scipy(shape, hop_share, window, cuts):
    (fft_size, bins), samples = shape, tone_in_noise(3000)
    settings = {"fft_size": fft_size, "hop": int(fft_size * hop_share), "bins": bins}
    averager = PsdAverager(1000, window_s=window / 1000, **settings)
    pieces = np.split(samples, sorted(cuts))
    psd = [psd.density_db for piece in pieces for psd in averager.push(Chunk(piece))]
    np.testing.assert_allclose(psd, scipy_psd(samples, 1000, window, **settings), atol=0.01)


def test_real_captures_equal_scipy(data):
    paths = sorted((data / "rf").glob("*/*.sigmf-meta"))
    assert len(paths) > 10
    for path in paths:
        iq = open_iq(path)
        block = drodetect.averaged_psd(iq.sample_rate_hz, window_s=6500 / iq.sample_rate_hz)
        samples = np.concatenate([chunk.samples for chunk in iq.chunks()])
        psd, _ = run_block(drodetect.iq_file_source(str(path)), block)
        assert len(psd) > 0
        np.testing.assert_allclose(psd, scipy_psd(samples, iq.sample_rate_hz, 6500), atol=0.01)


def test_a_window_starts_again_at_a_retune_in_block_and_class_alike():
    samples = tone_in_noise(35_000)
    chunks = [Chunk(samples[:14_000], 5.0, center_hz=1e9), Chunk(samples[14_000:], 8.5, True, 2e9)]
    tags = [
        gr.tag_utils.python_to_tag((offset, key, value, pmt.PMT_F))
        for offset, chunk in zip((0, 14_000), chunks, strict=True)
        for key, value in tags_of(chunk)
    ]
    source = blocks.vector_source_c(samples, tags=tags)
    psd, out_tags = run_block(source, drodetect.averaged_psd(5000))
    averager = PsdAverager(5000)
    plain = [psd for chunk in chunks for psd in averager.push(chunk)]

    def values(key):
        return [pmt.to_python(tag.value) for tag in out_tags if str(tag.key) == key]

    assert values("rx_freq") == [p.center_hz for p in plain] == [1e9, 2e9, 2e9]
    assert [sum(time) for time in values("rx_time")] == [p.start_s for p in plain] == [5, 8.5, 10.5]
    assert values("end_s") == [p.end_s for p in plain] == [7, 10.5, 12.5]
    np.testing.assert_allclose(psd[1:], scipy_psd(samples[14_000:], 5000, 10_000), atol=0.01)


def test_silence_is_finite():
    psd, _ = run_block(blocks.vector_source_c(np.zeros(8192)), drodetect.averaged_psd(4096))
    assert psd.tolist() == [[-300] * 256]


@pytest.mark.parametrize(
    "bad",
    [{"hop": 0}, {"bins": 100}, {"window_s": 1e-6}, {"sample_format": "cu8"}, {"fft_size": 1}],
)
def test_a_bad_parameter_is_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        drodetect.averaged_psd(1e6, **bad)
