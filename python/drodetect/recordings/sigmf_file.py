"""SigMF recordings and archives."""

import json
import re
import tarfile
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..files import require_content
from .iq_samples import Capture, IqFile, agreed_rate, agreed_tuning, value_type
from .wav_layout import read_wav_layout

SIGMF_SUFFIXES = {".sigmf", ".sigmf-meta", ".sigmf-data"}
# Our extension: a capture's time on the recording's clock, and whether samples were lost before it.
TIME_KEY = "drodetect:time_s"
GAP_KEY = "drodetect:gap"
MOST_METADATA_MB = 256
_LONGEST_S = 366 * 86400
_DAMAGE = (ValueError, TypeError, AttributeError, OverflowError, RecursionError)


def open_sigmf(path: Path, rate_hz: float | None = None, center_hz: float | None = None) -> IqFile:
    """Open either file of a pair, or an archive. The arguments fill in what it does not state."""
    try:
        if path.suffix.lower() == ".sigmf":
            metadata, data_path, extent = _from_archive(path)
        else:
            metadata, data_path, extent = _from_pair(path)
        return _describe(path, metadata, data_path, extent, rate_hz, center_hz)
    except KeyError as error:
        raise InputError(f"{path}: the SigMF metadata lacks {error}") from error
    except _DAMAGE as error:
        raise InputError(f"{path}: the SigMF metadata is damaged ({error})") from error


def data_file_of(meta_path: Path) -> Path:
    """Where the samples of a .sigmf-meta file lie, as far as can be told."""
    if not (data_path := _sibling(meta_path, ".sigmf-data")).exists():
        with suppress(InputError, *_DAMAGE, KeyError):
            return _from_pair(meta_path)[1]
    return data_path


def described_wav(path: Path) -> tuple[Path, float | None] | None:
    """The WAV file for which `path` is a sidecar, and the tuning that it gives.

    The sigmf library calls any WAV's samples real, and its bytes signed, so the WAV's own header
    has to say what it holds.
    """
    if path.suffix.lower() == ".sigmf-meta" and not _sibling(path, ".sigmf-data").exists():
        with suppress(*_DAMAGE, KeyError):  # open_sigmf names the damage.
            metadata, data_path, _ = _from_pair(path)
            if metadata["global"]["core:datatype"].startswith("r") and read_wav_layout(data_path):
                tuning_hz = (metadata.get("captures") or [{}])[0].get("core:frequency")
                return data_path, tuning_hz and float(tuning_hz)
    return None


def _sibling(path: Path, suffix: str) -> Path:
    return path.with_suffix(suffix.upper() if path.suffix.isupper() else suffix)


def _from_pair(path: Path) -> tuple[Any, Path, range]:
    require_content(path)
    meta_path = _sibling(path, ".sigmf-meta")
    require_content(meta_path, MOST_METADATA_MB)
    metadata = json.loads(meta_path.read_bytes())
    dataset = metadata["global"].get("core:dataset")
    data_path = path.with_name(dataset) if dataset else _sibling(path, ".sigmf-data")
    return metadata, data_path, range(require_content(data_path))


def _from_archive(path: Path) -> tuple[Any, Path, range]:
    require_content(path)
    try:
        with tarfile.open(path, "r:") as archive:
            members = {member.name: member for member in archive if member.isfile()}
            names = [name for name in members if name.endswith(".sigmf-meta")]
            if len(names) != 1:
                raise InputError(f"{path}: holds {len(names)} recordings; unpack it with tar -xf")
            meta, data = members[names[0]], members[names[0].removesuffix("meta") + "data"]
    except tarfile.TarError as error:
        raise InputError(f"{path}: not a SigMF archive, or a damaged one ({error})") from error
    if meta.size > MOST_METADATA_MB * 10**6:
        raise InputError(f"{path}: its metadata is larger than the limit of {MOST_METADATA_MB} MB")
    with path.open("rb") as file:
        file.seek(meta.offset_data)
        metadata = json.loads(file.read(meta.size))
    return metadata, path, range(data.offset_data, data.offset_data + data.size)


def _describe(
    path: Path,
    metadata: Any,
    data_path: Path,
    extent: range,
    rate_hz: float | None,
    center_hz: float | None,
) -> IqFile:
    """The IqFile for parsed metadata, whose samples lie at the bytes `extent` of `data_path`."""
    fields = metadata["global"]
    datatype = fields["core:datatype"]
    values = value_type(datatype)
    if values is None:
        kind = "real samples, not IQ" if datatype.startswith("r") else "an unknown sample type"
        raise InputError(f"{path}: holds {kind} ({datatype})")
    if (channels := fields.get("core:num_channels", 1)) != 1:
        raise InputError(f"{path}: holds {channels} interleaved channels; only one can be read")
    stated_hz = fields.get("core:sample_rate")
    rate_hz = agreed_rate(path, None if stated_hz is None else float(stated_hz), rate_hz)

    entries = metadata.get("captures") or [{"core:sample_start": 0}]
    starts = [int(entry["core:sample_start"]) for entry in entries]
    if starts[0] >= (first_index := int(fields.get("core:offset", 0))):
        starts = [start - first_index for start in starts]
    if starts != sorted(starts) or starts[0] < 0:
        raise ValueError("its captures are out of order")

    width = 2 * values.itemsize
    data_end = extent.stop - int(fields.get("core:trailing_bytes", 0))
    offset = extent.start + starts[0] * width
    captures: list[Capture] = []
    due_s = 0.0
    for index, entry in enumerate(entries):
        offset += int(entry.get("core:header_bytes", 0))
        count = max(0, data_end - offset) // width
        if index + 1 < len(entries):
            count = min(count, starts[index + 1] - starts[index])
        if count == 0:
            continue
        time_s = _capture_time_s(entry, entries[0], rate_hz, due_s)
        if not abs(time_s) < _LONGEST_S:
            raise ValueError(f"capture {index} has an impossible time")
        tuning_hz = agreed_tuning(path, float(entry.get("core:frequency") or 0), center_hz, rate_hz)
        gap = entry.get(GAP_KEY, TIME_KEY not in entry and time_s > due_s)
        captures.append(Capture(offset, count, time_s, tuning_hz, bool(gap)))
        offset += count * width
        due_s = time_s + count / rate_hz
    return IqFile(path, data_path, values, rate_hz, captures, _utc_of(entries[0]))


def _capture_time_s(entry: Any, first: Any, rate_hz: float, due_s: float) -> float:
    if TIME_KEY in entry:
        return float(entry[TIME_KEY])
    stated_s = due_s
    if "core:global_index" in entry:
        origin = first.get("core:global_index", first["core:sample_start"])
        stated_s = (entry["core:global_index"] - origin) / rate_hz
    elif (utc := _utc_of(entry)) and (first_utc := _utc_of(first)):
        stated_s = (utc - first_utc).total_seconds()
    # A coarse date must not make time run backwards.
    return stated_s if stated_s > due_s + 0.5 / rate_hz else due_s


def _utc_of(entry: Any) -> datetime | None:
    if not entry.get("core:datetime"):
        return None
    # SigMF allows a leap second, and Python does not.
    text, leaps = re.subn(r"(?<=T\d\d:\d\d):60", ":59", entry["core:datetime"].upper())
    moment = datetime.fromisoformat(text) + timedelta(seconds=leaps)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
