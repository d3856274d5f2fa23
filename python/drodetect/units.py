"""Frequencies and sample rates, as people type them."""

import re

from .errors import InputError

LOWEST_TUNING_HZ, HIGHEST_TUNING_HZ = 1e6, 100e9
_HERTZ = re.compile(r"((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,2})?) *([kmg]?)(hz|s/s|sps)?")
_MULTIPLE = {"": 1.0, "k": 1e3, "m": 1e6, "g": 1e9}


def hertz(text: str, bare_unit_hz: float = 1.0) -> float:
    """Such as 20e6, 2450M, 2.45 GHz or 20 MS/s. A bare number counts in `bare_unit_hz`."""
    match = _HERTZ.fullmatch(text.strip().lower())
    if not match:
        raise ValueError(f"{text!r} is not a number of hertz, such as 20e6, 2450M or 2.45G")
    number, multiple, unit = match.groups()
    # Rounded, so that 2.4835G is exactly 2483.5M.
    return round(float(number) * (_MULTIPLE[multiple] if multiple or unit else bare_unit_hz), 3)


def check_tuning(center_hz: float | None, sample_rate_hz: float = 0.0) -> None:
    """Refuse one that must be in another unit. None and 0 mean that it is unknown."""
    lowest_hz = max(LOWEST_TUNING_HZ, sample_rate_hz / 2)
    if center_hz and not lowest_hz <= center_hz <= HIGHEST_TUNING_HZ:
        raise InputError(
            f"a tuning of {center_hz:.12g} Hz is outside {lowest_hz / 1e6:g} MHz to "
            f"{HIGHEST_TUNING_HZ / 1e9:g} GHz; 2450 MHz is written 2450e6, or --center 2450M"
        )
