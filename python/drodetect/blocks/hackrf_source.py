"""A receiver that scans, reports its health, and is reopened when it returns."""

from typing import Any

import pmt

from ..devices.radio import DEFAULT_DEVICE, Radio
from ..records import Sighting, Window
from .live_source import LiveSource
from .messages import from_message
from .tags import iq_item

_SCORES = pmt.intern("scores")
_BUFFER_BYTES = 1 << 22


class hackrf_source(LiveSource):
    """IQ from gr-osmosdr, with its times, tunings and gaps as tags.

    `plan` is a band plan's name, or ranges and single tunings in MHz. A `sample_rate` of 0 is the
    plan's usual one, and a `bandwidth_hz` of 0 is the filter that suits the rate. Given the RF
    chain's records at `scores`, the scan goes back to suspects, and to drones that it has heard.
    """

    def __init__(
        self,
        device: str = DEFAULT_DEVICE,
        sample_rate: float = 0,
        plan: str = "default",
        sample_format: str = "ci8",
        amp: bool = False,
        lna_gain_db: float = 16,
        vga_gain_db: float = 16,
        bandwidth_hz: float = 0,
    ) -> None:
        radio = Radio(
            device, sample_rate, plan, sample_format, amp, lna_gain_db, vga_gain_db, bandwidth_hz
        )
        item = iq_item(sample_format)
        super().__init__("hackrf_source", item, radio, _BUFFER_BYTES // item.itemsize)
        self.message_port_register_in(_SCORES)
        self.set_msg_handler(_SCORES, self._on_scores)

    def _on_scores(self, message: Any) -> None:
        self.guard(self._guide_scan, message)

    def _guide_scan(self, message: Any) -> None:
        record = from_message(message)
        if isinstance(record, Window) and record.sensor == "rf":
            self.reader.tell(("suspect", record.suspect_hz or ()))
        # DroneID changes channel with each burst, so there is nowhere to go back to.
        elif (
            isinstance(record, Sighting)
            and record.frequency_hz
            and record.protocol != "dji-droneid"
        ):
            self.reader.tell(("heard", record.frequency_hz))
