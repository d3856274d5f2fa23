"""A recording's windows without a flowgraph, from the same scorers that the chains run."""

from collections.abc import Iterator
from heapq import merge
from pathlib import Path

from ..decision.audio_scorer import AudioScorer
from ..decision.model import load_model
from ..decision.rf_scorer import RfScorer, score_iq
from ..errors import InputError
from ..records import Health, Record, Sighting, Window, replace
from .recording import Recording, origin_of
from .survey_file import SurveyFile


def score_recording(
    recording: Recording, sensor: str, model: str | Path = "", site: str | Path = ""
) -> Iterator[Window]:
    """One sensor's windows, as `detect` gives them. Any error names the recording."""
    try:
        if sensor == "audio" and (audio := recording.audio):
            loaded = load_model(model or "default", sensor="audio")
            scorer = AudioScorer(
                loaded, audio.sample_rate_hz, audio.channels, array=recording.notes.array
            )
            yield from scorer.score(audio.chunks())
        elif sensor == "rf" and recording.iq:
            yield from score_iq(recording.iq, model, site)
        elif sensor == "rf" and recording.surveys:
            records = stored_records(recording.surveys, model, site)
            yield from (record for record in records if isinstance(record, Window))
        else:
            raise InputError(f"holds nothing of the sensor {sensor}")
    except InputError as error:
        if str(Path(recording.name)) in str(error):
            raise
        raise InputError(f"{recording.name}: {error}") from error


def stored_records(surveys: SurveyFile, model: str | Path, site: str | Path) -> Iterator[Record]:
    """What the RF chain gave for these features. Refuses a model that needs what was not kept."""
    scorer, origin = RfScorer(model, site), origin_of(surveys)
    if scorer.psd_settings not in (None, surveys.psd_settings):
        raise InputError(f"{model}: needs other spectra than those kept in {surveys.path}")
    records = merge(surveys.sightings(), scorer.records(surveys), key=_time_of)
    return (one if isinstance(one, Health) else replace(one, origin=origin) for one in records)


def _time_of(record: Window | Sighting | Health) -> float:
    return record.end_s if isinstance(record, Window) else record.time_s
