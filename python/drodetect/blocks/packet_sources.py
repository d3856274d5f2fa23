"""The packet sensor's blocks. Each stream, of empty bytes, only makes the scheduler call them."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..devices.packet_reader import PacketReader
from ..errors import InputError
from ..identity.packet_scorer import SENSOR, PacketScorer
from ..recordings.packet_file import PacketFile
from .base import WORK_DONE
from .live_source import ReaderBlock
from .record_source import RecordSource


class packet_file_source(RecordSource):
    """Sightings and windows out of `scores`, from a pcap or pcapng file."""

    def __init__(self, path: str | Path | PacketFile) -> None:
        file = path if isinstance(path, PacketFile) else PacketFile(path)
        records = PacketScorer("replay").score(file.packets(), file.duration_s)
        super().__init__("packet_file_source", SENSOR, records)


class packet_source(ReaderBlock):
    """Sightings, windows and health out of `scores`, from live packets. It only listens.

    `device` is a Wi-Fi interface in monitor mode; or a path, with a slash, of a pipe or file to
    which a sniffer writes pcap or pcapng; or "-" for standard input.
    """

    reader: PacketReader

    def __init__(self, device: str) -> None:
        if not device or "\0" in device:
            raise InputError("packets: name an interface in monitor mode, or a sniffer's pipe")
        super().__init__(
            "packet_source", outputs=[np.dtype(np.uint8)], port="scores", sensor=SENSOR
        )
        self.reader = PacketReader(device, self.publish)

    def step(self, inputs: list[NDArray[Any]], outputs: list[NDArray[Any]]) -> int:
        self.reader.wait(0.2)
        if self.reader.is_running:
            return 1
        self.finish_once()
        return WORK_DONE
