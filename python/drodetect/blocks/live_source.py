"""What the live sources share."""

from typing import Any

import numpy as np

from ..chunk import Chunk
from ..devices.reader import Device, DeviceReader, Reader, Readings
from .base import ChunkSource, GuardedBlock

# Short enough to stop promptly; long enough to span a retune, since giving up costs 250 ms.
_WAIT_S = 0.2


class ReaderBlock(GuardedBlock):
    """Runs its `reader` while the flowgraph runs."""

    reader: Reader

    @property
    def readings(self) -> Readings:
        return self.reader.readings

    def end(self) -> None:
        """Close the device and end the stream, so that the flowgraph drains as after a file."""
        self.reader.stop(wait=False)

    def begin(self) -> None:
        self.reader.start()

    def finish(self) -> None:
        self.reader.stop()


class LiveSource(ReaderBlock, ChunkSource):
    """Never blocks, and ends only when told to. It reports its device's state at `health`."""

    reader: DeviceReader

    def __init__(self, name: str, item: np.dtype[Any], device: Device, buffer_items: int) -> None:
        super().__init__(name, item, buffer_items=buffer_items, port="health")
        self.reader = DeviceReader(device, lambda health: self.publish([health]))

    def next_chunk(self) -> Chunk | None:
        chunk = self.reader.read(_WAIT_S if self.reader.is_running else 0)
        if chunk is None and not self.reader.is_running:
            raise StopIteration
        return chunk
