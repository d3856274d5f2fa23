"""DJI DroneID, from IQ through the RF chain."""

import struct

import numpy as np
import pytest
from gnuradio.drodetect.identity import droneid_code
from gnuradio.drodetect.identity.checksums import dji_crc, lte_crc
from gnuradio.drodetect.identity.droneid import RATE_HZ, decode_burst
from gnuradio.drodetect.simulation import frame_waveforms as waveforms
from support_identity import (
    SENDER,
    as_complex,
    chain_sightings,
    hackrf_hears_droneid,
    real_droneid_bursts,
    through_air,
)

RECORD = SENDER.droneid_record(10)


def test_known_values_of_the_code():
    assert np.packbits(droneid_code.scrambler())[:4].tobytes().hex() == "d2e1de79"
    assert lte_crc(b"123456789").hex() == "cde703"  # CRC-24/LTE-A's check value.


def test_the_real_bursts_give_the_published_records(data):
    purpose, flight = (decode_burst(b, 50e6, 2e6) for b in real_droneid_bursts(data))
    for burst, crc in ((purpose, 0x7CEE), (flight, 0x9DD4)):
        assert dji_crc(bytes([len(burst.record)]) + burst.record) == crc.to_bytes(2, "little")
        assert burst.offset_hz == pytest.approx(2.007e6, abs=1e3)
    assert struct.unpack_from("<BBHH", flight.record) == (0x10, 2, 589, 0x1FF7)


def test_detect_names_the_real_drone(data, drodetect_cli):
    lines = drodetect_cli("detect", "--json", data / "rf/drone/dji-mavic-air-2.sigmf-meta").lines
    named, placed = (line for line in lines if line["type"] == "sighting")
    assert (named["serial"], named["latitude_deg"]) == ("1WNBH3900201N1", None)
    expected = {
        "protocol": "dji-droneid",
        "serial": "1WNBH3900201N1",
        "model": "DJI Mavic Air 2",
        "latitude_deg": np.degrees(0.8979083),
        "longitude_deg": np.degrees(0.1268369),
        "operator_latitude_deg": np.degrees(0.8979061),
        "operator_longitude_deg": np.degrees(0.1268349),
        "home_latitude_deg": np.degrees(0.8979070),
        "home_longitude_deg": np.degrees(0.1268393),
        "height_m": 3.7,
        "altitude_m": 141,
        "climb_m_s": 0.28,
        "heading_deg": 360 - 132.61,
        "airborne": True,
    }
    assert {name: placed[name] for name in expected} == pytest.approx(expected, abs=1e-6)
    assert [named["time_s"], placed["time_s"]] == pytest.approx([1.859e-3, 2.572e-3], abs=1e-5)


def test_the_real_bursts_decode_at_3_db_as_a_hackrf_hears_them(data):
    rng = np.random.default_rng(0)
    heard = [hackrf_hears_droneid(b, 50e6, rng, 3, 2.007e6) for b in 10 * real_droneid_bursts(data)]
    seen = chain_sightings(np.concatenate(heard), 20e6)
    assert len(seen) >= 18
    assert {sighting.serial for sighting in seen} == {"1WNBH3900201N1"}


@pytest.mark.parametrize("symbols", [8, 9])
@pytest.mark.parametrize(
    ("rate_hz", "offset_hz", "mirrored"),
    [(10e6, 0.1e6, False), (15.36e6, -2e6, True), (20e6, 2.5e6, False), (61.44e6, 21e6, False)],
)
def test_either_length_at_any_rate(symbols, rate_hz, offset_hz, mirrored):
    flaws = {"offset_hz": offset_hz, "clock_ppm": 30, "echo": 0.6}
    burst, rng = waveforms.dji_droneid(RECORD, symbols), np.random.default_rng(symbols)
    air = as_complex(through_air(burst, RATE_HZ, rate_hz, rng, snr_db=5, width_hz=9e6, **flaws))
    (seen,) = chain_sightings(air.conj() if mirrored else air, rate_hz, 2430e6)
    assert (seen.serial, seen.model, seen.origin) == (SENDER.serial[5:], "DJI Air 2S", "simulated")
    place = (seen.latitude_deg, seen.longitude_deg, seen.height_m)
    assert place == pytest.approx(SENDER.position(10), abs=1e-5)
    assert (seen.speed_m_s, seen.track_deg) == (7, 90)
    assert seen.frequency_hz == pytest.approx(
        2430e6 + (-offset_hz if mirrored else offset_hz), abs=2e3
    )


def test_a_strong_packet_across_a_burst_does_not_spoil_it():
    rng = np.random.default_rng(0)
    air = as_complex(hackrf_hears_droneid(waveforms.dji_droneid(RECORD), RATE_HZ, rng, 8))
    air[17_500:19_500] += (0.25 * rng.normal(size=4000)).astype("f4").view("c8")
    assert [seen.height_m for seen in chain_sightings(air, 20e6)] == [40]


def test_an_encrypted_burst_is_only_reported():
    burst = waveforms.dji_droneid(b"\x10INFP" + RECORD[5:])
    (seen,) = chain_sightings(np.pad(burst, 5000), RATE_HZ)
    said = {"encrypted", "maker", "transport", "strength_db", "origin"}
    assert seen.encrypted and seen.optional_fields().keys() == said


def test_a_burst_that_fails_its_checksums_gives_nothing():
    burst = waveforms.dji_droneid(RECORD)
    for first, end in ((1104, 3296), (4392, 5488), (6584, 9880)):
        burst[first:end] = burst[first:end].conj()
    assert chain_sightings(np.pad(burst, 5000), RATE_HZ) == []
    for junk in (np.zeros(9000), np.ones(300), np.full(14000, 1e11)):
        assert decode_burst(junk.astype(np.complex64), 20e6) is None


def test_bursts_that_straddle_two_surveys_are_each_decoded_once():
    burst, survey = waveforms.dji_droneid(RECORD), round(0.024 * RATE_HZ)
    air = np.random.default_rng(0).normal(size=2 * 17 * survey).astype("f4").view("c8") / 30
    for number in range(1, 17):
        air[number * (survey - 900) :][: len(burst)] += burst
    assert len(chain_sightings(air, RATE_HZ)) == 16
