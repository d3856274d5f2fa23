"""The blocks under the real scheduler."""

import gc
import json
import subprocess
import sys
import textwrap
import threading
from pathlib import Path

import numpy as np
import pmt
import pytest
import soundfile
from gnuradio import blocks, drodetect, gr
from gnuradio.drodetect.blocks import faults
from gnuradio.drodetect.blocks.base import GuardedBlock, MessageBlock
from gnuradio.drodetect.blocks.messages import to_message
from gnuradio.drodetect.errors import BlockError
from gnuradio.drodetect.recordings.recording import open_recording
from gnuradio.drodetect.records import ChainState, Health, Status, Window, encode
from gnuradio.drodetect.simulation.scene import Scene
from gnuradio.drodetect.station import replay
from support_core import RATE, sound, write_sound


class ScriptedChain(MessageBlock):
    """A chain that says what the test tells it to."""

    def __init__(self, sensor):
        super().__init__("scripted", port="scores", sensor=sensor)


def test_a_stock_source_feeds_the_chain_to_its_last_window(tone_model):
    # Nothing here keeps a reference to the Python blocks, which crashes a stock flowgraph.
    for _ in range(5):
        records, top = [], gr.top_block()
        chain, fusion = drodetect.audio_chain(48_000, model=tone_model), drodetect.fusion()
        top.connect(blocks.vector_source_f(sound(4, [(0, 4)], 48_000)), chain)
        top.msg_connect(chain, "scores", fusion, "in")
        top.msg_connect(fusion, "records", drodetect.record_sink(records.append), "in")
        del chain, fusion
        drodetect.run(top)
        assert [r.end_s for r in records if isinstance(r, Window)] == [2, 4]
        assert records[-1].sensors == ("audio",)
        assert records[-1].end_s == 4


def test_fusion_outlives_the_first_chain_to_end(tmp_path, tone_model):
    class BriefRadio(GuardedBlock):
        def __init__(self):
            super().__init__("brief", inputs=["f4"], port="scores", sensor="rf")

        def step(self, inputs, outputs):
            self.publish([Window("rf", 0, 1, -9, 0, "brief")])
            return -1

    records, top = [], gr.top_block()
    chain, radio, fusion = (
        drodetect.audio_chain(RATE, model=tone_model),
        BriefRadio(),
        drodetect.fusion(),
    )
    top.connect(
        drodetect.audio_file_source(write_sound(tmp_path / "a.wav", 200, [(190, 200)])), chain
    )
    top.connect(blocks.vector_source_f([0]), radio)
    for producer in (chain, radio):
        top.msg_connect(producer, "scores", fusion, "in")
    top.msg_connect(fusion, "records", drodetect.record_sink(records.append), "in")
    drodetect.run(top)
    assert sum(isinstance(r, Window) and r.sensor == "audio" for r in records) == 100
    assert (records[-1].start_s, records[-1].end_s) == (190, 200)


@pytest.mark.parametrize("radio_says", [[Health("rf", "down")], []], ids=["down", "stalled"])
def test_a_dead_sensor_does_not_hold_back_an_alarm(radio_says):
    alarm, top = threading.Event(), gr.top_block()
    audio, radio = ScriptedChain("audio"), ScriptedChain("rf")
    fusion = drodetect.fusion(patience_s=0 if radio_says else 0.05)
    sink = drodetect.record_sink(lambda r: isinstance(r, drodetect.Event) and alarm.set())
    for chain in (audio, radio):
        top.msg_connect(chain, "scores", fusion, "in")
    top.msg_connect(fusion, "records", sink, "in")
    top.start()
    try:
        radio.publish([ChainState("rf", True), *radio_says])
        for second in range(300):
            audio.publish([Window("audio", second, second + 1, 9, 0, "scripted")])
            if alarm.wait(0.1):
                break
        assert alarm.is_set()
    finally:
        top.stop()
        top.wait()


@pytest.mark.parametrize("hook", ["begin", "step", "finish"])
def test_a_fault_in_any_hook_is_raised(hook):
    class Faulty(GuardedBlock):
        def step(self, inputs, outputs):
            return -1

    setattr(Faulty, hook, lambda *_: 1 / 0)
    top = gr.top_block()
    top.connect(blocks.null_source(4), Faulty("faulty", inputs=["f4"]))
    with pytest.raises(BlockError, match="faulty failed: ZeroDivisionError"):
        drodetect.run(top)


def test_a_fault_under_a_plain_top_block_ends_the_process(tone_model):
    program = f"""
        from gnuradio import blocks, drodetect, gr
        top = gr.top_block()
        chain = drodetect.audio_chain(16000, model={str(tone_model)!r})
        top.connect(blocks.null_source(4), chain)
        top.msg_connect(chain, "scores", drodetect.record_sink(lambda record: 1 / 0), "in")
        top.run()
    """
    command = [sys.executable, "-c", textwrap.dedent(program)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 1
    assert "record_sink failed: ZeroDivisionError" in result.stderr


def test_a_file_that_differs_from_the_flowgraph_is_refused(tmp_path):
    with pytest.raises(
        drodetect.InputError, match="16000 Hz, but the flowgraph is set to 1 at 48000"
    ):
        drodetect.audio_file_source(write_sound(tmp_path / "a.wav", 1), 48_000, 1)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"array": "respeaker", "false_alarms_a_day": 20},
        {"channel": 2, "audio_model": "gru-anet"},
    ],
)
def test_sound_alone_is_decided_as_in_a_flowgraph(tmp_path, options):
    samples = np.concatenate([c.samples for c in Scene(1, 10, link=None).audio.chunks()])
    soundfile.write(tmp_path / "a.wav", samples, RATE)
    soundfile.write(tmp_path / "silent.wav", 0 * samples[:RATE], RATE)

    def decided(play):
        records = []
        for name in ("a.wav", "silent.wav"):
            recording = open_recording(tmp_path / name)
            play(recording, replay.DetectorOptions.read(**options), records.append)
        return records

    direct = decided(replay.replay)
    assert {Window, Status, Health} <= set(map(type, direct))
    for ours, theirs in zip(direct, decided(replay._run_flowgraph), strict=True):
        close = json.loads(encode(theirs), parse_float=lambda n: pytest.approx(float(n), abs=1e-4))
        assert json.loads(encode(ours)) == close


def test_a_record_that_is_only_passed_on_is_not_encoded_again(tmp_path):
    message = to_message(Window("audio", 0, 1, -9, 0, "m"))
    top, kept = gr.top_block(), blocks.message_debug()
    fusion, log = drodetect.fusion(), drodetect.event_log(tmp_path / "log")
    top.msg_connect(blocks.message_strobe(message, 20), "strobe", fusion, "in")
    top.msg_connect(fusion, "records", log, "in")
    top.msg_connect(log, "records", kept, "store")
    drodetect.run(top, until=kept.num_messages)
    assert any(pmt.eq(kept.get_message(n), message) for n in range(kept.num_messages()))


def test_a_flowgraph_that_cannot_start_does_not_swallow_later_faults():
    top = gr.top_block()
    top.connect(blocks.null_source(4), blocks.copy(4))
    with pytest.raises(RuntimeError):
        drodetect.run(top)
    assert faults._listeners == []


def test_replays_leave_no_buffers_behind(tmp_path, tone_model):
    def mappings_after(replays):
        for _ in range(replays):
            options = replay.DetectorOptions(tone_model)
            replay._run_flowgraph(open_recording(tmp_path / "a.wav"), options, bool)
            drodetect.detect(tmp_path / "gqrx_20260101_000000_2450000000_10000000_fc.raw")
        gc.collect()
        return Path("/proc/self/maps").read_text().count(" rw-s ")

    write_sound(tmp_path / "a.wav", 2)
    sound(3).tofile(tmp_path / "gqrx_20260101_000000_2450000000_10000000_fc.raw")
    assert mappings_after(1) == mappings_after(10)
