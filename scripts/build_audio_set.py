"""Builds the default acoustic model's data set from the public sources in audio-sources.csv.

Run: python scripts/build_audio_set.py CLONES OUT [SOURCE...]

CLONES holds OWNER/NAME for each GitHub repository, and each Debian package's .deb file. Whatever
it lacks is downloaded. OUT gets 16 kHz WAV files, and training.csv, validation.csv and test.csv.

A row of the table picks files by a regular expression. Its groups may name the `clip` that a file
belongs to, its `piece` number in that clip, and the `group` (an airframe, an outing) of the clip.
A file is read `from_s` `to_s`, where a negative time counts from its end.
"""

import csv
import io
import re
import subprocess
import sys
import tarfile
import zipfile
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

RATE_HZ = 16_000
SOURCES = Path(__file__).with_name("audio-sources.csv")
LARGEST_BYTES = 4 << 20  # The shipped model has heard no larger file of a repository.
LABEL_FILE = "label.csv"


class Piece(NamedTuple):
    group: str
    clip: str
    number: int
    label: str
    samples: NDArray[np.float32]
    rate_hz: int


def git(clone: Path, *arguments: str) -> bytes:
    return subprocess.check_output(["git", "-C", clone, *arguments])


def repository_files(clones: Path, row: dict[str, str]) -> Iterator[tuple[str, str, bytes]]:
    """The path, label and content of each file that the row picks."""
    clone = clones / row["origin"]
    if not clone.exists():
        git(clones, "clone", "--bare", f"https://github.com/{row['origin']}", row["origin"])
    for entry in git(clone, "ls-tree", "-rlz", row["version"]).decode().split("\0")[:-1]:
        *_, blob, size, path = entry.split(maxsplit=4)
        if re.fullmatch(row["paths"], path) and size.isdigit() and int(size) < LARGEST_BYTES:
            label = row["label"]
            if label == LABEL_FILE:
                said = git(clone, "show", f"{row['version']}:{Path(path).with_name(LABEL_FILE)}")
                label = "drone" if said.strip() == b"drone" else "other"
            yield path, label, git(clone, "cat-file", "blob", blob)


def package_files(clones: Path, row: dict[str, str]) -> Iterator[tuple[str, str, bytes]]:
    pattern = f"{row['origin']}_*.deb"
    if not any(clones.glob(pattern)):
        subprocess.check_call(["apt-get", "download", row["origin"]], cwd=clones)
    packed = subprocess.check_output(["dpkg-deb", "--fsys-tarfile", max(clones.glob(pattern))])
    with tarfile.open(fileobj=io.BytesIO(packed)) as package:
        for member in filter(tarfile.TarInfo.isfile, package):
            path, file = member.name.removeprefix("./"), package.extractfile(member)
            if path.endswith(".pk3"):
                archive = zipfile.ZipFile(file)
                for name in filter(re.compile(row["paths"]).fullmatch, archive.namelist()):
                    yield f"{path}/{name}", row["label"], archive.read(name)
            elif re.fullmatch(row["paths"], path):
                yield path, row["label"], file.read()


def decode(path: str, content: bytes, row: dict[str, str]) -> tuple[NDArray[np.float32], int]:
    """The first channel and its rate."""
    if path.endswith(".csv"):
        return np.array(content.split(), np.float32), RATE_HZ
    rate_hz = soundfile.info(io.BytesIO(content)).samplerate
    start, stop = (int(row[key]) * rate_hz if row[key] else None for key in ("from_s", "to_s"))
    sound, _ = soundfile.read(io.BytesIO(content), -1, start, stop, "float32", always_2d=True)
    return sound[:, 0].copy(), rate_hz


def pieces(clones: Path, row: dict[str, str]) -> Iterator[Piece]:
    files = repository_files if "/" in row["origin"] else package_files
    for path, label, content in files(clones, row):
        names = re.fullmatch(row["paths"], path).groupdict()
        clip = re.sub(r"[^\w.-]+", "_", names.get("clip", path))
        try:
            sound = decode(path, content, row)
        except soundfile.LibsndfileError:
            print(f"Skipped {path}, which does not decode", file=sys.stderr)
        else:
            yield Piece(names.get("group", clip), clip, int(names.get("piece", 0)), label, *sound)


def clips(clones: Path, row: dict[str, str]) -> Iterator[Piece]:
    """Consecutive pieces with one label are joined again."""
    if "<piece>" not in row["paths"]:
        yield from pieces(clones, row)
        return
    ordered = enumerate(sorted(pieces(clones, row), key=lambda piece: piece[:3]))
    for _, run in groupby(ordered, lambda p: (p[1].clip, p[1].label, p[1].number - p[0])):
        first, *_ = parts = [piece for _, piece in run]
        samples = np.concatenate([part.samples for part in parts])
        yield first._replace(clip=f"{first.clip}_{first.number:04}", samples=samples)


def build(clones: Path, out: Path, rows: list[dict[str, str]]) -> None:
    manifests: dict[str, list[tuple[str, ...]]] = {}
    for row in rows:
        source = row["source"]
        print(source, row["label"], flush=True)
        (out / source).mkdir(parents=True, exist_ok=True)
        for clip in clips(clones, row):
            if len(clip.samples) >= int(row["shortest_s"]) * clip.rate_hz and clip.samples.any():
                samples = soxr.resample(clip.samples, clip.rate_hz, RATE_HZ)
                path = f"{source}/{clip.clip}.wav"
                soundfile.write(out / path, samples * (0.9 / np.abs(samples).max()), RATE_HZ)
                line = path, clip.label, source, f"{source}/{clip.group}"
                manifests.setdefault(row["use"], []).append(line)
    for use, lines in manifests.items():
        with (out / f"{use}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("path", "label", "source", "group"), *sorted(lines)])


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    clones, out, wanted = Path(sys.argv[1]), Path(sys.argv[2]), set(sys.argv[3:])
    with SOURCES.open() as table:
        rows = [row for row in csv.DictReader(table) if not wanted or row["source"] in wanted]
    if unknown := wanted - {row["source"] for row in rows}:
        sys.exit(f"{SOURCES.name} has no source {min(unknown)}")
    clones.mkdir(parents=True, exist_ok=True)
    build(clones, out, rows)


if __name__ == "__main__":
    main()
