"""One simulated drone, heard by three stations whose arrays face different ways."""

import math
from dataclasses import replace

import numpy as np
from gnuradio.drodetect.alerts.mqtt import MqttPublisher
from gnuradio.drodetect.audio.arrays import RESPEAKER
from gnuradio.drodetect.place import Place, Plane
from gnuradio.drodetect.recordings.recording import Recording
from gnuradio.drodetect.simulation.flight import Flight
from gnuradio.drodetect.simulation.scene import Scene
from gnuradio.drodetect.station.replay import DetectorOptions, replay
from gnuradio.drodetect.store.run import Run
from support_outputs import announcing

ORIGIN = (47.0, 8.0)
START_UTC = 1.8e9
# Metres east and north, and the heading of the array.
STATIONS = {"gate": (-40, -25, 90), "yard": (45, -20, 200), "roof": (0, 40, 330)}


def fly_by(seed, source_db=86.0):
    """A pass over the site at 6 m/s, 15 m up."""
    rng = np.random.default_rng(seed)
    course = np.exp(2j * np.pi * rng.random())
    ends = [course * complex(along_m, rng.uniform(-15, 15)) for along_m in (-48, 48)]
    flight = Flight(3, 19, *((end.real, end.imag, 15) for end in ends))
    return Scene(seed, 22, flight=flight, source_db=source_db, link=None)


def hear(scene, name, url, stack, start_utc=START_UTC):
    """Run one station's detector over the scene. It stays online until `stack` is closed."""
    east_m, north_m, heading_deg = STATIONS[name]
    turned = (np.array(RESPEAKER.positions_m) @ (1, 1j)) * np.exp(
        1j * math.radians(90 - heading_deg)
    )
    local = replace(scene, station_m=(east_m, north_m), array_m=np.c_[turned.real, turned.imag])
    place = Place(*Plane(*ORIGIN).degrees(east_m, north_m), heading_deg)
    run = Run(station=name, start_utc=start_utc, simulated=True, place=place)
    announcer = stack.enter_context(announcing(run, MqttPublisher(url, run=run)))
    recording = Recording(name, local.audio, None, local.notes)
    replay(recording, DetectorOptions(array_m=RESPEAKER), announcer.push)


def offset_m(scene, fix):
    """East and north, from a fix to where the drone was."""
    truth_m = scene.path.position_m(fix["time_utc"] - START_UTC)[:2]
    return truth_m - Plane(*ORIGIN).metres(fix["latitude_deg"], fix["longitude_deg"])


def miss_m(scene, fix):
    return math.hypot(*offset_m(scene, fix))
