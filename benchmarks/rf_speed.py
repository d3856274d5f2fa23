"""Samples per CPU-second from a file: the default RF chain, and the stock blocks' PSD alone.

Run: python benchmarks/rf_speed.py
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from gnuradio import blocks, drodetect, gr
from gnuradio.drodetect.simulation.air import site_air
from gnuradio.drodetect.simulation.links import make_link
from gnuradio.drodetect.simulation.receiver import Receiver
from psd import cpu_seconds, stock_source, with_stock_blocks
from rf_scenes import FIRST_TEST_SEED

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support_rf import crowded

RATE_HZ, CENTER_HZ = 20e6, 2446e6
SAMPLES = 60_000_000


def airs():
    seed = FIRST_TEST_SEED
    hoppers = [
        make_link(family, seed + n, snr_db=20)
        for family in ("expresslrs", "ocusync-control", "flysky", "spektrum")
        for n in range(12)
    ]
    video = [
        make_link(family, seed, center_hz=CENTER_HZ + offset_hz, snr_db=12)
        for family, offset_hz in (("ocusync-video", -3e6), ("analog-video", 5e6))
    ]
    return {
        "busy": site_air(seed, seed),
        "busy, with two video links": site_air(seed, seed) + video,
        "saturated, with 48 hoppers": site_air(seed, seed, traffic="saturated") + hoppers,
    }


def default_chain(path):
    top, sink = gr.top_block(), blocks.message_debug()
    chain = drodetect.rf_chain(RATE_HZ, path.suffix[1:], CENTER_HZ)
    top.connect(stock_source(path), chain)
    top.msg_connect(chain, "scores", sink, "store")
    drodetect.run(top)
    records = [drodetect.from_message(sink.get_message(n)) for n in range(sink.num_messages())]
    windows = [record for record in records if isinstance(record, drodetect.Window)]
    assert abs(windows[-1].end_s - SAMPLES / RATE_HZ) < 1e-6
    return sum(window.details.get("skipped", 0) for window in windows)


def compare(name, path):
    seconds, skipped = cpu_seconds(default_chain, path)
    stock_seconds, _ = cpu_seconds(with_stock_blocks, path)
    print(
        f"| {name} | {path.suffix[1:]} | {SAMPLES / seconds / 1e6:.0f} "
        f"| {SAMPLES / stock_seconds / 1e6:.0f} | {stock_seconds / seconds:.1f} "
        f"| {seconds * RATE_HZ / SAMPLES:.2f} | {skipped} |",
        flush=True,
    )


def main():
    print("| Air | Format | rf_chain MS/s | Stock PSD MS/s | Ratio | Cores at 20 MS/s | Skipped |")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "air.ci8")
        for name, emitters in airs().items():
            samples = Receiver(emitters, RATE_HZ, seed=1).capture(0, SAMPLES, CENTER_HZ)
            samples.tofile(path)
            compare(name, path)
            if name == "busy":
                (samples / np.float32(128)).tofile(path.with_suffix(".cf32"))
                compare(name, path.with_suffix(".cf32"))
        crowded(SAMPLES / RATE_HZ).tofile(path)
        compare("made to exhaust the limits", path)


if __name__ == "__main__":
    main()
