"""Real and synthetic clips, held as spectra so that mixing them costs no transform."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch

from ....audio.rotor_lines import FRAME, SAMPLE_RATE_HZ, Floats, spectra
from ....simulation.acoustics import Sound, reverberate
from ....simulation.confusers import CONFUSERS, CROWDS, confuser
from ....simulation.rotors import Airframe, Multirotor

SYNTHETIC = "synthetic"
_SYNTHETIC_S = 4
_SILENT = 1e-4  # Of the clip's RMS.


@dataclass(frozen=True)
class Clip:
    spectrum: torch.Tensor
    """Half-precision [frames, bins, real and imaginary], at a mean power of 1."""
    is_drone: bool
    source: str
    group: str

    @classmethod
    def of(cls, samples: Floats, is_drone: bool, source: str, group: str) -> "Clip | None":
        """None if next to nothing is left once silent padding is cut off."""
        audible = np.flatnonzero(np.abs(samples) > _SILENT * samples.std())
        if len(audible) < 2 * FRAME or samples.std() == 0:
            return None
        spectrum = torch.view_as_real(torch.from_numpy(spectra(samples[audible[0] : audible[-1]])))
        spectrum[:, :4] = 0  # Below the front end's range, where it would only upset the level.
        spectrum /= (2 * spectrum.square().mean()).sqrt() + 1e-30
        return cls(spectrum.half(), is_drone, source, group)


def _hard_airframe(rng: np.random.Generator) -> Airframe:
    """One that is mostly motor whine and rush of air, or one that is flown hard."""
    airframe = Airframe.random(rng)
    if rng.random() < 0.5 and airframe.blade_pass_hz < 400:
        return replace(airframe, whine_db=rng.uniform(-6, 8), broadband_db=rng.uniform(3, 12))
    return replace(
        airframe, thrust_wander=rng.uniform(0.04, 0.16), attitude_wander=rng.uniform(0.01, 0.06)
    )


def synthetic_clips(count: int, seed: int, *, hard: bool = False) -> Iterator[Clip]:
    """`count` multirotors and as many confusers, some of each with echoes."""
    rng = np.random.default_rng([seed, 1] if hard else seed)
    kinds = [kind for kind in CONFUSERS if (kind in CROWDS) == hard]

    def clip(sound: Sound, is_drone: bool, group: str) -> Clip | None:
        if rng.random() < 0.4:
            sound = reverberate(rng, sound, SAMPLE_RATE_HZ)
        return Clip.of(sound, is_drone, SYNTHETIC, group)

    for index in range(count):
        airframe = _hard_airframe(rng) if hard else Airframe.random(rng)
        drone = Multirotor(airframe, SAMPLE_RATE_HZ, int(rng.integers(2**32)))
        kind = kinds[index % len(kinds)]
        pair = (
            clip(drone.read(_SYNTHETIC_S * SAMPLE_RATE_HZ), True, "multirotor"),
            clip(confuser(kind, rng, _SYNTHETIC_S, SAMPLE_RATE_HZ), False, kind),
        )
        yield from filter(None, pair)
