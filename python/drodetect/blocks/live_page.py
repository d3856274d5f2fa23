"""The live page, served from inside a flowgraph."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from gnuradio import gr

from ..alerts.outbox import Outbox
from ..records import Record
from ..sensors import SENSORS
from ..store.log_file import station_log
from ..store.run import Run
from ..web.columns import ColumnMaker
from ..web.feed import LiveFeed
from ..web.page_address import DEFAULT_HOST, DEFAULT_PORT, PageAddress
from ..web.routes import page_routes
from ..web.server import PageServer
from .base import MessageBlock
from .sinks import ChunkTap
from .tags import audio_item, iq_item

_LONGEST_WAIT_ITEMS = 1 << 19


class live_page(gr.hier_block2):
    """Shows the records at `in`, and the events in `log`, at `url`.

    It has an audio input for the spectrogram if `audio_rate` is given, and after that an IQ input
    for the waterfall if `iq_rate` is. The page outlives the flowgraph, to show that it has
    stopped, until `close` or the end of the process. It offers to quieten false alarms if it is
    given `audio_model`: what the audio chain's `follow` returned.
    """

    def __init__(
        self,
        run: Run | None = None,
        log: str | Path = "",
        *,
        audio_rate: float = 0.0,
        channels: int = 1,
        iq_rate: float = 0.0,
        sample_format: str = "cf32",
        host: str = DEFAULT_HOST,
        port: int = DEFAULT_PORT,
        token: str | None = None,
        names: Sequence[str] = (),
        map: str | Path = "",
        map_bounds_deg: Sequence[float] = (),
        outboxes: Sequence[Outbox] = (),
        audio_model: str | Path | None = None,
    ) -> None:
        address = PageAddress(host, port, token, names)
        self._feed = feed = LiveFeed(run or Run(), outboxes)
        streams = [
            ("audio", audio_rate, audio_item(channels)),
            ("rf", iq_rate, iq_item(sample_format)),
        ]
        streams = [stream for stream in streams if stream[1] > 0]
        routes = page_routes(feed, station_log(log), map, map_bounds_deg, audio_model=audio_model)
        self._server = PageServer(routes, address)
        self.url = self._server.url

        sizes = [item.itemsize for _, _, item in streams]
        inputs = gr.io_signature.makev(len(sizes), len(sizes), sizes or [0])
        super().__init__("live_page", inputs, gr.io_signature(0, 0, 0))
        self.message_port_register_hier_in("in")
        self.msg_connect(self, "in", _Records(feed, self._server), "in")
        for index, stream in enumerate(streams):
            self.connect((self, index), self.spectrogram(*stream))

    def spectrogram(self, sensor: str, rate_hz: float, item: np.dtype[Any]) -> ChunkTap:
        """A sink for that sensor's sound or IQ, which the page then shows."""
        maker = ColumnMaker(sensor, rate_hz, is_iq=SENSORS[sensor].samples == "iq")
        tap = ChunkTap(item, lambda chunk: self._feed.add_columns(maker.push(chunk)))
        # The scheduler then enters Python some 30 times a second, however small the buffers.
        tap.set_output_multiple(max(1, min(round(rate_hz / 32), _LONGEST_WAIT_ITEMS)))
        return tap

    def close(self) -> None:
        self._server.close()


class _Records(MessageBlock):
    def __init__(self, feed: LiveFeed, server: PageServer) -> None:
        super().__init__("live_page")
        self._feed, self._server = feed, server

    def begin(self) -> None:
        self._feed.ended = False
        self._server.start()

    def handle(self, record: Record) -> None:
        self._feed.push(record)

    def finish(self) -> None:
        self._feed.ended = True
