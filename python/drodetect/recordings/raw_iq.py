"""What other programs' IQ files say of themselves: in a name, a header, or a file beside them."""

import re
import struct
import zlib
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from ..errors import InputError
from ..files import require_content

FORMAT_OF_SUFFIX = {
    **dict.fromkeys((".ci8", ".cs8", ".sc8", ".c8"), "ci8"),
    ".cu8": "cu8",
    **dict.fromkeys((".ci16", ".cs16", ".sc16", ".c16"), "ci16"),
    **dict.fromkeys((".cf32", ".fc32", ".cfile"), "cf32"),
}
RAW_SUFFIXES = {*FORMAT_OF_SUFFIX, ".iq", ".raw", ".dat", ".bin", ".sdriq"}
_GQRX_NAME = re.compile(r"gqrx_\d{8}_\d{6}_(?P<center>\d+)_(?P<rate>\d+)_fc\.raw", re.IGNORECASE)
# The drone, then bits for the interference and the flight mode, then a count.
_DRONEDETECT_NAME = re.compile(r"[A-Z][A-Z0-9]{2}_[01]{4}_\d\d\.dat")
_RFUAV_NAME = re.compile(r"(pack\d+)_\d+-\d+s\.iq")
_XML_FORMATS = {"complex float": "cf32", "complex short": "ci16"}
# Rate, tuning, start time, bits a value, padding, and a CRC of those.
_SDRANGEL_HEADER = struct.Struct("<IQQIII")


@dataclass(frozen=True)
class RawLayout:
    """None is what the file leaves unsaid."""

    sample_format: str | None = None
    rate_hz: float | None = None
    center_hz: float | None = None
    header_bytes: int = 0
    unused_bits: int = 0
    """At the top of each value."""


def read_raw_layout(path: Path) -> RawLayout:
    if gqrx := _GQRX_NAME.fullmatch(path.name):
        return RawLayout("cf32", float(gqrx["rate"]), float(gqrx["center"]))
    if _DRONEDETECT_NAME.fullmatch(path.name):
        return RawLayout("cf32", 60e6, 2437.5e6)
    if path.suffix.lower() == ".sdriq":
        return _read_sdrangel_header(path)
    if sidecar := sidecar_of(path):
        require_content(sidecar, most_mb=1)
        try:
            return _read_xml(sidecar) if sidecar.suffix == ".xml" else _read_portapack(sidecar)
        except KeyError as error:
            raise InputError(f"{sidecar}: gives no {error.args[0]} for {path.name}") from error
        except (ValueError, LookupError, ElementTree.ParseError) as error:
            raise InputError(f"{sidecar}: does not describe {path.name} ({error})") from error
    # Some of RFUAV's packs lack their XML, and the others' tunings differ.
    return RawLayout("cf32", 100e6) if _RFUAV_NAME.fullmatch(path.name) else RawLayout()


def sidecar_of(path: Path) -> Path | None:
    """The file that describes a raw one, if it is there."""
    candidates = []
    if path.suffix.lower() in (".c8", ".c16"):
        candidates = [path.with_suffix(".TXT"), path.with_suffix(".txt")]
    elif pack := _RFUAV_NAME.fullmatch(path.name):
        candidates = [path.with_name(f"{pack[1]}.xml")]
    return next(filter(Path.is_file, candidates), None)


def _read_portapack(path: Path) -> RawLayout:
    fields = dict(re.findall(r"(?m)^\s*(\w+)\s*=(.*)", path.read_text("utf-8-sig")))
    return RawLayout(None, float(fields["sample_rate"]), float(fields.get("center_frequency", 0)))


def _read_xml(path: Path) -> RawLayout:
    fields = {node.tag: (node.text or "").strip() for node in ElementTree.parse(path).iter()}
    if not (sample_format := _XML_FORMATS.get(fields["DataType"].lower())):
        raise ValueError(f"its DataType is {fields['DataType']!r}, not Complex Float or Short")
    return RawLayout(sample_format, float(fields["SampleRate"]), float(fields["CenterFrequency"]))


def _read_sdrangel_header(path: Path) -> RawLayout:
    with path.open("rb") as file:
        header = file.read(_SDRANGEL_HEADER.size).ljust(_SDRANGEL_HEADER.size)
    rate_hz, center_hz, _, bits, _, checksum = _SDRANGEL_HEADER.unpack(header)
    if zlib.crc32(header[:-4]) != checksum or bits not in (16, 24):
        raise InputError(f"{path}: not an SDRangel recording, or its header is damaged")
    sample_format, unused_bits = ("ci16", 0) if bits == 16 else ("ci32", 8)
    return RawLayout(sample_format, rate_hz, center_hz, len(header), unused_bits)
