"""Packet captures: the real ones, and those that Scapy and Wireshark's tools write."""

import shutil
import struct
import subprocess
import zlib

import pytest
from gnuradio.drodetect.errors import InputError
from gnuradio.drodetect.identity.link_layers import LINK_TYPES, LinkLayers
from gnuradio.drodetect.identity.pcap import Packet, PcapParser
from gnuradio.drodetect.recordings.packet_file import PacketFile
from hypothesis import given, settings
from hypothesis import strategies as st
from scapy.layers import bluetooth as hci
from scapy.layers.bluetooth4LE import BTLE, BTLE_RF
from scapy.layers.dot11 import Dot11, Dot11FCS, PrismHeader, RadioTap
from scapy.packet import Raw
from scapy.utils import RawPcapWriter
from support_identity import SENDER, pcap_header, pcap_record, radiotap, sightings_in

BEACON, ADVERT = SENDER.beacon(0), SENDER.advertisements(0)[0]
CHECKED = BEACON + zlib.crc32(BEACON).to_bytes(4, "little")
ON_AIR = bytes(BTLE(access_addr=0x8E89BED6) / Raw(ADVERT))
ADDRESS = "60:60:1F:00:00:01"
needs_wireshark = pytest.mark.skipif(not shutil.which("tshark"), reason="tshark is not installed")


def capture(folder, link_type, *packets, **options):
    with RawPcapWriter(str(folder / "a.pcap"), linktype=link_type, **options) as writer:
        writer.write_header(None)
        for number, packet in enumerate(packets):
            writer.write_packet(bytes(packet), sec=1_700_000_000 + number, usec=0)
    return folder / "a.pcap"


def fields(sighting, expected):
    return {name: getattr(sighting, name) for name in expected}


@pytest.mark.parametrize(
    ("name", "count", "which", "truth"),
    [
        (
            "dji_air3.pcap",
            9,
            0,
            {
                "serial": "1581F6N8A00000000001",
                "model": "DJI Air 3",
                "latitude_deg": 47.0,
                "longitude_deg": 8.0,
                "airborne": True,
                "speed_m_s": 0,
                "height_m": 1.5,
                "altitude_m": 82,
                "track_deg": None,
                "pressure_altitude_m": None,
                "operator_latitude_deg": 46.9979647,
                "operator_longitude_deg": 8.0001687,
                "operator_source": "live",
                "frequency_hz": 2437e6,
            },
        ),
        (
            "odid_bt5_lr_sample.pcapng",
            225,
            -1,
            {
                "serial": "SSEVTFG93700070",
                "operator_id": "FIN87astrdge12kxyz8",
                "latitude_deg": None,
                "track_deg": None,
                "speed_m_s": None,
                "climb_m_s": None,
                "transport": "bluetooth-long-range",
            },
        ),
        (
            "odid_wifi_bcn_sample.pcap",
            21,
            0,
            {
                "serial": "MFG1A0123456789",
                "operator_id": "GBR-OP-123ABCD",
                "speed_m_s": 20.5,
                "height_m": 100,
            },
        ),
        (
            "odid_wifi_sample.pcap",
            42,
            -1,
            {"serial": None, "operator_id": "GBR-OP-123ABCD", "height_m": 100},
        ),
        (
            "test_sender.pcapng",
            21,
            0,
            {
                "serial": "112624150A90E3AE1EC0",
                "latitude_deg": 51.4791,
                "longitude_deg": -0.0013,
                "height_m": 80,
                "authentication": "aircraft ID",
            },
        ),
    ],
)
def test_real_captures_give_their_truth(data, name, count, which, truth):
    seen = sightings_in(data / "remote-id" / name)
    assert len(seen) == count
    assert fields(seen[which], truth) == truth
    assert {(s.serial, s.sender) for s in seen} == {(truth["serial"], seen[0].sender)}


@needs_wireshark
@pytest.mark.parametrize(
    ("name", "shown", "names"),
    [
        ("dji_air3.pcap", "wlan", ("wlan.ta", "wlan_radio.frequency")),
        ("odid_wifi_sample.pcap", "wlan", ("wlan.ta", "wlan_radio.frequency")),
        ("odid_bt5_lr_sample.pcapng", "nordic_ble.crcok == 1", ("btle.length", "nordic_ble.rssi")),
    ],
)
def test_real_frames_are_those_that_wireshark_finds(data, name, shown, names):
    path, layers = data / "remote-id" / name, LinkLayers()
    columns = [f"-e{name}" for name in ("frame.time_relative", *names)]
    output = subprocess.check_output(["tshark", "-nr", path, "-Y", shown, "-Tfields", *columns])
    theirs = [line.split() for line in output.decode().splitlines()]
    ours = [frame for packet in PacketFile(path).packets() for frame in layers.frames(packet)]
    assert [f.time_s for f in ours] == pytest.approx([float(row[0]) for row in theirs], abs=2e-6)
    assert [row[1:] for row in theirs] == [
        [f.data[10:16].hex(":"), f"{f.frequency_hz / 1e6:.0f}"]
        if f.link == "wifi"
        else [str(f.data[1]), str(f.strength_db)]
        for f in ours
    ]


@needs_wireshark
@pytest.mark.parametrize("form", ["pcap", "nsecpcap", "pcapng"])
def test_every_form_of_a_capture_gives_the_same(data, tmp_path, form):
    source = data / "remote-id/test_sender.pcapng"
    subprocess.run(["editcap", "-F", form, source, tmp_path / "a.pcap"], check=True)
    ours, theirs = sightings_in(source), sightings_in(tmp_path / "a.pcap")
    assert [s.time_s for s in theirs] == pytest.approx([s.time_s for s in ours], abs=2e-6)
    assert [s.optional_fields() for s in theirs] == [s.optional_fields() for s in ours]


@needs_wireshark
def test_wifi_and_bluetooth_interfaces_in_one_file(data, tmp_path):
    names = ("dji_air3.pcap", "odid_bt5_lr_sample.pcapng")
    both = tmp_path / "both.pcapng"
    subprocess.run(["mergecap", "-aw", both, *(data / "remote-id" / n for n in names)], check=True)
    seen = sightings_in(both)
    assert len(seen) == 9 + 225
    assert PacketFile(both).duration_s == pytest.approx(10.6 + 17.6, abs=0.1)


def _hci_event(report):
    return hci.HCI_Event_Hdr() / hci.HCI_Event_LE_Meta() / report


_LEGACY = _hci_event(
    hci.HCI_LE_Meta_Advertising_Reports(
        reports=[
            hci.HCI_LE_Meta_Advertising_Report(
                type=3, addr=address, data=[hci.EIR_Hdr(data)], rssi=-70
            )
            for address, data in (("01:02:03:04:05:06", b"\2\1\6"), (ADDRESS, ADVERT[8:]))
        ]
    )
)
_TUNED = {"frequency_hz": 5745e6, "strength_db": -70}
_RADIOTAP = {"ChannelFrequency": 5745, "dBm_AntSignal": -70}
_PPI = struct.pack("<BBHI2H8xHHHH2xbb", 0, 0, 32, 105, 2, 20, 1, 12, 5745, 0, -70, -95)


@pytest.mark.parametrize(
    ("link_type", "packet", "expected"),
    [
        (105, BEACON, {}),
        (105, CHECKED, {}),
        (119, bytes(PrismHeader()) + CHECKED, {}),
        (163, struct.pack(">II56x", 0x80211001, 64) + BEACON, {}),
        (192, _PPI + CHECKED, _TUNED),
        (127, RadioTap() / Dot11(BEACON), {"frequency_hz": None}),
        (127, bytes(RadioTap()) + CHECKED, {}),
        (127, RadioTap(present="Channel+dBm_AntSignal", **_RADIOTAP) / Dot11(BEACON), _TUNED),
        (
            127,
            RadioTap(present="Rate+Channel+dBm_AntSignal+MCS", **_RADIOTAP) / Dot11(BEACON),
            _TUNED,
        ),
        (
            127,
            RadioTap(present="TSFT+Flags+Channel+dBm_AntSignal", Flags="FCS", **_RADIOTAP)
            / Dot11FCS(CHECKED),
            _TUNED,
        ),
        (251, ON_AIR, {"transport": "bluetooth"}),
        (
            256,
            BTLE_RF(rf_channel=12, signal=-70, dewhitened=1, sig_power_valid=1) / Raw(ON_AIR),
            {"frequency_hz": 2426e6, "strength_db": -70},
        ),
        (
            256,
            BTLE_RF(crc_checked=1, crc_valid=1, phy=2)
            / Raw(ON_AIR[:4] + b"\0" + ADVERT + bytes(3)),
            {"transport": "bluetooth-long-range", "strength_db": None},
        ),
        (187, hci.HCI_Hdr() / _LEGACY, {"strength_db": -70}),
        (201, hci.HCI_PHDR_Hdr(direction=1) / hci.HCI_Hdr() / _LEGACY, {}),
        (254, b"\0\0\0\3" + bytes(_LEGACY), {}),
    ],
)
def test_link_types(tmp_path, link_type, packet, expected):
    (seen,) = sightings_in(capture(tmp_path, link_type, packet))
    assert (seen.serial, seen.sender) == (SENDER.serial, ADDRESS)
    assert fields(seen, expected) == expected


def test_an_advertisement_in_two_hci_reports(tmp_path):
    body = b"\x16\xfa\xff\x0d\0\xf2\x19\x09" + b"".join(SENDER.messages(0) * 3)
    whole = bytes([len(body)]) + body
    events = []
    for part, status in ((whole[:229], 1), (whole[229:], 0)):
        report = hci.HCI_LE_Meta_Extended_Advertising_Report(
            data_status=status, addr=ADDRESS, primary_phy=3, data_length=len(part)
        )
        events.append(
            hci.HCI_Hdr() / hci.HCI_Event_Hdr(code=0x3E) / Raw(b"\x0d\1" + bytes(report) + part)
        )
    (seen,) = sightings_in(capture(tmp_path, 187, *events))
    assert (seen.sender, seen.transport, seen.height_m) == (ADDRESS, "bluetooth-long-range", 40)


def _flipped(data):
    return data[:-9] + bytes([data[-9] ^ 1]) + data[-8:]


@pytest.mark.parametrize(
    ("link_type", "packet"),
    [
        (127, bytes(RadioTap(present="Flags", Flags="FCS")) + _flipped(CHECKED)),
        (127, bytes(RadioTap(present="Flags", Flags="badFCS")) + BEACON),
        (192, _PPI + _flipped(CHECKED)),
        (251, _flipped(ON_AIR)),
        (256, BTLE_RF(crc_checked=1, crc_valid=1) / Raw(_flipped(ON_AIR))),
        (256, BTLE_RF(crc_checked=1) / Raw(ON_AIR[:-3] + bytes(3))),
    ],
)
def test_a_bad_checksum_gives_nothing(tmp_path, link_type, packet):
    assert sightings_in(capture(tmp_path, link_type, packet)) == []


def test_bare_frames_are_checked_once_one_shows_a_checksum(tmp_path):
    assert len(sightings_in(capture(tmp_path, 105, CHECKED, _flipped(CHECKED), CHECKED))) == 2


def test_a_big_endian_capture(tmp_path):
    path = capture(tmp_path, 105, BEACON, BEACON, endianness=">", nano=True)
    assert [s.time_s for s in sightings_in(path)] == [0, 1]
    assert PacketFile(path).start_utc.isoformat() == "2023-11-14T22:13:20+00:00"


@pytest.mark.parametrize(
    ("tail", "remark"), [(pcap_record(BEACON)[:-5], "cut short"), (b"\xff" * 40, "damaged")]
)
def test_what_comes_before_damage_is_read(tmp_path, tail, remark):
    (path := tmp_path / "a.pcap").write_bytes(pcap_header() + pcap_record(radiotap(BEACON)) + tail)
    assert len(sightings_in(path)) == 1
    assert remark in PacketFile(path).assumption


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (pcap_header(1) + pcap_record(bytes(60)), "monitor mode"),
        (pcap_header(), "holds no packets"),
        (b"a note, which someone has named as a capture", "not a pcap"),
    ],
)
def test_a_useless_capture_is_refused_by_name(tmp_path, content, cause):
    (tmp_path / "a.pcap").write_bytes(content)
    with pytest.raises(InputError, match=f"a.pcap: .*{cause}"):
        PacketFile(tmp_path / "a.pcap")


def _block(kind, body):
    body += bytes(-len(body) % 4)
    return struct.pack(">II", kind, len(body) + 12) + body + struct.pack(">I", len(body) + 12)


_PCAPNG = (
    _block(0x0A0D0D0A, struct.pack(">IHHq", 0x1A2B3C4D, 1, 0, -1))
    + _block(1, struct.pack(">H6xHHB3x", 105, 9, 1, 0x82))
    + _block(6, struct.pack(">5I", 0, 0, 6, len(BEACON), len(BEACON)) + BEACON)
    + _block(3, struct.pack(">I", len(BEACON)) + BEACON)
)
_PCAP_TWICE = 2 * (pcap_header(105) + pcap_record(BEACON, 1.5))


@given(st.sampled_from([_PCAPNG, _PCAP_TWICE]), st.integers(1, 100))
def test_a_stream_may_arrive_in_any_pieces(content, size):
    parser = PcapParser()
    pieces = (content[start : start + size] for start in range(0, len(content), size))
    assert [p for piece in pieces for p in parser.feed(piece)] == 2 * [Packet(105, 1.5, BEACON)]


@settings(max_examples=300)
@given(st.sampled_from([_PCAPNG, _PCAP_TWICE]), st.integers(0, 90), st.binary(max_size=5))
def test_a_damaged_stream_is_read_or_refused(content, place, patch):
    try:
        packets = list(PcapParser().feed(content[:place] + patch + content[place + len(patch) :]))
    except InputError as error:
        assert "capture" in str(error)
    else:
        assert len(packets) <= 2


@settings(max_examples=500)
@given(st.sampled_from(sorted(LINK_TYPES)), st.binary(max_size=24), st.integers(0, 170))
def test_no_header_breaks_its_reader(link_type, header, length):
    for body in (CHECKED, ON_AIR, bytes(_LEGACY)):
        found = LinkLayers().frames(Packet(link_type, 0.0, (header + body)[:length]))
        assert all(len(frame.data) <= length + 8 for frame in found)
