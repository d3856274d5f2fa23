"""Chunks as stream tags, and back."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
import pmt
from numpy.typing import NDArray

from ..chunk import Chunk
from ..errors import InputError

TIME = pmt.intern("rx_time")
FREQUENCY = pmt.intern("rx_freq")
GAP = pmt.intern("gap")
END = pmt.intern("end")
ORIGIN = pmt.intern("origin")
ARRAY = pmt.intern("array_m")


def audio_item(channels: int) -> np.dtype[Any]:
    """The item of an audio stream: one frame."""
    return np.dtype((np.float32, (channels,)))


def iq_item(sample_format: str) -> np.dtype[Any]:
    """The item of an IQ stream: one sample."""
    if sample_format not in ("ci8", "cf32"):
        raise InputError(f"sample_format must be cf32 or ci8, not {sample_format!r}")
    return np.dtype((np.int8, (2,))) if sample_format == "ci8" else np.dtype(np.complex64)


def tags_of(chunk: Chunk) -> Iterator[tuple[Any, Any]]:
    """The keys and values that belong on a chunk's first sample."""
    if chunk.time_s is not None:
        yield TIME, time_value(chunk.time_s)
    if chunk.center_hz is not None:
        yield FREQUENCY, pmt.from_double(chunk.center_hz)
    if chunk.gap:
        yield GAP, pmt.PMT_T
    if chunk.origin:
        yield ORIGIN, pmt.intern(chunk.origin)
    if chunk.array_m is not None:
        yield ARRAY, pmt.init_f64vector(2 * len(chunk.array_m), np.ravel(chunk.array_m).tolist())


def chunks_of(samples: NDArray[Any], tags: Sequence[Any], first_offset: int) -> Iterator[Chunk]:
    """Cut a block's input at its tags. The chunks are views of `samples`."""
    chunk, start = Chunk(samples), 0
    for offset, here in groupby(sorted(tags, key=_offset_of), _offset_of):
        position = offset - first_offset
        if position > start:
            yield replace(chunk, samples=samples[start:position])
            chunk, start = Chunk(samples[position:]), position
        for tag in here:
            if pmt.eq(tag.key, TIME):
                chunk = replace(chunk, time_s=sum(pmt.to_python(tag.value)))
            elif pmt.eq(tag.key, FREQUENCY):
                chunk = replace(chunk, center_hz=pmt.to_double(tag.value))
            elif pmt.eq(tag.key, GAP):
                chunk = replace(chunk, gap=True)
            elif pmt.eq(tag.key, ORIGIN):
                chunk = replace(chunk, origin=pmt.symbol_to_string(tag.value))
            elif pmt.eq(tag.key, ARRAY):
                rows = np.reshape(pmt.f64vector_elements(tag.value), (-1, 2)).tolist()
                chunk = replace(chunk, array_m=tuple(map(tuple, rows)))
    yield chunk


def time_value(time_s: float) -> Any:
    whole_s = max(0, int(time_s))
    return pmt.make_tuple(pmt.from_uint64(whole_s), pmt.from_double(time_s - whole_s))


def _offset_of(tag: Any) -> int:
    return int(tag.offset)
