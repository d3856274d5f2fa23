"""drodetect adapt"""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..assets import DEFAULT_AUDIO_MODEL
from ..errors import InputError
from ..files import require_writable
from .options import FILE, SEED, Number, say

if TYPE_CHECKING:
    from ..learning.adapt.excerpts import Excerpt
    from ..learning.adapt.site_model import Adaptation
    from ..recordings.recording import Recording


@click.command()
@click.argument("site", nargs=-1, required=True, type=FILE)
@click.option("--out", type=FILE, help="The site's acoustic model, for --audio-model.")
@click.option("--rf-out", type=FILE, help="The site's permanent emitters, for --rf-site.")
@click.option(
    "--false-alarms-per-hour",
    "per_hour",
    type=Number(0.001, 120),
    default=1.0,
    show_default=True,
    help="How many acoustic false alarms you accept.",
)
@click.option("--flights", multiple=True, type=FILE, help="Sound with a drone. May be repeated.")
@click.option("--log", type=FILE, help="Also learn from this log's alarms marked true or false.")
@click.option("--audio-model", type=FILE, help="Start from this model, not the shipped one.")
@click.option("--seed", type=SEED, default=0, help="For the simulated drones.")
def command(
    site: tuple[Path, ...],
    out: Path | None,
    rf_out: Path | None,
    per_hour: float,
    flights: tuple[Path, ...],
    log: Path | None,
    audio_model: Path | None,
    seed: int,
) -> None:
    """Fit the detector to SITE: files or folders recorded there with no drone about."""
    if not (out or rf_out):
        raise click.UsageError("give --out for an acoustic model, --rf-out for radio, or both")
    recordings = _open(site)
    has_sound = any(recording.audio for recording in recordings)
    has_radio = any(recording.iq or recording.surveys for recording in recordings)
    for path, present, name in ((out, has_sound, "sound"), (rf_out, has_radio, "radio")):
        if path:
            require_writable(path, [log, *(r.name for r in [*recordings, *_open(flights)])])
        if path and not present:
            raise InputError(f"{site[0]}: holds no {name} to make {path} from")
    for recording in recordings:
        if _drone_spans(recording):
            raise InputError(
                f"{recording.name}: is labelled as having a drone; give it to --flights"
            )
    if out:
        from ..decision.model import load_model
        from ..learning.adapt.excerpts import Excerpt
        from ..learning.adapt.site_model import adapt

        model = load_model(audio_model or DEFAULT_AUDIO_MODEL, sensor="audio")
        marked_true, marked_false = _marked(log) if log else ([], [])
        result = adapt(
            model,
            [Excerpt(Path(recording.name)) for recording in recordings if recording.audio],
            out,
            flights=_flights(flights) + marked_true,
            marked_false=marked_false,
            per_hour=per_hour,
            seed=seed,
        )
        _describe(result, per_hour)
        click.echo(f"Wrote {out}; use it with --audio-model.")
    if rf_out:
        _adapt_radio(recordings, rf_out)


def _open(paths: Sequence[Path]) -> "list[Recording]":
    from ..recordings.recording import find_recordings, open_recording

    names = {os.path.realpath(name): name for path in paths for name in find_recordings(path)}
    return [open_recording(name) for name in names.values()]


def _drone_spans(recording: "Recording") -> list[tuple[float, float]]:
    labels = recording.notes.labels or ()
    return [(span.start_s, span.end_s) for span in labels if span.label == "drone"]


def _flights(paths: Sequence[Path]) -> "list[Excerpt]":
    """A recording's labelled spans, or else all of it."""
    from ..learning.adapt.excerpts import Excerpt

    return [
        Excerpt(Path(recording.name), *span_s)
        for recording in _open(paths)
        for span_s in _drone_spans(recording) or [(0, math.inf)]
    ]


def _marked(log: Path) -> "tuple[list[Excerpt], list[Excerpt]]":
    """The sound of the alarms marked true, and of those marked false."""
    from ..learning.adapt.excerpts import Excerpt
    from ..store.log_reader import LogReader

    with LogReader(log) as reader:
        alarms = [alarm for alarm in reader.marked_alarms() if "audio" in alarm.sensors]
    true, false = (
        [Excerpt(a.path, a.start_s, a.end_s) for a in alarms if a.is_drone == is_drone]
        for is_drone in (True, False)
    )
    say(f"{log}: {len(true)} acoustic alarms marked true and {len(false)} marked false have sound.")
    return true, false


def _describe(result: "Adaptation", per_hour: float) -> None:
    from ..learning.adapt.excerpts import SIMULATED_SNR_DB
    from ..learning.table import Table

    both = (result.before, result.after)
    rows = [
        ["Threshold, log-odds", *(f"{side.threshold:.1f}" for side in both)],
        [f"False alarms in {_span(result.kept_hours)}", *(str(side.false_alarms) for side in both)],
    ]
    for name, field in (
        ("Site's windows detected", "false_positive_share"),
        ("Windows marked false detected", "marked_false_share"),
        ("Recall on flights", "flight_recall"),
        ("Recall on simulated drones, {} to {} dB".format(*SIMULATED_SNR_DB), "simulated_recall"),
        ("Simulated engines, music and the like detected", "confuser_share"),
    ):
        if not math.isnan(getattr(result.before, field)):
            rows.append([name, *(f"{getattr(side, field):.1%}" for side in both)])
    click.echo(Table("On the last quarter, kept aside", ["", "Before", "After"], rows).markdown())
    done = "Fitted the scores and the threshold" if result.corrected else "Set the threshold only"
    click.echo(
        f"{done}, on {_span(result.fitted_hours)}: at most {result.supported_per_hour:.3g} false "
        "alarms an hour, with 95% confidence, while the site sounds like this."
    )
    if result.supported_per_hour > per_hour:
        needed_hours = max(result.needed_hours, 2 * (result.fitted_hours + result.kept_hours))
        click.echo(
            f"The audio is too short to support {per_hour:g} an hour: "
            f"record {_span(needed_hours)} or more."
        )
    if result.after.false_alarms > max(1, 2 * per_hour * result.kept_hours):
        click.echo("The last quarter has sounds that the rest lacks. Record more, and adapt again.")


def _span(hours: float) -> str:
    return f"{hours:.1f} h" if hours >= 1 else f"{60 * hours:.1f} min"


def _adapt_radio(recordings: "Sequence[Recording]", out: Path) -> None:
    from ..rf.site import learn_site
    from ..rf.survey import Surveyor

    streams = [recording.iq for recording in recordings if recording.iq]
    surveyed = [Surveyor(s.sample_rate_hz, s.sample_format).survey(s.chunks()) for s in streams]
    lesson = learn_site([*surveyed, *(r.surveys for r in recordings if r.surveys)])
    lesson.site.save(out)
    click.echo(
        f"Permanent emitters in {lesson.observed_s:.1f} s of IQ: {len(lesson.site.emitters)}"
    )
    for verdict, emitters in (
        ("learned", lesson.site.emitters),
        ("will still alarm", lesson.passing),
    ):
        for emitter in emitters:
            click.echo(f"  {emitter.family} at {emitter.frequency_hz / 1e6:.1f} MHz: {verdict}")
    click.echo(f"Wrote {out}; use it with --rf-site.")
