"""A recording's windows without a flowgraph, from the same scorers that the chains run."""

from collections.abc import Iterator
from pathlib import Path

from ..decision.audio_scorer import AudioScorer
from ..decision.model import load_model
from ..decision.rf_scorer import RfScorer, score_iq
from ..errors import InputError
from ..records import Window
from .recording import Recording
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
            yield from survey_scorer(recording.surveys, model, site).score(recording.surveys)
        else:
            raise InputError(f"holds nothing of the sensor {sensor}")
    except InputError as error:
        if str(Path(recording.name)) in str(error):
            raise
        raise InputError(f"{recording.name}: {error}") from error


def survey_scorer(surveys: SurveyFile, model: str | Path, site: str | Path) -> RfScorer:
    """Refuses a model that needs what the recording did not keep."""
    scorer = RfScorer(model, site)
    if scorer.psd_settings not in (None, surveys.psd_settings):
        raise InputError(f"{model}: needs other spectra than those kept in {surveys.path}")
    return scorer
