"""From a frame's bytes to a sighting. Scapy builds the frames."""

import hashlib
import struct
from dataclasses import replace

import numpy as np
import pytest
from gnuradio.drodetect.identity import frames, senders
from gnuradio.drodetect.identity.claims import Frame
from gnuradio.drodetect.identity.dji_record import read_record
from gnuradio.drodetect.identity.remote_id import read_messages
from gnuradio.drodetect.identity.senders import Senders
from gnuradio.drodetect.records import decode, encode
from hypothesis import given, settings
from hypothesis import strategies as st
from scapy.layers.dot11 import Dot11, Dot11Beacon, Dot11Elt
from support_identity import SENDER

BASIC_ID, LOCATION, SYSTEM = SENDER.messages(0)


def message(*start):
    return b"".join(part if isinstance(part, bytes) else bytes([part]) for part in start).ljust(
        25, b"\0"
    )


def location(flags=0x20, track=0, speed=0, climb=0, place=(1, 1), heights=(0, 0, 0)):
    return message(0x12, flags, track, speed, struct.pack("<b2i3H", climb, *place, *heights))


def beacon(name="", vendor=None, address="02:00:00:00:00:01", time_s=0.0):
    frame = Dot11(subtype=8, addr1="ff:ff:ff:ff:ff:ff", addr2=address) / Dot11Beacon()
    frame /= Dot11Elt(ID=0, info=name)
    if vendor:
        frame /= Dot11Elt(ID=221, info=vendor)
    return Frame("wifi", bytes(frame), time_s)


def remote_id(*messages, **options):
    pack = bytes([0xF2, 25, len(messages)]) + b"".join(messages)
    return beacon(vendor=b"\xfa\x0b\xbc\x0d\x07" + pack, **options)


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        (location(0x22, track=179), {"track_deg": 359, "airborne": True, "emergency": False}),
        (location(0x12, track=181), {"track_deg": None, "airborne": False}),
        (location(0x30, speed=255), {"speed_m_s": 63.75, "airborne": None, "emergency": True}),
        (location(0x01, speed=254, climb=-124), {"speed_m_s": 254.25, "climb_m_s": -62}),
        (location(0x01, speed=255, climb=126), {"speed_m_s": None, "climb_m_s": None}),
        (location(place=(0, 0)), {"latitude_deg": None, "longitude_deg": None, "height_m": None}),
        (location(place=(0, -1799999999)), {"latitude_deg": 0, "longitude_deg": -179.9999999}),
        (location(place=(900000001, 5)), {"latitude_deg": None, "longitude_deg": None}),
        (
            location(0x24, heights=(1, 2000, 2241)),
            {
                "pressure_altitude_m": -999.5,
                "altitude_m": 0,
                "height_m": 120.5,
                "height_over": "ground",
            },
        ),
        (message(0x00, 0x11, b"1748CFEV3HMK"), {"maker": "Autel", "aircraft_type": "aeroplane"}),
        (message(0x02, 0x12, b"1581F6Z9C23AB0031XYZ"), {"model": "DJI Mini 4 Pro"}),
        (message(0x02, 0x22, b"JA.JU12345"), {"registration": "JA.JU12345"}),
        (
            message(0x02, 0x32, bytes(range(16))),
            {"session_id": "00010203-0405-0607-0809-0a0b0c0d0e0f"},
        ),
        (message(0x22, 0x30), {"authentication": "message set"}),
        (message(0x32, 0, b"x" * 23), {"description": "x" * 23}),
        (message(0x32, 0, b"a\x1b[2J\n\xff\0b"), {"description": "a\ufffd[2J\ufffd\ufffd"}),
        (
            message(0x42, 0x06, struct.pack("<2i7xB", -10, 20, 0x13)),
            {"operator_source": "fixed", "eu_class": "C2"},
        ),
        (message(0x42, 0x01), {"operator_latitude_deg": None, "operator_source": None}),
        (message(0x52, 0), {"operator_id": None}),
    ],
)
def test_message_fields(sent, expected):
    claims = read_messages(sent)
    assert {name: claims[name] for name in expected} == expected


def test_a_pack_is_read_by_its_count_and_refused_when_malformed():
    assert read_messages(b"\xf2\x19\x01" + BASIC_ID + LOCATION) == read_messages(BASIC_ID)
    for header in (b"\xf2\x19\x00", b"\xf2\x19\x03", b"\xf2\x18\x01"):
        assert read_messages(header + BASIC_ID + LOCATION) == {}
    assert read_messages(b"\xf2\x19\x0a" + 10 * BASIC_ID) == {}


def test_a_serial_number_outranks_another_basic_id():
    others = message(0x02, 0x02, b"unstated") + message(0x02, 0x22, b"JA.1")
    claims = read_messages(b"\xf2\x19\x03" + BASIC_ID + others)
    assert (claims["serial"], claims["registration"]) == (SENDER.serial, "JA.1")


def test_the_nan_service_is_the_hash_of_its_name():
    assert hashlib.sha256(b"org.opendroneid.remoteid").digest()[:6] == frames.NAN_SERVICE


def test_a_french_beacon():
    records = {1: b"\1", 3: b"1588E040445AB1", 4: (4885837).to_bytes(4), 7: (55).to_bytes(2)}
    records[5] = (-229448).to_bytes(4, signed=True)
    body = b"".join(bytes([kind, len(value)]) + value for kind, value in records.items())
    (seen,) = Senders("rf").read(beacon(vendor=b"\x6a\x5c\x35\x01" + body))
    assert (seen.maker, seen.latitude_deg, seen.longitude_deg) == ("Parrot", 48.85837, -2.29448)
    assert seen.height_m == 55


def test_an_old_dji_beacon_is_trusted_only_as_far_as_its_position():
    record = SENDER.droneid_record(0)
    (seen,) = Senders("rf").read(beacon(vendor=b"\x26\x37\x12\x58\x62\x13\x10\x01" + record[2:]))
    assert seen.protocol == "dji-droneid"
    assert seen.latitude_deg == pytest.approx(SENDER.position(0)[0], abs=1e-5)
    assert seen.height_m is seen.operator_latitude_deg is None


@pytest.mark.parametrize("start", [b"\x10INFP", b"\x11CRYP", b"\x10\2\0\0\xf7\x1f\x93\xe1\x07"])
def test_an_encrypted_record_is_read_no_further(start):
    record = start + SENDER.droneid_record(0)[len(start) :]
    assert read_record(record) == {"maker": "DJI", "encrypted": True}


@pytest.mark.parametrize(
    ("address", "name", "maker"),
    [
        ("60:60:1f:12:34:56", "TELLO-123456", "DJI"),
        ("90:3a:e6:12:34:56", "ANAFI-E012345", "Parrot"),
        ("02:60:1f:12:34:56", "TELLO-123456", None),
        ("60:60:1f:12:34:56", "OSMO_123456", None),
        ("60:60:1f:12:34:56", "Spark-RC-1234", None),
        ("60:60:1f:12:34:56", "Anafi-1234", None),
    ],
)
def test_a_wifi_drone_needs_its_makers_address_and_name(address, name, maker):
    seen = Senders("rf").read(beacon(name, address=address))
    assert [(s.protocol, s.maker, s.serial) for s in seen] == [("wifi", maker, None)] * bool(maker)


def test_messages_are_joined_by_sender_and_a_position_goes_stale():
    table, other = Senders("rf"), "02:00:00:00:00:02"
    (first,) = table.read(remote_id(LOCATION))
    (stranger,) = table.read(remote_id(SYSTEM, address=other, time_s=0.1))
    (named,) = table.read(remote_id(BASIC_ID, time_s=0.2))
    (later,) = table.read(remote_id(SYSTEM, time_s=5))
    (much_later,) = table.read(remote_id(LOCATION, time_s=100))
    assert first.serial is stranger.latitude_deg is named.operator_latitude_deg is None
    assert (named.serial, named.latitude_deg) == (SENDER.serial, first.latitude_deg)
    assert (later.serial, later.latitude_deg, later.height_m) == (SENDER.serial, None, None)
    assert much_later.serial is None


def test_a_new_serial_at_one_address_inherits_nothing():
    table, other = Senders("rf"), replace(SENDER, number=2)
    table.read(remote_id(BASIC_ID, SYSTEM))
    table.read(remote_id(other.messages(0)[0]))
    (seen,) = table.read(remote_id(LOCATION))
    assert (seen.serial, seen.operator_latitude_deg) == (other.serial, None)


@pytest.mark.parametrize("varies", ["address", "serial"])
def test_a_flood_is_bounded_and_reported_and_hides_no_real_drone(varies):
    table, seen, health = Senders("rf"), [], []
    early, late = (replace(SENDER, number=number) for number in (1, 2))
    real = [drone.beacon(0) for drone in (early, late)]
    for count in range(6000):
        time_s, fake = count / 300, real[0].replace(b"000000001", b"9%08d" % count)
        if varies == "address":
            fake = fake[:10] + count.to_bytes(6) + fake[16:]
        else:
            fake = fake[:10] + bytes(6) + fake[16:]
        for data in (*(real[: 1 + (time_s >= 10)] if count % 150 == 0 else ()), fake):
            seen += table.read(Frame("wifi", data, time_s))
        health += table.health_changes(time_s)
    assert len({sighting.serial for sighting in seen}) == senders.MAX_SENDERS + 1
    for drone, first_s in ((early, 0), (late, 10.5)):
        times_s = [sighting.time_s for sighting in seen if sighting.serial == drone.serial]
        assert times_s[0] == first_s
        assert max(np.diff([*times_s, 20])) <= 1
    assert [h.state for h in health + table.health_changes(31)] == ["degraded", "ok"]


def test_one_sender_cannot_fill_the_log():
    table, frame = Senders("rf"), remote_id(BASIC_ID)
    seen = [table.read(frame._replace(time_s=count / 1000)) for count in range(4000)]
    assert 290 <= sum(map(len, seen)) <= 300


_NAN = (
    b"\xd0" + bytes(23) + frames.NAN_ACTION + b"\3\x24\0" + frames.NAN_SERVICE + b"\1\0\x10\x1a\0"
)
_SEEDS = [
    ("wifi", SENDER.beacon(0)),
    ("wifi", _NAN + LOCATION),
    ("wifi", beacon(vendor=b"\x26\x37\x12\x58\x62\x13" + SENDER.droneid_record(0)).data),
    ("wifi", beacon(vendor=b"\x6a\x5c\x35\x01\3\2AB\4\4\0\1\1\1\5\4\0\1\1\1\7\2\0\5").data),
    *(("bluetooth", pdu) for pdu in SENDER.advertisements(0)),
]


@pytest.mark.parametrize(("link", "data"), _SEEDS)
def test_the_demodulators_keep_every_frame_that_says_something(link, data):
    assert frames.read_frame(Frame(link, data, 0))
    assert any(marker in data for marker in frames.MARKERS)


@settings(max_examples=600)
@given(
    st.sampled_from(_SEEDS),
    st.lists(st.tuples(st.integers(0, 200), st.binary(min_size=1, max_size=8)), max_size=6),
    st.integers(0, 400),
)
def test_any_damaged_frame_gives_a_sound_sighting_or_none(seed, changes, length):
    link, data = seed[0], bytearray(seed[1])
    for place, patch in changes:
        data[place % len(data) : place % len(data) + len(patch)] = patch
    for seen in Senders("rf").read(Frame(link, bytes(data[:length]), 0.0)):
        assert decode(encode(seen)) == seen
        assert all(v.isprintable() for v in seen.optional_fields().values() if isinstance(v, str))
        assert abs(seen.latitude_deg or 0) <= 90 and abs(seen.longitude_deg or 0) <= 180
