"""Opens IQ in whichever form it came: SigMF, WAV or raw."""

import re
from pathlib import Path

from ..errors import InputError
from ..files import require_content
from ..units import hertz
from .iq_samples import Capture, IqFile, agreed_rate, agreed_tuning, value_type
from .raw_iq import FORMAT_OF_SUFFIX, read_raw_layout
from .sigmf_file import SIGMF_SUFFIXES, described_wav, open_sigmf
from .wav_layout import WavLayout, read_wav_layout

_FORMAT_ADVICE = "--format ci8 (hackrf_transfer), cu8 (rtl_sdr), ci16 or cf32 (GNU Radio)"
_TUNING_IN_NAME = re.compile(r"_(\d+k?Hz)", re.IGNORECASE)


def open_iq(
    path: str | Path,
    rate_hz: float | None = None,
    sample_format: str | None = None,
    center_hz: float | None = None,
) -> IqFile:
    """Open an IQ file, or refuse it with the cause. The arguments give what it does not state."""
    path = Path(path)
    if described := described_wav(path):
        path, center_hz = described[0], described[1] or center_hz
    elif path.suffix.lower() in SIGMF_SUFFIXES:
        return open_sigmf(path, rate_hz, center_hz)
    size = require_content(path)
    if wav := read_wav_layout(path):
        return _open_wav(path, wav, rate_hz, center_hz)

    layout = read_raw_layout(path)
    name = layout.sample_format or sample_format or FORMAT_OF_SUFFIX.get(path.suffix.lower())
    if name is None:
        advice = f"{_FORMAT_ADVICE}, or end its name in .ci8 or the like"
        needs_rate = "; and give --rate" * (not rate_hz and not layout.rate_hz)
        raise InputError(f"{path}: does not state its samples; give {advice}{needs_rate}")
    values = value_type(FORMAT_OF_SUFFIX.get(f".{name}", name))
    if values is None:
        raise InputError(f"{path}: unknown sample format {name!r}; give {_FORMAT_ADVICE}")
    rate_hz = agreed_rate(path, layout.rate_hz, rate_hz)
    center_hz = agreed_tuning(path, layout.center_hz, center_hz, rate_hz)
    count = (size - layout.header_bytes) // (2 * values.itemsize)
    capture = Capture(layout.header_bytes, count, center_hz=center_hz)
    return IqFile(path, path, values, rate_hz, [capture], gain=2.0**layout.unused_bits)


def _open_wav(path: Path, wav: WavLayout, rate_hz: float | None, center_hz: float | None) -> IqFile:
    if not wav.holds_iq:
        raise InputError(f"{path}: holds sound, not IQ")
    # WAV bytes are unsigned, and its wider integers signed.
    values = value_type(f"c{'f' if wav.is_float else 'u' if wav.bits == 8 else 'i'}{wav.bits}")
    if values is None:
        raise InputError(f"{path}: IQ of {wav.bits} bits a value cannot be read")
    rate_hz = agreed_rate(path, wav.sample_rate_hz, rate_hz)
    named_hz = hertz(tuning[1]) if (tuning := _TUNING_IN_NAME.search(path.name)) else 0.0
    # The header's 32 bits cannot hold the 5.8 GHz band, so a name or the user may know better.
    stated_hz = named_hz if named_hz >= 2**32 else wav.center_hz or named_hz
    center_hz = agreed_tuning(path, None if center_hz else stated_hz, center_hz, rate_hz)
    capture = Capture(wav.data_offset, wav.data_bytes // (2 * values.itemsize), center_hz=center_hz)
    return IqFile(path, path, values, rate_hz, [capture])
