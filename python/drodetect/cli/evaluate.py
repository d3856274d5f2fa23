"""drodetect evaluate"""

import json
from pathlib import Path

import click

from ..assets import DEFAULT_AUDIO_MODEL
from .data_options import SEED, chosen_items, data_options, say


@click.command()
@click.argument("data", type=click.Path(path_type=Path))
@click.option(
    "--model",
    type=click.Path(path_type=Path),
    help="An audio or RF model file.  [default: the shipped audio model]",
)
@click.option(
    "--links", is_flag=True, help="Measure the RF chain: link signatures, with any RF --model."
)
@data_options
@click.option(
    "--unseen", is_flag=True, help="Leave out the model's training recordings and groups."
)
@click.option(
    "--flight-log",
    type=click.Path(path_type=Path),
    help="CSV with distance_m, and time_s or utc: adds detection against distance.",
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Folder for report.html, its plots and result.json.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the result as one line of JSON.")
@click.option("--seed", type=SEED, default=0, help="For the intervals' resampling.")
def command(
    data: Path,
    model: Path | None,
    links: bool,
    only: tuple[str, ...],
    without: tuple[str, ...],
    same_recording: str | None,
    unseen: bool,
    flight_log: Path | None,
    out: Path | None,
    as_json: bool,
    seed: int,
) -> None:
    """Measure a model on DATA: a CSV manifest, folders named by class, or recording folders."""
    from ..learning.evaluation.detectors import link_detector, model_detector
    from ..learning.evaluation.evaluate import evaluate
    from ..learning.evaluation.tables import tables
    from ..reports.lines import printable

    detector = link_detector(model) if links else model_detector(model or DEFAULT_AUDIO_MODEL)
    items = chosen_items(data, only, without, same_recording)
    if out:
        out.mkdir(parents=True, exist_ok=True)
    result = evaluate(
        items, detector, unseen_only=unseen, flight_log=flight_log, seed=seed, say=say
    )
    if out:
        from ..learning.evaluation.report import write_report

        say(f"Wrote {write_report(result, out)}")
    if as_json:
        click.echo(json.dumps({"type": "evaluation", **result}))
    else:
        for line in "\n".join(table.markdown() for table in tables(result)).splitlines():
            click.echo(printable(line))
