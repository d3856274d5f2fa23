"""Blocks go on after a flowgraph is locked or restarted, and know where samples are from."""

import gc
from contextlib import contextmanager

import httpx
import pmt
import pytest
from gnuradio import blocks, drodetect, gr, pdu
from gnuradio.drodetect.blocks.messages import to_message
from gnuradio.drodetect.simulation.flight import Flight
from gnuradio.drodetect.simulation.scene import Scene
from gnuradio.drodetect.simulation.scene_folder import write_scene
from gnuradio.drodetect.store.log_reader import LogReader
from support_core import RATE, sound
from support_devices import wait_for
from support_outputs import alarm, mosquitto, web_receiver, window  # noqa: F401

# ruff: noqa: F811


@contextmanager
def running(top):
    top.start()
    try:
        yield
    finally:
        top.stop()
        top.wait()


def relock(top):
    top.lock()
    gc.collect()
    top.unlock()


def restart(top):
    top.stop()
    top.wait()
    gc.collect()
    top.start()


@pytest.mark.parametrize("interrupt", [relock, restart])
def test_every_output_goes_on(tmp_path, tone_model, mosquitto, web_receiver, interrupt):
    client, path = mosquitto.start().subscribe(), tmp_path / "log"
    top, run = gr.top_block(), drodetect.Run()
    source = blocks.vector_source_f(sound(4, [(0, 4)]), repeat=True)
    chain = drodetect.audio_chain(RATE, model=tone_model)
    fusion, log = drodetect.fusion(), drodetect.event_log(path, run)
    page = drodetect.live_page(run, path, port=0)
    top.connect(source, blocks.throttle(4, 20 * RATE), chain)
    top.msg_connect(chain, "scores", fusion, "in")
    top.msg_connect(fusion, "records", log, "in")
    top.msg_connect(log, "records", page, "in")
    # Nothing keeps a reference to these.
    top.msg_connect(log, "records", drodetect.webhook_output(web_receiver.url, run, path), "in")
    top.msg_connect(log, "records", drodetect.mqtt_output(mosquitto.url, run, path), "in")
    top.msg_connect(log, "records", drodetect.terminal(), "in")
    with running(top):
        for count in (1, 2, 3):
            wait_for(lambda count=count: web_receiver.kinds.count("alarm") == count)
            if count < 3:
                interrupt(top)
        state = lambda: httpx.get(f"{page.url}api/state", trust_env=False, timeout=30)  # noqa: E731
        wait_for(lambda: '"drone"' in state().text)
    page.close()
    wait_for(lambda: len({alert["id"] for alert in client.on("/alert")}) >= 5)
    assert web_receiver.kinds[:5] == ["alarm", "alarm_end", "alarm", "alarm_end", "alarm"]
    with LogReader(path) as reader:
        assert [event["number"] for event in reader.events()] == [1, 2, 3]
        assert max(row["end_s"] for row in reader.windows()) >= max(
            event["alarm_s"] for event in reader.events()
        )


def test_an_event_of_a_users_own_making_is_announced(web_receiver):
    top, output = gr.top_block(), drodetect.webhook_output(web_receiver.url, log=None)
    top.msg_connect(blocks.message_strobe(to_message(alarm()), 50), "strobe", output, "in")
    with running(top):
        wait_for(lambda: web_receiver.kinds == ["alarm"])


@pytest.mark.parametrize("origin", ["replay", "simulated"])
def test_an_alert_says_where_its_samples_came_from(tmp_path, web_receiver, origin):
    top, run, path = gr.top_block(), drodetect.Run(), tmp_path / "log"
    fusion, log = drodetect.fusion(), drodetect.event_log(path, run)
    scores = blocks.message_strobe(to_message(window(1.0, 9.0, origin=origin)), 50)
    top.msg_connect(scores, "strobe", fusion, "in")
    top.msg_connect(fusion, "records", log, "in")
    top.msg_connect(log, "records", drodetect.webhook_output(web_receiver.url, log=None), "in")
    with running(top):
        wait_for(lambda: web_receiver.alerts)
    assert web_receiver.alerts[0][origin] and web_receiver.alerts[0]["text"].startswith(
        f"[{origin}]"
    )
    with LogReader(path) as reader:
        assert next(reader.events())[origin]


def test_stock_blocks_can_read_a_records_fields():
    top, kept = gr.top_block(), blocks.message_debug()
    only_radio = pdu.pdu_filter(pmt.intern("sensor"), pmt.intern("rf"))
    for sensor in ("audio", "rf"):
        strobe = blocks.message_strobe(to_message(window(2.0, 3.0, sensor)), 20)
        top.msg_connect(strobe, "strobe", only_radio, "pdus")
    top.msg_connect(only_radio, "pdus", kept, "store")
    with running(top):
        wait_for(lambda: kept.num_messages() > 3)
    for index in range(4):
        fields = pmt.to_python(pmt.car(kept.get_message(index)))
        assert {
            "type": "window",
            "sensor": "rf",
            "score": 3.0,
            "detected": True,
        }.items() <= fields.items()


@pytest.mark.parametrize("sensor", ["audio", "rf"])
@pytest.mark.parametrize("source", ["scene", "folder"])
def test_a_scene_alerts_as_simulated_with_no_station_block(tmp_path, web_receiver, source, sensor):
    fields = {
        "link": "analog-video",
        "traffic": "none",
        "flight": Flight(-9, 9, (9, 9, 9), (8, 9, 9)),
    }
    top, fusion = gr.top_block(), drodetect.fusion(patience_s=0)
    chain = drodetect.audio_chain(RATE, 4) if sensor == "audio" else drodetect.rf_chain(8e6, "ci8")
    if source == "scene":
        scene = drodetect.scene_source(1, 4, 8e6, **fields)
        top.connect((scene, int(sensor == "rf")), chain)
        top.connect((scene, int(sensor != "rf")), blocks.null_sink(2 if sensor == "audio" else 16))
    else:
        write_scene(Scene(1, 4, iq_rate_hz=8e6, **fields), tmp_path / "flight", rf=sensor == "rf")
        read = drodetect.audio_file_source if sensor == "audio" else drodetect.iq_file_source
        name = "audio.wav" if sensor == "audio" else "rf.sigmf-meta"
        top.connect(read(tmp_path / "flight" / name), chain)
    top.msg_connect(chain, "scores", fusion, "in")
    top.msg_connect(fusion, "records", drodetect.webhook_output(web_receiver.url, log=None), "in")
    drodetect.run(top)
    wait_for(lambda: web_receiver.alerts)
    assert all(alert["simulated"] for alert in web_receiver.alerts)
