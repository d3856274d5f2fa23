"""Broadcasts through the commands and blocks that users run."""

from dataclasses import replace

import pytest
from gnuradio import blocks, drodetect, gr
from gnuradio.drodetect.simulation.broadcasts import BROADCASTS
from gnuradio.drodetect.simulation.flight import Flight
from gnuradio.drodetect.simulation.scene import Scene
from support_identity import SENDER, pcap_header, pcap_record, radiotap


def of_type(lines, kind):
    return [line for line in lines if line["type"] == kind]


def test_detect_on_a_real_capture(data, drodetect_cli):
    lines = drodetect_cli("detect", "--json", data / "remote-id/dji_air3.pcap").lines
    sightings, (event,) = of_type(lines, "sighting"), of_type(lines, "event")
    assert [(s["model"], s["track_deg"], s["origin"]) for s in sightings] == 9 * [
        ("DJI Air 3", None, "replay")
    ]
    assert (event["serials"], event["alarm_s"]) == (["1581F6N8A00000000001"], 0)


def test_two_drones_a_pause_and_a_neighbour_who_leaves_no_trace(tmp_path, drodetect_cli):
    other = replace(SENDER, number=2, origin_deg=(47.01, 8))
    neighbour = b"\x80" + bytes(9) + b"\xaa" * 26 + b"\0\7Private"
    sent = [(0, neighbour), (1.5, SENDER.beacon(1)), (2, other.beacon(2)), (1e6, neighbour)]
    records = (pcap_record(radiotap(frame), 1.7e9 + time_s) for time_s, frame in sent)
    (path := tmp_path / "a.pcap").write_bytes(pcap_header() + b"".join(records))
    result = drodetect_cli("detect", "--json", path, "--log", tmp_path / "log.sqlite")
    assert [(s["time_s"], s["track"]) for s in of_type(result.lines, "sighting")] == [
        (1.5, 1),
        (2, 2),
    ]
    (event,) = of_type(result.lines, "event")
    assert event["serials"] == [SENDER.serial, other.serial] and event["end_s"] < 60
    assert len(of_type(result.lines, "window")) < 10
    kept = result.stdout.encode() + b"".join(log.read_bytes() for log in tmp_path.glob("log.*"))
    assert SENDER.serial.encode() in kept and b"Private" not in kept and b"AA:AA" not in kept


@pytest.mark.parametrize("broadcast", BROADCASTS)
def test_a_scenes_broadcast_gives_its_flight(broadcast):
    flight = Flight(0.0, 0.7, (20, 0, 30), (20, 7, 30))
    scene = Scene(
        seconds=0.7, link=None, traffic="none", flight=flight, broadcasts=[broadcast], plan="2427"
    )
    records = drodetect.detect(replace(scene.recording(), audio=None))
    seen = [record for record in records if isinstance(record, drodetect.Sighting)][-1]
    assert scene.broadcaster.serial.endswith(seen.serial)
    place = (seen.latitude_deg, seen.longitude_deg, seen.height_m)
    assert place == pytest.approx(scene.broadcaster.position(seen.time_s), abs=7e-5)
    assert (seen.operator_latitude_deg, seen.track_deg) == pytest.approx((47, 0), abs=1e-5)
    assert {r.origin for r in records if isinstance(r, drodetect.Window)} == {seen.origin}


def test_the_decoders_work_as_blocks_of_their_own():
    scene = Scene(
        seconds=0.7,
        link=None,
        traffic="none",
        flight=Flight(0.0, 0.7, (20, 0, 30), (20, 7, 30)),
        broadcasts=["remote-id-bluetooth", "droneid"],
        plan="2433",
        iq_rate_hz=20e6,
    )
    top, records = gr.top_block(), []
    source = drodetect.iq_file_source(scene.iq)
    for first, port, decoder in (
        (drodetect.remote_id_demodulator(20e6, "ci8"), "frames", drodetect.remote_id_decoder()),
        (drodetect.link_finder(20e6, "ci8"), "bursts", drodetect.droneid_decoder()),
    ):
        top.connect(source, first)
        top.msg_connect(first, port, decoder, "in")
        top.msg_connect(decoder, "sightings", drodetect.record_sink(records.append), "in")
    drodetect.run(top)
    assert {seen.transport for seen in records} == {"bluetooth", "ocusync"}


def test_a_packet_file_source_feeds_fusion(tmp_path):
    (path := tmp_path / "a.pcap").write_bytes(
        pcap_header() + pcap_record(radiotap(SENDER.beacon(0)))
    )
    top, records = gr.top_block(), []
    source, fusion = drodetect.packet_file_source(path), drodetect.fusion()
    top.connect(source, blocks.null_sink(1))
    top.msg_connect(source, "scores", fusion, "in")
    top.msg_connect(fusion, "records", drodetect.record_sink(records.append), "in")
    drodetect.run(top)
    assert [r.serials for r in records if isinstance(r, drodetect.Event)] == 2 * [(SENDER.serial,)]
