"""Plays an IQ file into a flowgraph."""

from dataclasses import replace
from pathlib import Path

from ..chunk import IqStream, to_complex
from ..errors import InputError
from ..recordings.iq_file import open_iq
from ..recordings.recording import origin_of
from .base import FiniteSource
from .tags import iq_item

_BUFFER_BYTES = 1 << 22


class iq_file_source(FiniteSource):
    """Samples of an IQ file, or of any IqStream, with its times and tunings as tags.

    `sample_rate` is the rate of a raw file; another file that differs from it is refused.
    `sample_format` is that of the output, by default the cheapest that holds the file's samples.
    """

    def __init__(
        self, iq: str | Path | IqStream, sample_rate: float = 0, sample_format: str = ""
    ) -> None:
        self.stream = stream = (
            open_iq(iq, sample_rate or None) if isinstance(iq, str | Path) else iq
        )
        item = iq_item(sample_format or stream.sample_format)
        chunks = stream.chunks()
        if sample_format == "cf32" and stream.sample_format == "ci8":
            chunks = (replace(chunk, samples=to_complex(chunk.samples)) for chunk in chunks)
        elif sample_format == "ci8" and stream.sample_format != "ci8":
            raise InputError(f"{iq}: has more than 8 bits a value; set the flowgraph to cf32")
        buffer_items = _BUFFER_BYTES // item.itemsize
        super().__init__(
            "iq_file_source", item, chunks, origin_of(stream), buffer_items=buffer_items
        )
