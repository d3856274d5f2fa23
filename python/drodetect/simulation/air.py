"""The drone-free air of a site."""

import numpy as np
from numpy.random import Generator

from ..errors import InputError
from . import bluetooth, cellular, look_alikes
from .emitter import Emitter, new_seed
from .links import make_link
from .wifi import wifi

LOOK_ALIKES = (
    *("wifi", "bluetooth", "ble", "ble-advertising", "802.15.4"),
    *("oven", "lte", "5g", "v2x", "carrier", "camera"),
)
TRAFFIC = {"none": 0.0, "light": 0.25, "busy": 1.0, "saturated": 3.0}
_LTE_CARRIERS = ((2390e6, 20), (2395e6, 10), (2489e6, 10), (2506e6, 20))
_5G_CARRIERS = ((2380e6, 40), (2390e6, 20), (2489e6, 10), (2516e6, 40))


def make_look_alike(
    kind: str, seed: int, *, snr_db: float = 20.0, center_hz: float | None = None, load: float = 0.3
) -> Emitter:
    """An emitter that is no drone, with its unstated parameters drawn from `seed`."""
    rng = np.random.default_rng([seed, *kind.encode()])
    emitter = _build(kind, rng, center_hz, load)
    emitter.kind, emitter.snr_db = kind, snr_db
    emitter.error_ppm = rng.uniform(-1, 1) * (0.05 if kind in ("lte", "5g", "v2x") else 20)
    emitter.rice_db, emitter.doppler_hz = rng.uniform(0, 10), rng.uniform(0.2, 4)
    return emitter


def _build(kind: str, rng: Generator, center_hz: float | None, load: float) -> Emitter:
    match kind:
        case "wifi":
            center_hz = center_hz or rng.choice([2412e6, 2437e6, 2462e6])
            width_mhz = {5755e6: 40, 5795e6: 40, 5775e6: 80}.get(center_hz, 20)
            return wifi(rng, center_hz, load, width_mhz)
        case "bluetooth":
            return bluetooth.classic(rng, min(1.0, 2 * load))
        case "ble":
            return bluetooth.ble_connection(rng)
        case "ble-advertising":
            return bluetooth.ble_advertiser(rng)
        case "802.15.4":
            return look_alikes.zigbee(rng, center_hz or 2405e6 + 5e6 * rng.integers(16))
        case "oven":
            return look_alikes.oven(rng, center_hz or rng.uniform(2445e6, 2470e6))
        case "lte":
            usual_hz, width_mhz = _LTE_CARRIERS[rng.integers(len(_LTE_CARRIERS))]
            return cellular.lte(rng, center_hz or usual_hz, width_mhz, rng.random() < 0.6)
        case "5g":
            usual_hz, width_mhz = _5G_CARRIERS[rng.integers(len(_5G_CARRIERS))]
            return cellular.new_radio(rng, center_hz or usual_hz, width_mhz)
        case "v2x":
            return cellular.v2x(rng, center_hz or 5860e6 + 10e6 * rng.integers(7))
        case "carrier":
            return look_alikes.carrier(rng, center_hz or rng.uniform(2400e6, 2483e6))
        case "camera":
            return make_link("analog-video", new_seed(rng), center_hz=center_hz)
    raise InputError(f"look-alike {kind!r}: expected one of {', '.join(LOOK_ALIKES)}")


def site_air(site: int, seed: int = 0, *, traffic: str = "busy") -> list[Emitter]:
    """Every look-alike but a camera, in each band.

    `site` fixes the installed equipment: channels and levels. `seed` draws the day: packets,
    loads, the Bluetooth devices that people carry, and when the oven runs.
    """
    if traffic not in TRAFFIC:
        raise InputError(f"traffic {traffic!r}: expected one of {', '.join(TRAFFIC)}")
    activity = TRAFFIC[traffic]
    if not activity:
        return []
    place, day = np.random.default_rng([site, 6]), np.random.default_rng([site, seed, 7])

    def add(
        rng: Generator, kind: str, snr_db: tuple[float, float], hz: float | None = None
    ) -> Emitter:
        load = activity * day.uniform(0.1, 0.4)
        emitter = make_look_alike(
            kind, new_seed(rng), snr_db=rng.uniform(*snr_db), center_hz=hz, load=load
        )
        emitter.seed = new_seed(day)
        return emitter

    channels_mhz = [2412, 2437, 2462, 2412 + 5 * place.integers(13)]
    channels_mhz += list(place.choice([5660, 5700, 5745, 5755, 5775, 5795, 5805, 5825], 3, False))
    air = [add(place, "wifi", (6, 28), mhz * 1e6) for mhz in channels_mhz]
    air += [add(place, "802.15.4", (5, 25)), add(place, "lte", (5, 25))]
    air += [add(place, "carrier", (5, 30), hz) for hz in (None, place.uniform(5725e6, 5875e6))]
    oven = add(place, "oven", (10, 30))
    oven_phase_s = day.uniform(0, 300)
    oven.path_gain_db = lambda time_s: np.where((time_s + oven_phase_s) % 300 < 60, 0.0, -200.0)
    carried = ["bluetooth", "ble", "ble-advertising"] * max(1, round(2 * activity))
    air += [oven, *(add(day, kind, (8, 30)) for kind in carried)]
    air += [add(place, "5g", (5, 25)), add(place, "v2x", (10, 30))]
    channels_mhz = [5180 + 20 * place.integers(4), 5500 + 20 * place.integers(7)]
    return air + [add(place, "wifi", (6, 28), mhz * 1e6) for mhz in channels_mhz]
