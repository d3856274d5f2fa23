"""Each decoder's sensitivity, the cost of a DroneID burst, and the speed of reading a capture.

Run: python benchmarks/identity_decoding.py DATA [opendroneid-dissector.lua]
DATA holds rf/drone/dji-mavic-air-2.sigmf-data: the first 3.25 ms of DroneSecurity's mavic_air_2.
The dissector is from github.com/opendroneid/wireshark-dissector.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from gnuradio.drodetect.simulation import frame_waveforms as waveforms
from rf_scenes import FIRST_TEST_SEED

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import support_identity as support

TRIALS = 100
BEACON, ADVERT = support.SENDER.beacon(0), support.SENDER.advertisements(0)[1]


def droneid(data, rng):
    for name, burst in zip(("serial", "flight"), support.real_droneid_bursts(data), strict=True):
        for snr_db in (-3, -1, 1, 3):
            heard = [
                support.hackrf_hears_droneid(burst, 50e6, rng, snr_db, 2.007e6)
                for _ in range(TRIALS)
            ]
            began_s = time.process_time()
            seen = support.chain_sightings(np.concatenate(heard), 20e6, 2430e6)
            each_ms = 1e3 * (time.process_time() - began_s) / TRIALS
            count = sum(sighting.serial == "1WNBH3900201N1" for sighting in seen)
            print(f"DroneID, real {name} burst, {snr_db} dB: {count}, {each_ms:.1f} ms a burst")


def remote_id(rng):
    kinds = (
        ("6 Mb/s OFDM", BEACON, waveforms.wifi_ofdm(BEACON), 40e6, 16.6e6, (-1, 1, 3, 5)),
        ("1 Mb/s DSSS", BEACON, waveforms.wifi_dsss(BEACON), 40e6, 16.6e6, (-5, -3, -1, 1)),
        ("Bluetooth", ADVERT, waveforms.bluetooth(ADVERT, 38), 8e6, 1e6, (6, 8, 10, 12)),
    )
    for name, data, burst, rate_hz, width_hz, snrs_db in kinds:
        counts = dict.fromkeys(snrs_db, 0)
        for snr_db in snrs_db * TRIALS:
            ppm = rng.uniform(-40, 40)
            flaws = {"offset_hz": 2426 * ppm, "clock_ppm": ppm, "cutoff": 0.375, "snr_db": snr_db}
            air = support.through_air(burst, rate_hz, 20e6, rng, width_hz=width_hz, **flaws)
            counts[snr_db] += [frame.data for frame in support.demodulate(air, 20e6, 2426e6)] == [
                data
            ]
        print(f"{name}, by dB: {counts}", flush=True)


def child_cpu_s(*command):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(command, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def captures(rng, dissector=None):
    """Ten minutes of a busy channel: data, receipts, neighbours' beacons and one drone."""
    neighbour = b"\x80\0" + bytes(34) + b"\0\4home" + 12 * (b"\xdd\x10" + rng.bytes(16))
    others = [b"\x88\x41" + rng.bytes(600), b"\xd4\0" + rng.bytes(8)] * 45 + [neighbour] * 9
    with tempfile.NamedTemporaryFile(suffix=".pcap") as file:
        file.write(support.pcap_header())
        for number, frame in enumerate([*others, BEACON] * 3000):
            file.write(support.pcap_record(support.radiotap(frame), 1.7e9 + number / 500))
        file.flush()
        ours_s = child_cpu_s(
            sys.executable, "-m", "gnuradio.drodetect", "detect", "--json", file.name
        )
        print(f"300,000 packets: detect takes {ours_s:.1f} CPU-s")
        rivals = {"only selecting the frames": ["-Y", "wlan.tag.oui == 0xfa0bbc"]}
        if dissector:
            rivals["with the dissector"] = ["-X", f"lua_script:{dissector}", "-Y", "opendroneid"]
        for name, options in rivals.items():
            theirs_s = child_cpu_s("tshark", "-nr", file.name, *options, "-Tfields", "-ewlan.ta")
            print(f"tshark, {name}: {theirs_s:.1f} CPU-s")


if __name__ == "__main__":
    generator = np.random.default_rng(FIRST_TEST_SEED)
    print(f"Decoded, of {TRIALS}")
    droneid(Path(sys.argv[1]), generator)
    remote_id(generator)
    captures(generator, *sys.argv[2:])
