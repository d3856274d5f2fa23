"""Surveys: what `link_finder` measured in each 24 ms of IQ, small enough to store and replay."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..chunk import Chunk
from ..drodetect_python import Surveyor as NativeSurveyor
from ..errors import InputError
from ..formats import Format
from ..units import check_tuning
from .psd import Psd, feed
from .scanning import filter_hz

FORMAT = Format("survey", 2, "version")
"""Version 1 lacks the last two kinds."""
KINDS = ("burst", "ofdm", "droneid", "analog-video", "ofdm-30khz", "cellular")
HIDDEN_START, HIDDEN_END, HIDDEN_MIDDLE = 1, 2, 4
_HEADER_VALUES = 8
_NATIVE_RATES_HZ = (1e6, 100e6)


class Observation(NamedTuple):
    """One waveform on the air. Whether it is a drone's link is decided later, over seconds."""

    kind: str
    start_s: float
    duration_s: float
    """For wide OFDM, the time on air, without the gaps."""
    offset_hz: float
    width_hz: float
    strength_dbfs: float
    significance: float
    """Minus the log of the chance that noise passes the test; for a burst, of a cyclic prefix."""
    detail: float
    """Burst: HIDDEN_* bits. OFDM: the number of silent gaps. Analog video: line rate in Hz.
    Cellular: the carriers' spacing in Hz."""


@dataclass(frozen=True)
class PsdSettings:
    """The parameters of `averaged_psd`."""

    window_s: float = 2.0
    fft_size: int = 4096
    hop: int = 2048
    bins: int = 256


@dataclass(frozen=True)
class Survey:
    """One unbroken stretch of samples at one tuning."""

    start_s: float
    end_s: float
    center_hz: float
    """0 when unknown."""
    sample_rate_hz: float
    skipped: int = 0
    """Candidates left unexamined, to bound the work on a saturated band."""
    observations: tuple[Observation, ...] = ()
    psd: Psd | None = None
    """An averaged PSD that was completed in this stretch, if they were asked for."""

    @classmethod
    def from_values(cls, values: Sequence[float]) -> "Survey":
        """Read the numbers that `link_finder` publishes."""
        start_s, end_s, center_hz, rate_hz, skipped, psd_start_s, psd_end_s, count = values[
            :_HEADER_VALUES
        ]
        width = len(Observation._fields)
        end = _HEADER_VALUES + int(count) * width
        observations = tuple(
            Observation(KINDS[int(values[i])], *values[i + 1 : i + width])
            for i in range(_HEADER_VALUES, end, width)
        )
        psd = None
        if len(values) > end:
            psd = Psd(psd_start_s, psd_end_s, center_hz or None, np.array(values[end:], np.float32))
        return cls(start_s, end_s, center_hz, rate_hz, int(skipped), observations, psd)

    def to_values(self) -> list[float]:
        """The inverse of `from_values`."""
        values = [self.start_s, self.end_s, self.center_hz, self.sample_rate_hz, self.skipped]
        values += [self.psd.start_s, self.psd.end_s] if self.psd else [0, 0]
        values.append(len(self.observations))
        for kind, *numbers in self.observations:
            values += [KINDS.index(kind), *numbers]
        return values + (self.psd.density_db.tolist() if self.psd else [])

    def to_json(self) -> dict[str, Any]:
        """One line of a stored recording. An observation is a list of its fields."""
        fields = {"version": FORMAT.version, **vars(self)}
        if psd := fields.pop("psd"):
            density_db = psd.density_db.tolist()
            fields["psd"] = {"start_s": psd.start_s, "end_s": psd.end_s, "density_db": density_db}
        return fields

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "Survey":
        """The inverse of `to_json`. Its InputError leaves it to the caller to name the file."""
        try:
            FORMAT.check(fields["version"], "a survey")
            psd = None
            if stored := fields.get("psd"):
                density_db = np.array(stored["density_db"], np.float32).reshape(-1)
                psd = Psd(
                    stored["start_s"], stored["end_s"], fields["center_hz"] or None, density_db
                )
            header = {name: fields[name] for name in cls.__match_args__[:5]}
            observations = tuple(Observation(*row) for row in fields["observations"])
            survey = cls(**header, observations=observations, psd=psd)
            if not (all(map(math.isfinite, survey.to_values())) and survey.sample_rate_hz > 0):
                raise ValueError("a number is out of range")
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise InputError(f"a damaged survey ({error})") from error
        return survey


class Dwell(NamedTuple):
    """How long one tuning was observed."""

    center_hz: float
    width_hz: float
    observed_s: float


def dwells_of(surveys: Iterable[Survey]) -> list[Dwell]:
    """One for each tuning, in the order in which they were first visited."""
    seconds: dict[tuple[float, float], float] = {}
    for survey in surveys:
        view = (survey.center_hz, filter_hz(survey.sample_rate_hz))
        seconds[view] = seconds.get(view, 0.0) + survey.end_s - survey.start_s
    return [Dwell(*view, observed_s) for view, observed_s in seconds.items() if observed_s > 0]


def native_arguments(
    sample_rate_hz: float, sample_format: str, center_hz: float | None, psd: PsdSettings | None
) -> tuple[Any, ...]:
    """The arguments of `link_finder`, checked."""
    if not _NATIVE_RATES_HZ[0] <= sample_rate_hz <= _NATIVE_RATES_HZ[1]:
        raise InputError(
            f"IQ at {sample_rate_hz / 1e6:g} MS/s cannot be searched for links: "
            "record at 8 to 100 MS/s"
        )
    check_tuning(center_hz, sample_rate_hz)
    if sample_format not in ("cf32", "ci8"):
        raise InputError(f"sample format {sample_format!r}: expected cf32 or ci8")
    psd = psd or PsdSettings(window_s=0.0)
    tuning = (sample_rate_hz, sample_format, center_hz or 0.0)
    return (*tuning, psd.window_s, psd.fft_size, psd.hop, psd.bins)


class Surveyor:
    """Gives the same surveys for chunks of IQ as `link_finder` gives for their stream."""

    def __init__(
        self,
        sample_rate_hz: float,
        sample_format: str = "cf32",
        *,
        center_hz: float | None = None,
        psd: PsdSettings | None = None,
    ) -> None:
        arguments = native_arguments(sample_rate_hz, sample_format, center_hz, psd)
        self._native = NativeSurveyor(*arguments)
        self._sample_format = sample_format

    def push(self, chunk: Chunk) -> list[Survey]:
        """The surveys that this chunk completes."""
        feed(self._native, chunk, self._sample_format)
        return [Survey.from_values(values) for values in self._native.take()]

    def finish(self) -> list[Survey]:
        """The survey of whatever is left."""
        self._native.interrupt()
        return [Survey.from_values(values) for values in self._native.take()]

    def survey(self, chunks: Iterable[Chunk]) -> Iterator[Survey]:
        """Every survey of a whole recording."""
        for chunk in chunks:
            yield from self.push(chunk)
        yield from self.finish()
