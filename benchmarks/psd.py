"""Samples per CPU-second from a file: averaged_psd, scipy's Welch, and stock GNU Radio blocks.

Every contender computes the same vectors, which is checked. Run: python benchmarks/psd.py
"""

import ctypes
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.signal
from gnuradio import blocks, drodetect, fft, gr

RATE, FFT, HOP, BINS = 10e6, 4096, 2048, 256
WINDOW = round(2 * RATE)
WINDOWS = 3
FRAMES = (WINDOW - FFT) // HOP + 1
ROUNDS = 3


def run_graph(*chain: Any, bins: int = BINS) -> np.ndarray:
    top, sink = gr.top_block(), blocks.vector_sink_f(bins)
    top.connect(*chain, sink)
    drodetect.run(top)
    return np.reshape(sink.data(), (-1, bins))


def stock_source(path: Path) -> Any:
    return blocks.file_source(2 if path.suffix == ".ci8" else 8, str(path))


def ours(path: Path) -> np.ndarray:
    return run_graph(
        stock_source(path), drodetect.averaged_psd(RATE, sample_format=path.suffix[1:])
    )


def ours_from_our_source(path: Path) -> np.ndarray:
    source = drodetect.iq_file_source(path, RATE)
    return run_graph(source, drodetect.averaged_psd(RATE, sample_format=path.suffix[1:]))


def in_bins_db(density: np.ndarray) -> np.ndarray:
    return 10 * np.log10(density.reshape(-1, BINS, FFT // BINS).mean(axis=2))


def with_scipy(path: Path) -> np.ndarray:
    densities = []
    with path.open("rb") as file:
        for _ in range(WINDOWS):
            if path.suffix == ".ci8":
                values = np.fromfile(file, np.int8, 2 * WINDOW).astype(np.float32)
                samples = (values / 128).view(np.complex64)
            else:
                samples = np.fromfile(file, np.complex64, WINDOW)
            options = {"detrend": False, "return_onesided": False}
            densities.append(
                scipy.signal.welch(samples, RATE, "hann", FFT, FFT - HOP, **options)[1]
            )
    return in_bins_db(np.fft.fftshift(densities, axes=1))


def with_stock_blocks(path: Path) -> np.ndarray:
    """Two branches, half a frame apart, give the overlap."""
    top, source = gr.top_block(), stock_source(path)
    if path.suffix == ".ci8":
        samples = blocks.interleaved_char_to_complex(True, 128)
        top.connect(source, samples)
    else:
        samples = source
    taper = scipy.signal.get_window("hann", FFT)
    frames = FRAMES // 2 - 1
    total, sink = blocks.add_ff(FFT), blocks.vector_sink_f(FFT)
    for branch in range(2):
        top.connect(
            samples,
            *[blocks.skiphead(gr.sizeof_gr_complex, HOP)] * branch,
            blocks.stream_to_vector(gr.sizeof_gr_complex, FFT),
            fft.fft_vcc(FFT, True, taper, True),
            blocks.complex_to_mag_squared(FFT),
            blocks.integrate_ff(frames, FFT),
            (total, branch),
        )
    top.connect(total, sink)
    drodetect.run(top)
    return in_bins_db(np.array(sink.data()) / (2 * frames * RATE * np.sum(taper**2)))


def fftw_alone() -> float:
    """The rate, in MS/s, of this many transforms and nothing else."""
    fftw = ctypes.CDLL("libfftw3f.so.3")
    fftw.fftwf_malloc.restype = fftw.fftwf_plan_dft_1d.restype = ctypes.c_void_p
    source, target = (ctypes.c_void_p(fftw.fftwf_malloc(8 * FFT)) for _ in range(2))
    forward, measure = -1, 0
    plan = fftw.fftwf_plan_dft_1d(FFT, source, target, forward, measure)
    ctypes.memset(source, 0, 8 * FFT)
    execute, plan = fftw.fftwf_execute, ctypes.c_void_p(plan)
    # fftwf_cost only reads a field, so it measures the cost of a call from Python.
    overhead_s, _ = cpu_seconds(lambda: [fftw.fftwf_cost(plan) for _ in range(FRAMES)])
    seconds, _ = cpu_seconds(lambda: [execute(plan) for _ in range(FRAMES)])
    return WINDOW / (seconds - overhead_s) / 1e6


def cpu_seconds(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    """The least of several rounds, over all threads."""
    times = []
    for _ in range(ROUNDS):
        began = time.process_time()
        result = work(*arguments)
        times.append(time.process_time() - began)
    return min(times), result


def main() -> None:
    values = np.random.default_rng(0).integers(-40, 40, 2 * WINDOW, dtype=np.int8)
    contenders = {
        "averaged_psd": ours,
        "averaged_psd behind iq_file_source": ours_from_our_source,
        "scipy.signal.welch": with_scipy,
        "stock blocks": with_stock_blocks,
    }
    with tempfile.TemporaryDirectory() as folder:
        for suffix, content in ((".ci8", values), (".cf32", values.astype(np.float32) / 128)):
            path = Path(folder, "iq").with_suffix(suffix)
            path.write_bytes(content.tobytes() * WINDOWS)
            rates, expected = {}, ours(path)
            for name, contender in contenders.items():
                seconds, psd = cpu_seconds(contender, path)
                # The stock chain's windows are a few frames shorter.
                np.testing.assert_allclose(psd, expected, atol=0.05)
                rates[name] = WINDOWS * WINDOW / seconds / 1e6
                print(f"{suffix[1:]:5} {name:36} {rates[name]:6.0f} MS/s")
            rival = max(rates["scipy.signal.welch"], rates["stock blocks"])
            print(f"{suffix[1:]:5} over the best rival: {rates['averaged_psd'] / rival:.1f}x")
    print(f"      {'FFTW alone':36} {fftw_alone():6.0f} MS/s")


if __name__ == "__main__":
    main()
