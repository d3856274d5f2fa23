"""Real and synthetic clips, held as spectra so that mixing them costs no transform."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import soxr
import torch

from ....audio.rotor_lines import FRAME, SAMPLE_RATE_HZ, Floats, spectra
from ....simulation.acoustics import Sound, log_uniform, reverberate, unit_rms
from ....simulation.confusers import CONFUSERS, CROWDS, confuser
from ....simulation.rotors import Airframe, Multirotor
from .teacher import Teacher

SYNTHETIC = "synthetic"
ALTERED = "/altered"
_SYNTHETIC_S = 4
_ALTERED_PER_S = 0.1
_SILENT = 1e-4  # Of the clip's RMS.


class LabelledSound(NamedTuple):
    """Mono sound, wholly with or wholly without a drone."""

    samples: Floats
    is_drone: bool
    source: str
    group: str


@dataclass(frozen=True)
class Clip:
    spectrum: torch.Tensor
    """Half-precision [frames, bins, real and imaginary], at a mean power of 1."""
    is_drone: bool
    source: str
    group: str
    teaching: Floats | None
    """The teacher's embeddings, evenly spaced in time."""


def clips_of(excerpts: Iterable[LabelledSound], teacher: Teacher | None) -> list[Clip]:
    """Leaves out those of which next to nothing is left once silent padding is cut off."""
    clips = []
    for excerpt in excerpts:
        if len(samples := _trimmed(excerpt.samples)):
            spectrum = torch.view_as_real(torch.from_numpy(spectra(samples)))
            spectrum[:, :4] = 0  # Below the front end's range, where it would only upset the level.
            spectrum /= (2 * spectrum.square().mean()).sqrt() + 1e-30
            teaching = teacher.embeddings(samples) if teacher else None
            clips.append(Clip(spectrum.half(), *excerpt[1:], teaching))
    return clips


def _trimmed(samples: Floats) -> Floats:
    audible = np.flatnonzero(np.abs(samples) > _SILENT * samples.std())
    if len(audible) < 2 * FRAME or samples.std() == 0:
        return samples[:0]
    return samples[audible[0] : audible[-1]]


def with_altered_copies(excerpt: LabelledSound, seed: int) -> Iterator[LabelledSound]:
    """The excerpt, and if it is drone-free, new sounds made of it.

    A slowed cricket is a machine and a layered cow is a herd, which the data set may lack.
    """
    yield excerpt
    if not excerpt.is_drone and len(samples := _trimmed(excerpt.samples)):
        rng = np.random.default_rng([seed, zlib.crc32(samples.tobytes())])
        for _ in range(rng.poisson(_ALTERED_PER_S * len(excerpt.samples) / SAMPLE_RATE_HZ)):
            yield excerpt._replace(samples=_altered(samples, rng), source=excerpt.source + ALTERED)


def _altered(samples: Floats, rng: np.random.Generator) -> Sound:
    """Slowed or sped up, looped and layered."""
    count, speed = _SYNTHETIC_S * SAMPLE_RATE_HZ, log_uniform(rng, 0.3, 1.6)
    sound = np.zeros(count, np.float32)
    for _ in range(rng.choice([1, 1, 2, 4])):
        looped = np.resize(np.roll(samples, rng.integers(len(samples))), round(count * speed) + 9)
        sound += soxr.resample(looped, speed, 1)[:count] * log_uniform(rng, 0.3, 1)
        # Layers at nearly one speed would sound like the rotors of one drone.
        speed *= log_uniform(rng, 1.15, 1.5) ** rng.choice([-1, 0, 1])
    return reverberate(rng, sound, SAMPLE_RATE_HZ) if rng.random() < 0.4 else unit_rms(sound)


def _hard_airframe(rng: np.random.Generator) -> Airframe:
    """One that is mostly motor whine and rush of air, or one that is flown hard."""
    airframe = Airframe.random(rng)
    if rng.random() < 0.5 and airframe.blade_pass_hz < 400:
        return replace(airframe, whine_db=rng.uniform(-6, 8), broadband_db=rng.uniform(3, 12))
    return replace(
        airframe, thrust_wander=rng.uniform(0.04, 0.16), attitude_wander=rng.uniform(0.01, 0.06)
    )


def synthetic_excerpts(count: int, seed: int, *, hard: bool = False) -> Iterator[LabelledSound]:
    """`count` multirotors and as many confusers, some of each with echoes."""
    rng = np.random.default_rng([seed, 1] if hard else seed)
    kinds = [kind for kind in CONFUSERS if (kind in CROWDS) == hard]

    def labelled(sound: Sound, is_drone: bool, group: str) -> LabelledSound:
        if rng.random() < 0.4:
            sound = reverberate(rng, sound, SAMPLE_RATE_HZ)
        return LabelledSound(sound, is_drone, SYNTHETIC, group)

    for index in range(count):
        airframe = _hard_airframe(rng) if hard else Airframe.random(rng)
        drone = Multirotor(airframe, SAMPLE_RATE_HZ, int(rng.integers(2**32)))
        kind = kinds[index % len(kinds)]
        yield labelled(drone.read(_SYNTHETIC_S * SAMPLE_RATE_HZ), True, "multirotor")
        yield labelled(confuser(kind, rng, _SYNTHETIC_S, SAMPLE_RATE_HZ), False, kind)
