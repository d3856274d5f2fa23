"""Drone links by name."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator

from ..errors import InputError
from . import analog_video, hoppers, ocusync
from .emitter import Emitter

_Builder = Callable[[Generator, str, float | None], Emitter]
_LINKS: dict[str, tuple[_Builder, tuple[str, ...]]] = {
    "ocusync-video": (
        ocusync.video,
        ("10mhz", "20mhz", "sparse", "idle", *ocusync.O4_CARRIERS, "fpv", "autel"),
    ),
    "ocusync-control": (ocusync.control, ("1.4mhz", "3mhz", "o3", "o4", "autel")),
    "droneid": (ocusync.droneid, ("9-symbol", "8-symbol")),
    "analog-video": (analog_video.video, tuple(analog_video.STANDARDS)),
    **{
        family: (partial(hoppers.hopper, family), tuple(variants))
        for family, variants in hoppers.PROTOCOLS.items()
    },
}
_DRAWN = {"ocusync-video": 4, "ocusync-control": 2, "expresslrs": 5, "flysky": 1, "spektrum": 2}
"""A seed chooses among so many variants. The rest go by name, so that a seed keeps its link."""
LINK_VARIANTS = {family: variants for family, (_, variants) in _LINKS.items()}
VIDEO_LINKS = ("ocusync-video", "analog-video")
CONTROL_LINKS = ("ocusync-control", *hoppers.PROTOCOLS)


def make_link(
    family: str,
    seed: int,
    *,
    snr_db: float = 20.0,
    center_hz: float | None = None,
    variant: str | None = None,
    fading: bool = True,
) -> Emitter:
    """A link whose unstated parameters are drawn from `seed`.

    Hoppers keep to their own channels; for OcuSync control `center_hz` picks the band. A link with
    only a few channels has one of them there.
    """
    if family not in _LINKS:
        raise InputError(f"link {family!r}: expected one of {', '.join(_LINKS)}")
    build, variants = _LINKS[family]
    if variant not in (None, *variants):
        raise InputError(f"{family} variant {variant!r}: expected one of {', '.join(variants)}")
    rng = np.random.default_rng([seed, *family.encode()])
    drawn_variant = str(rng.choice(variants[: _DRAWN.get(family)]))
    link = build(rng, variant or drawn_variant, center_hz)
    link.variant, link.snr_db = variant or drawn_variant, snr_db
    link.error_ppm = rng.uniform(-1, 1) * (10 if family.startswith(("ocusync", "droneid")) else 30)
    link.rice_db = rng.uniform(6, 15) if fading else math.inf
    link.doppler_hz = rng.uniform(2, 30)
    return link
