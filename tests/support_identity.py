"""Frames, radio channels and captures for the tests and benchmarks of the decoders."""

import struct

import numpy as np
from gnuradio import drodetect, gr
from gnuradio.drodetect.blocks.base import FiniteSource
from gnuradio.drodetect.blocks.tags import iq_item
from gnuradio.drodetect.chunk import Chunk
from gnuradio.drodetect.drodetect_python import FrameReceiver
from gnuradio.drodetect.identity.claims import Frame
from gnuradio.drodetect.identity.frames import MARKERS
from gnuradio.drodetect.identity.link_layers import LinkLayers
from gnuradio.drodetect.identity.senders import Senders
from gnuradio.drodetect.recordings.packet_file import PacketFile
from gnuradio.drodetect.simulation.broadcasts import Broadcaster
from gnuradio.drodetect.simulation.flight import Flight
from scipy import fft

SENDER = Broadcaster(Flight(0, 60, (-200, 30, 40), (220, 30, 40)))


class Demodulator:
    """The C++ demodulators on chunks. With no markers they keep every frame."""

    def __init__(self, rate_hz, sample_format="cf32", markers=MARKERS):
        self.native = FrameReceiver(rate_hz, sample_format, 0.0, [list(m) for m in markers])

    def push(self, samples, center_hz=None, time_s=None):
        if center_hz is not None:
            self.native.tune(center_hz)
        if time_s is not None:
            self.native.anchor(time_s)
        self.native.push(np.ascontiguousarray(samples))
        return self._take()

    def finish(self):
        self.native.interrupt()
        return self._take()

    def _take(self):
        return [Frame.from_demodulator(*row) for row in self.native.take()]


def demodulate(samples, rate_hz, center_hz=None, markers=MARKERS):
    demodulator = Demodulator(rate_hz, "ci8" if samples.dtype == np.int8 else "cf32", markers)
    return demodulator.push(samples, center_hz) + demodulator.finish()


def through_air(
    burst, burst_hz, rate_hz, rng, *, snr_db, width_hz, offset_hz=0, clock_ppm=0, echo=0, cutoff=0.5
):
    """A burst as an 8-bit receiver with a DC spike and an image hears it, 0.3 to 0.4 ms in.

    `echo` is the amplitude of a path 200 ns late. `cutoff` is the filter's, over the rate.
    """
    burst_hz *= 1 + clock_ppm * 1e-6
    # Lengths whose ratio is the rates', to well within the clock's error.
    lengths = len(burst) + round(0.8e-3 * burst_hz) + np.arange(4000)
    counts = lengths * rate_hz / burst_hz
    best = np.argmin(np.abs(counts - np.rint(counts)))
    length, count = lengths[best], round(counts[best])
    sent_hz = fft.fftfreq(length, 1 / burst_hz)
    spectrum = fft.fft(burst / np.sqrt(np.mean(np.abs(burst) ** 2)), length, norm="forward")
    paths = 1 + echo * np.exp(2j * np.pi * (rng.random() - 200e-9 * sent_hz))
    delay = np.exp(2j * np.pi * (rng.random() - rng.uniform(0.3e-3, 0.4e-3) * sent_hz))
    bins = np.rint((sent_hz + offset_hz) * length / burst_hz).astype(int)
    seen = np.abs(bins) < count / 2
    heard = np.zeros(count, complex)
    heard[bins[seen]] = (spectrum * paths * delay / np.hypot(1, echo))[seen]
    heard *= 10 ** (snr_db / 20) * np.sqrt(2 * width_hz / rate_hz)
    heard += (rng.normal(size=count) + 1j * rng.normal(size=count)) / np.sqrt(count)
    heard /= np.sqrt(1 + (fft.fftfreq(count) / cutoff) ** 16)
    samples = fft.ifft(heard, norm="forward")
    samples += 0.03 * samples.conj()
    samples = samples * min(3, 120 / np.abs(samples).max()) + 3 - 2j
    return np.rint(samples).view(float).reshape(-1, 2).astype(np.int8)


def chain_sightings(samples, rate_hz, center_hz=0.0):
    """What the whole RF chain gives for an array."""
    sample_format, records = "ci8" if samples.dtype == np.int8 else "cf32", []
    top, chain = gr.top_block(), drodetect.rf_chain(rate_hz, sample_format, center_hz)
    chunks = [Chunk(samples, origin="simulated")]
    top.connect(FiniteSource("air", iq_item(sample_format), chunks, buffer_items=1 << 20), chain)
    top.msg_connect(chain, "scores", drodetect.record_sink(records.append), "in")
    drodetect.run(top)
    chain.release()
    return [record for record in records if isinstance(record, drodetect.Sighting)]


def real_droneid_bursts(data):
    """The Mavic Air 2's two, at 50 MS/s. They lie 2.007 MHz above the centre."""
    samples = np.fromfile(data / "rf/drone/dji-mavic-air-2.sigmf-data", np.complex64)
    return [samples[round(s * 50e6) : round((s + 0.645e-3) * 50e6)] for s in (1.858e-3, 2.571e-3)]


def hackrf_hears_droneid(burst, burst_hz, rng, snr_db, sent_at_hz=0.0):
    """At 20 MS/s, within 3 MHz of the tuning, with a crystal's error."""
    flaws = {"offset_hz": rng.uniform(-3e6, 3e6) - sent_at_hz, "clock_ppm": rng.uniform(-20, 20)}
    return through_air(
        burst, burst_hz, 20e6, rng, snr_db=snr_db, width_hz=9e6, cutoff=0.375, **flaws
    )


def as_complex(samples):
    return (samples / np.float32(128)).view(np.complex64).ravel()


def pcap_header(link_type=127):
    return struct.pack("<IHH8xII", 0xA1B2C3D4, 2, 4, 65535, link_type)


def pcap_record(data, time_s=1.7e9):
    return struct.pack("<4I", int(time_s), round(time_s % 1 * 1e6), len(data), len(data)) + data


def radiotap(frame):
    return struct.pack("<BBHI", 0, 0, 8, 0) + frame


def sightings_in(path):
    layers, senders = LinkLayers(), Senders("packets")
    frames = (frame for packet in PacketFile(path).packets() for frame in layers.frames(packet))
    return [sighting for frame in frames for sighting in senders.read(frame)]
