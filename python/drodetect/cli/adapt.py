"""drodetect adapt"""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..errors import InputError
from ..files import require_same_kind, require_writable
from .options import FILE, SEED, Number, say

if TYPE_CHECKING:
    from ..learning.adapt.excerpts import Excerpt
    from ..learning.adapt.site_model import Adaptation
    from ..recordings.manifest import Item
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
    from ..decision.model import load_model
    from ..recordings.recording import open_recording
    from ..rf.site import load_site

    if not (out or rf_out):
        raise click.UsageError("give --out for an acoustic model, --rf-out for radio, or both")
    if out and rf_out and out.resolve() == rf_out.resolve():
        raise click.UsageError("--out and --rf-out must be different files")
    items = _items(site, "other")
    if flown := [item.path for item in items if item.visits()]:
        raise InputError(
            f"{flown[0]}: is labelled as having a drone, by its spans, manifest, name or folder; "
            "give it to --flights"
        )
    recordings = {item: open_recording(item.path) for item in items}
    sounds = [item for item in items if recordings[item].audio]
    radio = [recording for recording in recordings.values() if recording.iq or recording.surveys]
    for path, read, kind, present, name in (
        (out, load_model, "a model", sounds, "sound"),
        (rf_out, load_site, "a site file", radio, "radio"),
    ):
        if path:
            require_writable(path, [log, audio_model, *site, *flights])
            require_same_kind(path, read, kind)
        if path and not present:
            raise InputError(f"{site[0]}: holds no {name} to make {path} from")
    if out:
        from ..learning.adapt.excerpts import Excerpt
        from ..learning.adapt.site_model import adapt

        marked_true, marked_false = _marked(log) if log else ([], [])
        result = adapt(
            load_model(audio_model or "default", sensor="audio"),
            [Excerpt(i.path, *span_s) for i in sounds for span_s in i.labelled_spans or [()]],
            out,
            flights=_flights(flights) + marked_true,
            marked_false=marked_false,
            per_hour=per_hour,
            seed=seed,
        )
        _describe(result, per_hour)
        click.echo(f"Wrote {out}; use it with --audio-model.")
    if rf_out:
        _adapt_radio(radio, rf_out)


def _items(paths: Sequence[Path], unlabelled: str) -> "list[Item]":
    """Each recording once."""
    from ..recordings.manifest import read_data_set

    items = (item for path in paths for item in read_data_set(path, unlabelled=unlabelled))
    return list({item.path.resolve(): item for item in items}.values())


def _flights(paths: Sequence[Path]) -> "list[Excerpt]":
    """A recording's labelled spans, or else all of it."""
    from ..learning.adapt.excerpts import Excerpt

    items = _items(paths, "drone")
    if empty := [item.path for item in items if not item.visits()]:
        say(f"--flights: left out {len(empty)} labelled as drone-free, such as {empty[0]}.")
    return [Excerpt(item.path, *span_s) for item in items for span_s in item.visits()]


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
    from ..learning.table import Table, duration

    both = (result.before, result.after)
    rows = [
        ["Threshold, log-odds", *(f"{side.threshold:.1f}" for side in both)],
        [
            f"False alarms in {duration(result.kept_hours)}",
            *(str(side.false_alarms) for side in both),
        ],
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
        f"{done}, on {duration(result.fitted_hours)}: at most {result.supported_per_hour:.3g} "
        "false alarms an hour, with 95% confidence, while the site sounds like this."
    )
    if result.supported_per_hour > per_hour:
        needed_hours = max(result.needed_hours, 2 * (result.fitted_hours + result.kept_hours))
        click.echo(
            f"The audio is too short to support {per_hour:g} an hour: "
            f"record {duration(needed_hours)} or more."
        )
    if result.after.false_alarms > max(1, 2 * per_hour * result.kept_hours):
        click.echo("The last quarter has sounds that the rest lacks. Record more, and adapt again.")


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
