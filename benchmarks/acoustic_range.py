"""How far an acoustic model hears, in simulated fly-bys.

Run: python benchmarks/acoustic_range.py [MODEL]

A drone flies past for 20 s at 5 m/s. Its range is the nearest distance of the farthest pass that
still raises an alarm, found by bisection. The levels are assumptions, not measurements.
"""

import sys
from dataclasses import replace

import numpy as np
from gnuradio.drodetect.assets import DEFAULT_AUDIO_MODEL
from gnuradio.drodetect.chunk import Chunk
from gnuradio.drodetect.decision.audio_scorer import AudioScorer
from gnuradio.drodetect.decision.events import find_events
from gnuradio.drodetect.decision.model import Model, load_model
from gnuradio.drodetect.simulation.acoustics import amplitude, unit_rms
from gnuradio.drodetect.simulation.ambience import HOP, Ambience
from gnuradio.drodetect.simulation.flight import Flight
from gnuradio.drodetect.simulation.propagation import FlyingSound
from gnuradio.drodetect.simulation.rotors import Airframe, Multirotor

RATE_HZ, PASS_S, SPEED_M_S, SEEDS = 16_000, 20, 5, 9
MICROPHONE_M = np.array([[0, 0, 1.5]])
# Unweighted sound pressure levels: the drones' at 1 m.
DRONES = {"small": (Airframe(blade_pass_hz=330), 70), "large": (Airframe(blade_pass_hz=110), 88)}
PLACES_DB = {"quiet": 38, "noisy": 58}


def is_heard(model: Model, drone: str, place: str, distance_m: float, seed: int) -> bool:
    (airframe, source_db), rng = DRONES[drone], np.random.default_rng(seed)
    airframe = replace(airframe, blade_pass_hz=airframe.blade_pass_hz * rng.uniform(0.85, 1.15))
    half_m, aside_m, height_m = SPEED_M_S * PASS_S / 2, 0.8 * distance_m, 0.6 * distance_m + 1.5
    flight = Flight(0, PASS_S, (-half_m, aside_m, height_m), (half_m, aside_m, height_m))
    flying = FlyingSound(flight, Multirotor(airframe, RATE_HZ, seed).read, MICROPHONE_M, RATE_HZ)
    ambience, firsts = (
        Ambience(seed, rng, MICROPHONE_M, RATE_HZ, 0),
        range(0, PASS_S * RATE_HZ, HOP),
    )
    sound = amplitude(PLACES_DB[place]) * unit_rms(np.vstack([ambience.next_hop() for _ in firsts]))
    sound += amplitude(source_db) * np.vstack([flying.heard(first, HOP) for first in firsts])
    return bool(find_events(AudioScorer(model, RATE_HZ).score([Chunk(sound * amplitude(-94))])))


def range_m(model: Model, drone: str, place: str, seed: int) -> float:
    near_m, far_m = 2.0, 2000.0
    for _ in range(6):
        middle_m = (near_m * far_m) ** 0.5
        heard = is_heard(model, drone, place, middle_m, seed)
        near_m, far_m = (middle_m, far_m) if heard else (near_m, middle_m)
    return near_m


def main() -> None:
    model = load_model(sys.argv[1] if len(sys.argv) > 1 else DEFAULT_AUDIO_MODEL)
    for drone in DRONES:
        for place in PLACES_DB:
            ranges_m = [range_m(model, drone, place, seed) for seed in range(SEEDS)]
            least, median, most = np.quantile(ranges_m, [0, 0.5, 1])
            print(f"{drone} drone, {place} place: {median:.0f} m ({least:.0f} to {most:.0f})")


if __name__ == "__main__":
    main()
