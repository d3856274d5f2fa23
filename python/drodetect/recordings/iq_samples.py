"""IQ samples as they lie in a file."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..chunk import Chunk, to_floats
from ..errors import InputError
from ..units import LOWEST_TUNING_HZ, check_tuning

LOWEST_RATE_HZ = 1e3
HIGHEST_RATE_HZ = 100e6
_CHUNK_BYTES = 1 << 20


def value_type(datatype: str) -> np.dtype[Any] | None:
    """The type of the I and Q values of a complex SigMF datatype, such as "ci16_le"."""
    match = re.fullmatch(r"c(?:([iu])(8|16|32)|(f)(32|64))(?:_(le|be))?", datatype)
    if not match:
        return None
    kind, bits = match[1] or match[3], int(match[2] or match[4])
    return np.dtype(f"{'>' if match[5] == 'be' else '<'}{kind}{bits // 8}")


def decode_iq(values: NDArray[Any]) -> NDArray[Any]:
    """Interleaved values as ci8 if they are bytes, or else as cf32."""
    if values.itemsize > 1:
        return to_floats(values).view(np.complex64)
    return (values ^ 0x80 if values.dtype.kind == "u" else values).view(np.int8).reshape(-1, 2)


@dataclass(frozen=True)
class Capture:
    """An unbroken run of samples at one tuning."""

    byte_offset: int
    sample_count: int
    time_s: float = 0.0
    center_hz: float | None = None
    gap: bool = False


@dataclass(frozen=True)
class IqFile:
    """An IqStream over a file, in constant memory."""

    path: Path
    """As the user knows it; the samples are in `data_path`."""
    data_path: Path
    values: np.dtype[Any]
    sample_rate_hz: float
    captures: Sequence[Capture]
    start_utc: datetime | None = None
    gain: float = 1.0
    """Brings integers that do not fill their type up to full scale."""

    def __post_init__(self) -> None:
        if not any(capture.sample_count for capture in self.captures):
            raise InputError(f"{self.path}: holds no samples")

    @property
    def sample_format(self) -> str:
        return "ci8" if self.values.itemsize == 1 else "cf32"

    @property
    def duration_s(self) -> float:
        last = self.captures[-1]
        return last.time_s + last.sample_count / self.sample_rate_hz

    def chunks(self) -> Iterator[Chunk]:
        step = _CHUNK_BYTES // (2 * self.values.itemsize)
        with self.data_path.open("rb", buffering=0) as file:
            for capture in self.captures:
                file.seek(capture.byte_offset)
                for done in range(0, capture.sample_count, step):
                    values = np.empty(2 * min(step, capture.sample_count - done), self.values)
                    if file.readinto(values.view(np.uint8).data) != values.nbytes:
                        raise InputError(f"{self.path}: the file shrank while it was being read")
                    known = () if done else (capture.time_s, capture.gap, capture.center_hz)
                    samples = decode_iq(values)
                    yield Chunk(samples if self.gain == 1 else samples * self.gain, *known)


def agreed_rate(path: Path, stated_hz: float | None, given_hz: float | None) -> float:
    """The file's own rate or the user's, which must not disagree."""
    if stated_hz is None:
        if given_hz is None:
            raise InputError(f"{path}: does not state its sample rate; give it with --rate")
        stated_hz = given_hz
    if not LOWEST_RATE_HZ <= stated_hz <= HIGHEST_RATE_HZ:
        raise InputError(
            f"{path}: a sample rate of {stated_hz:g} Hz is outside the limits for IQ, "
            f"{LOWEST_RATE_HZ / 1e3:g} kS/s to {HIGHEST_RATE_HZ / 1e6:g} MS/s"
        )
    if given_hz is not None and not math.isclose(stated_hz, given_hz, rel_tol=1e-6):
        raise InputError(f"{path}: states a sample rate of {stated_hz:g}, not {given_hz:g} Hz")
    return stated_hz


def agreed_tuning(
    path: Path, stated_hz: float | None, given_hz: float | None, rate_hz: float
) -> float | None:
    """The file's own tuning, or else the user's, which also replaces one in the wrong unit."""
    if given_hz and stated_hz and stated_hz < LOWEST_TUNING_HZ:
        stated_hz = None
    try:
        check_tuning(given_hz, rate_hz)
        check_tuning(stated_hz)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return stated_hz or given_hz or None
