"""The two source blocks, on the real gr-osmosdr and PyAudio, over stand-in devices."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pmt
import pytest
import support_rf as rf
from gnuradio import drodetect, gr
from gnuradio.drodetect.blocks.sinks import ChunkTap
from gnuradio.drodetect.blocks.tags import audio_item, iq_item
from gnuradio.drodetect.recordings.folder import FolderNotes
from gnuradio.drodetect.recordings.recording import open_recording
from gnuradio.drodetect.recordings.writer import RecordingWriter
from gnuradio.drodetect.records import Sighting, Window
from gnuradio.drodetect.rf.scanning import band_plan
from support_devices import (  # noqa: F401
    ARRAY_NAME,
    ONE_CHANNEL_NAME,
    hackrf,
    is_running,
    noise,
    pulse,
    wait_for,
)

# ruff: noqa: F811


@contextmanager
def running(source, item, keep=deepcopy):
    chunks = []
    graph = gr.top_block()
    graph.connect(source, ChunkTap(item, lambda chunk: chunks.append(keep(chunk))))
    graph.start()
    try:
        yield chunks
    finally:
        graph.stop()
        graph.wait()


@pytest.mark.parametrize("sample_format", ["ci8", "cf32"])
def test_iq_is_bit_exact_and_every_setting_reaches_the_device(hackrf, sample_format):
    air = noise(1 << 18, 2, 50, np.int8)
    hackrf.air(air)
    source = drodetect.hackrf_source("hackrf=0", 0, "paper", sample_format, True, 24, 30, 9e6)
    with running(source, iq_item(sample_format)) as chunks:
        wait_for(lambda: source.readings.received_s > 0.3 and len(chunks) > 2)
    samples = np.concatenate([chunk.samples for chunk in chunks])[: len(air)]
    expected = air if sample_format == "ci8" else (air[:, 0] + 1j * air[:, 1]) / 128
    assert np.array_equal(samples, expected)
    assert (chunks[0].center_hz, chunks[0].gap) == (2450e6, False)
    settings = {"frequency": 2450e6, "rate": 10e6, "filter": 9e6, "amp": 1, "lna": 24, "vga": 30}
    assert {name: hackrf.calls(name)[-1] for name in settings} == settings
    assert not any(hackrf.calls("bias"))


def test_a_sighting_brings_the_scan_back_to_its_channel(hackrf):
    source = drodetect.hackrf_source(plan="5180,5200,5220,5240,5260,5280,5300")
    with running(
        source, iq_item("ci8"), lambda chunk: (chunk.center_hz, len(chunk.samples))
    ) as seen:
        wait_for(lambda: seen)
        sighting = Sighting("rf", 0, "remote-id", frequency_hz=5220e6)
        source._post(pmt.intern("scores"), drodetect.to_message(sighting))
        # No sweep has one tuning twice running.
        wait_for(lambda: (5220e6, 5220e6) in pairwise(hz for hz, _ in list(seen) if hz))


def test_small_silent_losses_are_noticed_within_doctors_five_seconds(hackrf):
    hackrf.fault("lossy")
    source = drodetect.hackrf_source(plan="2450")
    with running(source, iq_item("ci8"), lambda chunk: None):
        readings = wait_for(lambda: source.readings.lost_s and source.readings)
    assert readings.received_s < 4.5
    assert "lost samples" in readings.health.detail


def test_a_faint_receiver_of_more_than_eight_bits_is_not_cut_to_silence(tmp_path):
    heard = rf.received(rf.fm_video(0.05, rate=10e6), 6e6, 10, rate=10e6).astype(np.float32)
    (heard / heard.std() * 10 ** (-63 / 20)).tofile(tmp_path / "faint.cf32")
    device = f"file={tmp_path}/faint.cf32,rate=10e6,throttle=true,repeat=true"
    with running(drodetect.hackrf_source(device, 10e6, "5800"), iq_item("ci8")) as chunks:
        wait_for(lambda: len(chunks) > 1)
    assert "analog-video" in rf.links_in(np.concatenate([c.samples for c in chunks[:2]]), 10e6)


def test_a_scan_credits_no_sample_to_the_wrong_tuning_and_replays(hackrf, tmp_path):
    """Each tuning's air holds its own number, and the driver is made to queue and to overflow."""
    centers_hz = [step.center_hz for step in band_plan("5.8").steps]
    for number, center_hz in enumerate(centers_hz):
        air = noise(4096, 2, 6, np.int8)
        air[:, 0] = number
        hackrf.air(air, center_hz)

    def ends(chunk):
        # A stale sample can only be at the start of a dwell, and an early one at its end.
        return replace(chunk, samples=chunk.samples[[0, -1]])

    source = drodetect.hackrf_source(plan="5.8")
    with running(source, iq_item("ci8"), ends) as chunks:
        wait_for(lambda: len(hackrf.calls("frequency")) > 10)
        for pause_s in (0.05, 0.1, 0.2, 0.3, 0.8):
            os.kill(hackrf.calls("process")[-1], signal.SIGSTOP)
            time.sleep(pause_s)
            os.kill(hackrf.calls("process")[-1], signal.SIGCONT)
            goal = len(hackrf.calls("frequency")) + 3
            wait_for(lambda goal=goal: len(hackrf.calls("frequency")) >= goal)
        suspect = Window("rf", 0, 1, 0, 0, "", suspect_hz=(5801e6,))
        source._post(pmt.intern("scores"), drodetect.to_message(suspect))
        goal = len(chunks) + 130
        wait_for(lambda: len(chunks) > goal)
    with RecordingWriter(tmp_path / "scan", FolderNotes(), iq_rate_hz=20e6) as writer:
        for chunk in chunks:
            writer.write_iq(chunk)
    replayed = list(open_recording(tmp_path / "scan").iq.chunks())
    for chunk in replayed:
        assert set(chunk.samples[:, 0]) == {centers_hz.index(chunk.center_hz)}
    assert {chunk.center_hz for chunk in replayed} == set(centers_hz)
    assert [chunk.time_s for chunk in replayed] == [c.time_s for c in chunks if c.time_s]
    assert all(b.gap for a, b in pairwise(replayed) if a.center_hz != b.center_hz)
    longest = max(
        (c for c in replayed if c.center_hz != 5745e6), key=lambda chunk: len(chunk.samples)
    )
    assert longest.center_hz == min(centers_hz, key=lambda hz: abs(hz - 5801e6))


def test_another_receiver_is_read_by_its_osmosdr_string(tmp_path):
    air = noise(1 << 18, 2, 30, np.int8)
    (air / np.float32(128)).tofile(tmp_path / "air.cf32")
    device = f"file={tmp_path}/air.cf32,rate=8e6,throttle=true"
    with running(drodetect.hackrf_source(device, 8e6, "2440"), iq_item("ci8")) as chunks:
        wait_for(lambda: len(chunks) > 2)
    assert np.array_equal(np.concatenate([chunk.samples for chunk in chunks])[: len(air)], air)


@pytest.mark.parametrize(("channels", "columns"), [(6, slice(None)), (4, slice(1, 5)), (1, [1])])
def test_a_respeaker_gives_its_raw_channels_bit_exact(pulse, channels, columns):
    pulse.sound = noise(1000, 6, 3000, np.int16)
    expected = np.ascontiguousarray(pulse.sound[:, columns] / np.float32(32768)).tobytes()
    with running(drodetect.microphone_source("", 16_000, channels), audio_item(channels)) as chunks:
        wait_for(lambda: expected in b"".join(chunk.samples.tobytes() for chunk in chunks))


def test_the_one_channel_firmware_is_read_and_is_no_array(pulse):
    source = drodetect.microphone_source(ONE_CHANNEL_NAME)
    with running(source, audio_item(1), bool) as chunks:
        wait_for(lambda: chunks)
    assert "one-channel firmware" in source.readings.description
    source = drodetect.microphone_source(ONE_CHANNEL_NAME, channels=4)
    with running(source, audio_item(4)):
        health = wait_for(lambda: source.readings.health)
    assert "has 1 channel(s), and 4 are needed" in health.detail


def test_a_hung_device_process_dies_with_its_parent(hackrf):
    program = (
        "from gnuradio import blocks, drodetect, gr; graph = gr.top_block(); "
        "graph.connect(drodetect.hackrf_source(), blocks.null_sink(2)); graph.run()"
    )
    with subprocess.Popen([sys.executable, "-c", program]) as parent:
        wait_for(lambda: len(hackrf.calls("frequency")) > 1)
        child = hackrf.calls("process")[-1]
        os.kill(child, signal.SIGSTOP)
        parent.kill()
    wait_for(lambda: not is_running(child))
