"""The commands as functions, for scripts and notebooks. Keywords are spelled as options are."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, get_args

import click
import numpy as np
from numpy.typing import ArrayLike, NDArray

from .audio.channels import ChannelWindower, channel_order
from .cli.options import say
from .decision.audio_scorer import front_end_of
from .decision.model import load_model
from .errors import InputError
from .recordings.arrays import array_recording
from .recordings.recording import Recording, open_recording
from .records import Record, Status, to_json

if TYPE_CHECKING:
    import pandas

    from .learning.evaluation.results import Evaluation

Source = str | Path | Recording | ArrayLike


class Features(NamedTuple):
    """One row a window."""

    values: NDArray[np.float32]
    start_s: NDArray[np.float64]
    end_s: NDArray[np.float64]


def detect(
    recording: Source,
    sample_rate: float | None = None,
    *,
    rate: float | str | None = None,
    format: str | None = None,
    center: float | str | None = None,
    **options: Any,
) -> list[Record]:
    """The windows, sightings, finished events and health of a file, a folder or an array.

    The other keywords are audio_model, channel, array, false_alarms_a_day, rf_model, rf_site and
    fusion.
    """
    from .station.replay import DetectorOptions, replay

    records: list[Record] = []
    opened = _open(recording, sample_rate, rate=rate, format=format, center=center)
    replay(opened, DetectorOptions.read(**options), records.append)
    return [r for r in records if not isinstance(r, Status) and getattr(r, "end_s", 0) is not None]


def features(
    recording: Source,
    sample_rate: float | None = None,
    *,
    model: str | Path | None = None,
    channel: int | None = None,
    **raw_iq: Any,
) -> Features:
    """What `model` is given for each window. For IQ without a model, the paper's spectra.

    Shorter windows, with which some models begin, are left out where there are whole ones.
    """
    from .learning.data.spectra import recording_spectra

    opened = _open(recording, sample_rate, **raw_iq)
    loaded = load_model(model or "default") if model or opened.audio else None
    if not loaded or loaded.info.sensor == "rf":
        spectra = recording_spectra(opened, loaded.info.front_end if loaded else None)
        rows = [(psd.density_db, psd.start_s, psd.end_s) for psd in spectra]
    elif audio := opened.audio:
        front_end = front_end_of(loaded)
        channels = channel_order(audio.channels, channel, opened.notes.array)
        windower = ChannelWindower(front_end, audio.sample_rate_hz, channels)
        rows = [
            (values, *span_s)
            for batch in windower.cut(audio.chunks())
            for values, span_s in zip(front_end.features(batch.samples), batch.spans_s, strict=True)
        ]
    else:
        raise InputError(f"{opened.name}: holds no sound for the model {model}")
    if not rows:
        raise InputError(f"{opened.name}: too short for one window")
    whole = max(row[0].size for row in rows)
    return Features(*map(np.array, zip(*(r for r in rows if r[0].size == whole), strict=True)))


def to_dataframe(records: Iterable[Record], type: str = "window") -> "pandas.DataFrame":
    """The records of one type, with the columns of `--json`. Needs pandas."""
    import pandas

    kinds = {kind.__name__.lower(): kind for kind in get_args(Record)}
    if type not in kinds:
        raise InputError(f"{type!r}: the types of record are {', '.join(kinds)}")
    rows = [to_json(record) for record in records if isinstance(record, kinds[type])]
    frame = pandas.DataFrame(rows, columns=None if rows else kinds[type].__struct_fields__)
    return frame.drop(columns="type", errors="ignore")


def train(data: str | Path, *, recipe: str, out: str | Path, **options: Any) -> Path:
    """As `drodetect train`. Returns the file that it wrote."""
    with _parsed("train", data, recipe=recipe, out=out, **options) as context:
        context.command.invoke(context)
    return Path(out)


def evaluate(data: str | Path, **options: Any) -> "Evaluation":
    """As `drodetect evaluate`. An option that may be repeated, such as model, takes a list."""
    from .learning.evaluation.evaluate import evaluate

    with _parsed("evaluate", data, **options) as context:
        del context.params["as_json"]
        return evaluate(**context.params, say=say)


def _open(source: Source, sample_rate: float | None, **raw_iq: Any) -> Recording:
    if isinstance(source, Recording):
        return source
    rate_hz, center_hz = sample_rate, None
    if any(value is not None for value in raw_iq.values()):  # Parsing takes as long as a clip.
        with _parsed("detect", "", **raw_iq) as context:
            rate_hz, center_hz = sample_rate or context.params["rate"], context.params["center"]
    if isinstance(source, str | os.PathLike):
        return open_recording(source, rate_hz, raw_iq.get("format"), center_hz)
    return array_recording(source, rate_hz, center_hz)


@contextmanager
def _parsed(name: str, argument: str | Path, **options: Any) -> Iterator[click.Context]:
    """The command reads the keywords itself, so that their spellings and limits are its own."""
    words = []
    for keyword, values in options.items():
        option = f"--{keyword.replace('_', '-')}"
        for value in values if isinstance(values, list | tuple) else [values]:
            if value is not None and value is not False:
                words.append(option if value is True else f"{option}={value}")
    command = import_module(f".cli.{name}", __package__).command
    try:
        with command.make_context(name, [*words, "--", os.fspath(argument)]) as context:
            yield context
    except click.UsageError as error:
        raise InputError(f"{name}: {error.format_message()}") from error
