"""drodetect train"""

from typing import Any

import click

from ..learning.recipes.names import RECIPES
from .options import FILE, SEED, Number, data_options, model_options, refuse_options, say

_FUSION_OPTIONS = {"false_alarms_per_hour", "audio_model", "rf_model", "rf_site"}
_POSITIVE = Number(0, 1e6, min_open=True)


@click.command(context_settings={"show_default": True})
@click.argument("data", type=FILE)
@click.option("--recipe", required=True, type=click.Choice([*RECIPES, "fusion"]))
@click.option("--out", required=True, type=FILE, help="The model file.")
@data_options
@click.option(
    "--split-by",
    type=click.Choice(("recording", "group", "day", "source")),
    default="group",
    help="What stays whole when recordings are set aside for validation or a test.",
)
@click.option(
    "--test-share",
    type=Number(0, 0.9),
    default=0.0,
    help="Keep about this share out of the model, for `evaluate --unseen`.",
)
@click.option(
    "--false-positive-rate",
    type=Number(0, 1),
    default=0.01,
    help="The most drone-free validation windows that may pass the threshold; 1 gives even odds.",
)
@click.option("--seed", type=SEED, default=0)
@click.option(
    "--max-epochs", type=click.IntRange(1), help="Networks: stop here, if not early.  [default: 50]"
)
@click.option("--first-stage", metavar="MODEL", help="default: keep this model's first stage.")
@click.option("--teacher", metavar="FILE", help="default: YAMNet, for the timbre branch.")
@click.option("--airframes", is_flag=True, help="Networks: also name the drone, by its kind.")
@click.option(
    "--front-end", type=click.Choice(("mfcc", "log-mel", "pcen")), default="mfcc", help="mfcc-svm."
)
@click.option("--mask", is_flag=True, help="mfcc-svm: attenuate the training negatives' spectrum.")
@click.option("--kernel", type=click.Choice(("linear", "rbf")), default="linear", help="psd-svm.")
@click.option("--window-s", type=_POSITIVE, help="psd-svm: seconds a spectrum.  [default: 2]")
@click.option("--svm-c", "c", type=_POSITIVE, default=1.0, help="Both SVMs: the penalty C.")
@click.option("--false-alarms-per-hour", type=Number(0), default=1.0, help="fusion: at most.")
@model_options
def command(**options: Any) -> None:
    """Train a model on DATA: a CSV manifest, folders named by class, or recording folders."""
    from ..learning.train import train

    recipe = options["recipe"]
    heeded = {"data", "recipe", "out", "only", "without", "same_recording"}
    if recipe == "fusion":
        heeded |= _FUSION_OPTIONS
    else:
        heeded |= {"seed", "test_share", *RECIPES[recipe].options}
        heeded |= {"split_by"} if options["test_share"] else set()
    refuse_options(options.keys() - heeded, f"the recipe {recipe}")
    train(**{name: options[name] for name in heeded if options[name] is not None}, say=say)
    click.echo(f"Wrote {options['out']}")
