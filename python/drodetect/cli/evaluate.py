"""drodetect evaluate"""

import json
from pathlib import Path
from typing import Any

import click

from ..assets import DEFAULT_AUDIO_MODEL
from .options import FILE, FOLDER, SEED, data_options, json_option, say


@click.command()
@click.argument("data", type=FILE)
@click.option("--model", type=FILE, help="An audio or RF model.  [default: the shipped audio one]")
@click.option("--links", is_flag=True, help="Measure the RF chain, with any RF --model.")
@data_options
@click.option("--unseen", is_flag=True, help="Leave out what the model was trained on.")
@click.option("--flight-log", type=FILE, help="CSV with distance_m, and time_s or utc.")
@click.option("--out", type=FOLDER, help="Folder for report.html, its plots and result.json.")
@json_option
@click.option("--seed", type=SEED, default=0, help="For the intervals' resampling.")
def command(
    data: Path,
    model: Path | None,
    links: bool,
    unseen: bool,
    flight_log: Path | None,
    out: Path | None,
    as_json: bool,
    seed: int,
    **selection: Any,
) -> None:
    """Measure a model on DATA: a CSV manifest, folders named by class, or recording folders."""
    from ..learning.evaluation.detectors import link_detector, model_detector
    from ..learning.evaluation.evaluate import evaluate
    from ..learning.evaluation.tables import tables
    from ..recordings.manifest import read_data_set
    from ..reports.lines import printable

    detector = link_detector(model) if links else model_detector(model or DEFAULT_AUDIO_MODEL)
    items = read_data_set(data, **selection)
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
