"""drodetect evaluate"""

import json
from typing import Any

import click

from .options import FILE, FOLDER, SEED, data_options, json_option, say


@click.command()
@click.argument("data", type=FILE)
@click.option(
    "--model",
    multiple=True,
    metavar="NAME|FILE",
    help="An audio or RF model. Repeat it to compare several.  [default: the shipped audio model]",
)
@click.option("--links", is_flag=True, help="Measure the RF chain, with any RF --model.")
@click.option(
    "--fusion", metavar="default|FILE", help="Measure both chains, and their fusion by this rule."
)
@click.option("--rf-site", metavar="FILE", help="The RF chain's permanent emitters, from adapt.")
@data_options
@click.option("--unseen", is_flag=True, help="Leave out what any of the models was trained on.")
@click.option("--flight-log", type=FILE, help="CSV with distance_m, and time_s or utc.")
@click.option("--out", type=FOLDER, help="Folder for report.html, plots, CSV tables and JSON.")
@json_option
@click.option("--seed", type=SEED, default=0, help="For the intervals' resampling.")
def command(as_json: bool, **options: Any) -> None:
    """Measure models on DATA: a CSV manifest, folders named by class, or labelled recordings."""
    from ..learning.evaluation.evaluate import evaluate
    from ..reports.lines import printable

    evaluation = evaluate(**options, say=say)
    if as_json:
        lines = [json.dumps({"type": "evaluation", **result}) for result in evaluation.results]
    else:
        lines = list(map(printable, str(evaluation).splitlines()))
    click.echo("\n".join(lines))
