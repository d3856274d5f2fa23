"""The packet sensor's blocks. Each stream, of empty bytes, only makes the scheduler call them."""

from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..devices.packet_reader import PacketReader
from ..errors import InputError
from ..identity.link_layers import LinkLayers
from ..identity.packet_scorer import SENSOR, WINDOW_S, PacketScorer
from ..recordings.packet_file import PacketFile
from .base import WORK_DONE, GuardedBlock
from .live_source import ReaderBlock

_BYTE = np.dtype(np.uint8)
_PACKETS_A_CALL = 4096


class packet_file_source(GuardedBlock):
    """Sightings and windows out of `scores`, from a pcap or pcapng file."""

    def __init__(self, path: str | Path | PacketFile) -> None:
        self._file = path if isinstance(path, PacketFile) else PacketFile(path)
        self._packets = self._file.packets()
        self._layers, self._scorer = LinkLayers(), PacketScorer("replay")
        self._marked_s = -WINDOW_S
        super().__init__("packet_file_source", outputs=[_BYTE], port="scores", sensor=SENSOR)

    def step(self, inputs: list[NDArray[Any]], outputs: list[NDArray[Any]]) -> int:
        packets = list(islice(self._packets, _PACKETS_A_CALL))
        for packet in packets:
            if packet.time_s >= self._marked_s + WINDOW_S:
                self._marked_s = packet.time_s
                self.publish(self._scorer.pass_time(packet.time_s))
            for frame in self._layers.frames(packet):
                self.publish(self._scorer.push(frame))
        if packets:
            outputs[0][0] = 0
            return 1
        end_s = self._file.duration_s
        self.publish([*self._scorer.pass_time(end_s), *self._scorer.pause(end_s)])
        self.finish_once()
        return WORK_DONE


class packet_source(ReaderBlock):
    """Sightings, windows and health out of `scores`, from live packets. It only listens.

    `device` is a Wi-Fi interface in monitor mode; or a path, with a slash, of a pipe or file to
    which a sniffer writes pcap or pcapng; or "-" for standard input.
    """

    reader: PacketReader

    def __init__(self, device: str) -> None:
        if not device or "\0" in device:
            raise InputError("packets: name an interface in monitor mode, or a sniffer's pipe")
        super().__init__("packet_source", outputs=[_BYTE], port="scores", sensor=SENSOR)
        self.reader = PacketReader(device, self.publish)

    def step(self, inputs: list[NDArray[Any]], outputs: list[NDArray[Any]]) -> int:
        self.reader.wait(0.2)
        if self.reader.is_running:
            outputs[0][0] = 0
            return 1
        self.finish_once()
        return WORK_DONE
