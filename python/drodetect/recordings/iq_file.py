"""Opens IQ in whichever form it came: SigMF, WAV or raw."""

import re
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..files import require_content
from .iq_samples import Capture, IqFile, agreed_rate, value_type
from .sigmf_file import SIGMF_SUFFIXES, open_sigmf
from .wav_layout import WavLayout, read_wav_layout

RAW_FORMATS = ("ci8", "cu8", "ci16", "cf32")
_FORMAT_OF_SUFFIX = {
    **dict.fromkeys((".ci8", ".cs8", ".sc8"), "ci8"),
    ".cu8": "cu8",
    **dict.fromkeys((".ci16", ".cs16", ".sc16"), "ci16"),
    **dict.fromkeys((".cf32", ".fc32", ".cfile"), "cf32"),
}
RAW_SUFFIXES = {*_FORMAT_OF_SUFFIX, ".iq", ".raw"}
_GQRX_NAME = re.compile(r"gqrx_\d{8}_\d{6}_(?P<center>\d+)_(?P<rate>\d+)_fc\.raw", re.IGNORECASE)
_TUNING_IN_NAME = re.compile(r"_(\d+)(k?)Hz", re.IGNORECASE)
_INSPECTED_BYTES = 1 << 18


def open_iq(
    path: str | Path,
    rate_hz: float | None = None,
    sample_format: str | None = None,
    center_hz: float | None = None,
) -> IqFile:
    """Open an IQ file, or refuse it with the cause. The arguments give what it does not state."""
    path = Path(path)
    if path.suffix.lower() in SIGMF_SUFFIXES:
        return open_sigmf(path, rate_hz, center_hz)
    size = require_content(path)
    if wav := read_wav_layout(path):
        return _open_wav(path, wav, rate_hz, center_hz)

    stated_hz = None
    sample_format = sample_format or _FORMAT_OF_SUFFIX.get(path.suffix.lower())
    if gqrx := _GQRX_NAME.fullmatch(path.name):
        stated_hz, center_hz, sample_format = float(gqrx["rate"]), float(gqrx["center"]), "cf32"
    rate_hz = agreed_rate(path, stated_hz, rate_hz)
    assumption = ""
    if sample_format is None:
        sample_format = _evident_format(path)
        assumption = f"read as {sample_format}, judging by its values; --format sets another"
    values = value_type(sample_format)
    if values is None:
        raise InputError(f"{path}: unknown sample format {sample_format!r}")
    capture = Capture(0, size // (2 * values.itemsize), center_hz=center_hz)
    return IqFile(path, path, values, rate_hz, [capture], assumption=assumption)


def _open_wav(path: Path, wav: WavLayout, rate_hz: float | None, center_hz: float | None) -> IqFile:
    if not wav.holds_iq:
        raise InputError(f"{path}: holds sound, not IQ")
    # WAV bytes are unsigned, and its wider integers signed.
    values = value_type(f"c{'f' if wav.is_float else 'u' if wav.bits == 8 else 'i'}{wav.bits}")
    if values is None:
        raise InputError(f"{path}: IQ of {wav.bits} bits a value cannot be read")
    if center_hz is None and (tuning := _TUNING_IN_NAME.search(path.name)):
        center_hz = float(tuning[1]) * (1e3 if tuning[2] else 1)
    capture = Capture(wav.data_offset, wav.data_bytes // (2 * values.itemsize), center_hz=center_hz)
    return IqFile(path, path, values, agreed_rate(path, wav.sample_rate_hz, rate_hz), [capture])


def _evident_format(path: Path) -> str:
    """The one format in which the first samples look like a receiver's."""
    head = np.fromfile(path, np.uint8, _INSPECTED_BYTES)
    head = head[: len(head) // 8 * 8]
    if head.any():
        # Integers read as floats are absurdly large or small.
        exponents = (head.view("<u4")[head.view("<u4") << 1 != 0] >> 23) & 0xFF
        if np.mean((exponents > 127 - 50) & (exponents < 127 + 20)) > 0.99:
            return "cf32"
        for name, values in (("ci8", head.view(np.int8)), ("cu8", (head ^ 0x80).view(np.int8))):
            pairs = values.reshape(-1, 2).astype(np.float32)
            spread = pairs.std(axis=0)
            # The two bytes of a 16-bit value differ in spread, and random bytes have 74.
            if abs(pairs.mean()) < 16 and spread.max() < min(1.5 * spread.min(), 66):
                return name
    raise InputError(
        f"{path}: its sample format is not evident; give --format {' or '.join(RAW_FORMATS)}"
    )
