"""The child process that reads a receiver through gr-osmosdr, and retunes it."""

import ctypes
import math
import os
import threading
from collections import deque
from contextlib import suppress
from typing import Any

import numpy as np
from gnuradio import blocks, gr

from ..errors import DrodetectError
from ..live_clock import system_s
from ..rf.scanning import ScanSchedule
from .dwells import DwellCutter
from .radio import DRIVER_BUFFERS, TRANSFER_SAMPLES, Radio
from .wire import Parent, serve

_FRAME_BYTES = 1 << 20
"""Few large frames: each costs both processes a call of Python."""
_NOISE_LEVEL, _FLOOR_S = 4 / 128, 1.0
"""About a HackRF's noise at a good gain, and how long the quietest moment is remembered."""


class _Forwarder(gr.sync_block):
    """Sends the parent the samples that `dwells` keeps."""

    def __init__(self, parent: Parent, dwells: DwellCutter, sample_format: str) -> None:
        item = np.dtype((np.int8, 2) if sample_format == "ci8" else np.complex64)
        super().__init__("forwarder", [item], None)
        self._parent, self._dwells = parent, dwells
        self._longest = _FRAME_BYTES // item.itemsize
        self.set_output_multiple(self._longest)  # This sizes the buffer.
        self.set_max_noutput_items(self._longest)

    def start(self) -> bool:
        ctypes.pythonapi.PyGILState_Ensure()  # As in GuardedBlock.
        self._await_frame()
        return True

    def work(self, input_items: Any, _output_items: Any) -> int:
        samples, arrived_s = input_items[0][: self._length], system_s()
        try:
            discarded, center_hz = self._dwells.push(len(samples), arrived_s)
        except Exception as error:
            self._parent.fail(error)
        payload = samples[discarded:].reshape(-1).view(np.uint8).data
        self._parent.send_samples(payload, self._dwells.count, arrived_s, center_hz=center_hz)
        self._await_frame()
        return len(samples)

    def _await_frame(self) -> None:
        """The scheduler makes its next call once so many whole transfers are in."""
        transfers = math.ceil(min(self._dwells.wanted, self._longest) / TRANSFER_SAMPLES)
        self._length = transfers * TRANSFER_SAMPLES
        self.set_output_multiple(self._length)


class _NoiseLifter(gr.sync_block):
    """Scales a receiver of more than eight bits, so that its noise outlasts the cut to eight."""

    def __init__(self, sample_rate_hz: float) -> None:
        super().__init__("noise_lifter", [np.complex64], [np.complex64])
        self.set_output_multiple(TRANSFER_SAMPLES)
        self._floors: deque[float] = deque(
            maxlen=round(_FLOOR_S * sample_rate_hz / TRANSFER_SAMPLES)
        )
        self._gain = 1.0

    def work(self, input_items: Any, output_items: Any) -> int:
        samples = input_items[0][:TRANSFER_SAMPLES]
        # The quietest stretch is the noise, unless a driver filled it with zeros.
        levels = samples.reshape(32, -1)[:, :256].std(axis=1)
        if (floor := float(levels.min(initial=math.inf, where=levels > 0))) < math.inf:
            self._floors.append(floor)
            wanted = max(1.0, _NOISE_LEVEL / min(self._floors))
            if not 0.5 < wanted / self._gain < 2:
                self._gain = wanted
        np.multiply(samples, np.float32(self._gain), output_items[0][:TRANSFER_SAMPLES])
        return TRANSFER_SAMPLES


def _free_freesrp_queues() -> None:
    """Debian links gr-osmosdr with a driver that takes 72 MB as it loads, and that we refuse.

    Nothing frees them a second time, since this process ends without running destructors.
    """
    with suppress(OSError, AttributeError):  # Other builds are without it.
        library = ctypes.CDLL("libfreesrp.so.0", os.RTLD_NOLOAD)
        destroy = library["_ZN10moodycamel17ReaderWriterQueueIN7FreeSRP6sampleELm512EED1Ev"]
        for direction in ("rx", "tx"):
            destroy(library[f"_ZN7FreeSRP7FreeSRP4impl7_{direction}_bufE"])
        library.malloc_trim(0)


def _open(radio: Radio) -> Any:
    import osmosdr  # Only once the device string has been checked.

    _free_freesrp_queues()
    is_hackrf = radio.driver == "hackrf"
    try:
        source = osmosdr.source(radio.device + f",buffers={DRIVER_BUFFERS}" * is_hackrf)
    except RuntimeError as error:
        if "not enough devices" in str(error) or "No device found" in str(error):
            raise DrodetectError(f"absent: no HackRF is plugged in as {radio.device}") from error
        raise DrodetectError(f"cannot open {radio.device}: {error}") from error
    plan = radio.band_plan
    source.set_sample_rate(plan.sample_rate_hz)
    if is_hackrf:
        source.set_gain(14 * radio.amp, "RF")
        source.set_gain(radio.lna_gain_db, "IF")
        source.set_gain(radio.vga_gain_db, "BB")
        return source
    source.set_gain(radio.lna_gain_db)
    if not math.isclose(source.get_sample_rate(), plan.sample_rate_hz, rel_tol=1e-4):
        raise DrodetectError(
            f"wrong rate: {radio.device} offers {source.get_sample_rate() / 1e6:g} MS/s, "
            f"not {plan.sample_rate_hz / 1e6:g}"
        )
    reach = source.get_freq_range()
    for step in plan.steps if radio.driver != "file" else ():
        if not reach.start() <= step.center_hz <= reach.stop():
            raise DrodetectError(f"{radio.device} cannot tune to {step.center_hz / 1e6:g} MHz")
    return source


def _read(parent: Parent, request: dict[str, Any]) -> None:
    radio = Radio(**request)
    plan, source = radio.band_plan, _open(radio)

    def retune(center_hz: float) -> float:
        source.set_center_freq(center_hz)
        return system_s()

    schedule = ScanSchedule(plan)
    dwells = DwellCutter(schedule, retune, latency_s=radio.latency_s, queue_s=radio.queue_s)
    retune(dwells.step.center_hz)
    forwarder = _Forwarder(parent, dwells, radio.sample_format)
    graph = gr.top_block()
    stages = [source, forwarder]
    if radio.sample_format == "ci8":
        stages.insert(1, blocks.complex_to_interleaved_char(True, 128))
        if radio.driver != "hackrf":
            stages.insert(1, _NoiseLifter(radio.sample_rate_hz))
    graph.connect(*stages)
    parent.send_json({})
    # The HackRF driver reads past its buffer when asked for more than a transfer at once.
    graph.start(TRANSFER_SAMPLES)
    # Starting sets the rate, and that resets the filter.
    source.set_bandwidth(radio.bandwidth_hz or plan.bandwidth_hz)
    dismissed = threading.Event()

    def obey() -> None:
        for hint, where in parent.messages():
            (schedule.heard if hint == "heard" else schedule.suspect)(where)
        dismissed.set()
        graph.stop()

    threading.Thread(target=obey, daemon=True).start()
    graph.wait()
    if not dismissed.is_set():  # An unplugged receiver ends like a file, with no error.
        parent.fail(f"unplugged: {radio.device} has stopped")


if __name__ == "__main__":
    serve(_read)
