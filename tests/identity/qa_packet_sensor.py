"""The live packet sensor, on pipes, files and an interface of its own."""

import json
import os
import queue
import subprocess
import sys
from contextlib import contextmanager

import pytest
from gnuradio.drodetect import Health, Sighting, Window
from gnuradio.drodetect.devices import packet_reader
from gnuradio.drodetect.devices.packet_reader import PacketReader
from support_identity import SENDER, pcap_header, pcap_record, radiotap

PACKET = pcap_record(radiotap(SENDER.beacon(0)))


@contextmanager
def listening(source):
    """Gives a function that waits for the next record of a kind, which must then come."""
    records = queue.Queue()
    reader = PacketReader(str(source), lambda some: [records.put(record) for record in some])

    def wait_for(kind, **fields):
        passed = []
        while not isinstance(record := records.get(timeout=30), kind) or any(
            value not in getattr(record, name) for name, value in fields.items()
        ):
            passed.append(record)
        wait_for.passed = passed
        return record

    reader.start()
    try:
        yield wait_for
    finally:
        reader.stop()
    assert not reader.is_running


def test_a_pipe_is_waited_for_and_reopened(tmp_path):
    with listening(pipe := tmp_path / "sniffer") as wait_for:
        wait_for(Health, state="down", detail="absent")
        os.mkfifo(pipe)
        for _ in range(2):
            with open(pipe, "wb", buffering=0) as sniffer:
                sniffer.write(pcap_header() + PACKET)
                wait_for(Health, state="ok")
                assert wait_for(Sighting).serial == SENDER.serial
                assert not wait_for(Window).detected
            wait_for(Health, state="down", detail="closed")


def test_a_pipe_with_no_sniffer_or_the_wrong_one_is_down(tmp_path):
    os.mkfifo(pipe := tmp_path / "sniffer")
    with listening(pipe) as wait_for:
        wait_for(Health, state="down", detail="no sniffer")
        assert wait_for.passed == []
        for content, cause in ((pcap_header(1), "monitor mode"), (b"x" * 40, "not a pcap")):
            pipe.write_bytes(content)
            wait_for(Health, state="down", detail=cause)


def test_only_what_is_added_to_a_file_is_live(tmp_path, monkeypatch):
    monkeypatch.setattr(packet_reader, "QUIET_S", 0.3)
    (path := tmp_path / "a.pcap").write_bytes(pcap_header() + PACKET)
    with listening(path) as wait_for:
        wait_for(Health, state="degraded", detail="no packets")
        assert not any(isinstance(record, Sighting) for record in wait_for.passed)
        with path.open("ab") as file:
            file.write(PACKET)
        wait_for(Sighting)
        path.write_bytes(b"")
        wait_for(Health, state="down", detail="replaced")


_IN_NAMESPACE = """
import fcntl, os, struct, subprocess
from qa_packet_sensor import *

def interface(hardware_type):
    tun = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(tun, 0x400454CA, struct.pack("16sH22x", b"mon0", 1))
    fcntl.ioctl(tun, 0x400454CD, hardware_type)
    subprocess.run(["ip", "link", "set", "mon0", "up"], check=True)
    return tun

with listening("mon0") as wait_for:
    wait_for(Health, state="down", detail="absent")
    tun = interface(1)
    wait_for(Health, state="down", detail="not in monitor mode")
    os.close(tun)
    for _ in range(2):
        tun = interface(803)
        wait_for(Health, state="ok")
        os.write(tun, b"\\0\\0\\0\\4" + radiotap(SENDER.beacon(0)))
        assert wait_for(Sighting).serial == SENDER.serial
        subprocess.run(["ip", "link", "set", "mon0", "down"], check=True)
        wait_for(Health, state="down")
        wait_for.passed.clear()
        sent = subprocess.check_output(["ip", "-j", "-s", "link", "show", "mon0"])
        assert json.loads(sent)[0]["stats64"]["tx"]["packets"] == 0
        os.close(tun)
        wait_for(Health, state="down", detail="absent")
"""


def test_a_monitor_interface_comes_and_goes():
    probe = subprocess.run("unshare -n ip tuntap add t mode tun", shell=True, capture_output=True)
    if probe.returncode:
        pytest.skip("a network namespace with a tun device cannot be made here")
    paths = os.pathsep.join([os.path.dirname(__file__), *sys.path])
    command = ["unshare", "-n", sys.executable, "-c", _IN_NAMESPACE]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": paths})


def test_monitor_alarms_on_a_sniffers_packets(tmp_path):
    options = ["--mic", "none", "--radio", "none", "--packets", "-", "--log", tmp_path / "log.db"]
    command = [
        sys.executable,
        "-m",
        "gnuradio.drodetect",
        "monitor",
        "--json",
        "--port=0",
        *options,
    ]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as station:
        try:
            station.stdin.write(pcap_header() + PACKET)
            lines = {}
            while not {"sighting", "event"} <= lines.keys():
                line = json.loads(station.stdout.readline())
                lines[line["type"]] = line
        finally:
            station.terminate()
        assert station.wait(30) == 0
    assert (lines["sighting"]["sensor"], lines["sighting"]["origin"]) == ("packets", "live")
    assert lines["event"]["serials"] == [SENDER.serial]
