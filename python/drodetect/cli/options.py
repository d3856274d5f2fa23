"""Option types, options and messages that several commands share."""

import math
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any

import click

from ..units import hertz

Decorator = Callable[[Any], Any]


class Number(click.FloatRange):
    """click's range lets NaN through."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if math.isnan(number := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a number", param, ctx)
        return number


class Hertz(click.ParamType):
    name = "HZ"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return hertz(str(value)) or self.fail("0 Hz is no rate and no tuning", param, ctx)
        except ValueError as error:
            self.fail(str(error), param, ctx)


def together(*options: Decorator) -> Decorator:
    """Several options as one, listed in this order."""
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


FILE = click.Path(path_type=Path, readable=False)
FOLDER = click.Path(file_okay=False, path_type=Path)
POSITIVE = Number(0, min_open=True)
SEED = click.IntRange(0, 2**32 - 1)

json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print JSON Lines and nothing else."
)
sensitivity_option = click.option(
    "--false-alarms-a-day",
    type=POSITIVE,
    metavar="N",
    help="That you accept from sound; more finds fainter drones.",
)
model_options = together(
    click.option("--audio-model", metavar="MODEL", help="default, mfcc-svm, gru-anet or a file."),
    click.option("--rf-model", metavar="FILE", help="A site's psd-svm, to add its score."),
    click.option("--rf-site", metavar="FILE", help="Permanent emitters, from adapt."),
)
data_options = together(
    click.option(
        "--only",
        multiple=True,
        metavar="COLUMN=VALUE",
        help="Use only these recordings, such as source=a,b. May be repeated.",
    ),
    click.option(
        "--without", multiple=True, metavar="COLUMN=VALUE", help="Leave these recordings out."
    ),
    click.option(
        "--same-recording",
        metavar="REGEX",
        help="Files in whose names this finds the same text are pieces of one recording.",
    ),
)


def refuse_options(names: set[str], subject: str) -> None:
    """An option that was typed, and would silently do nothing, is an error."""
    context, typed = click.get_current_context(), click.core.ParameterSource.COMMANDLINE
    for parameter in context.command.params:
        if parameter.name in names and context.get_parameter_source(parameter.name) == typed:
            raise click.UsageError(f"{parameter.opts[0]} does not apply to {subject}")


def say(text: str) -> None:
    """A remark, on standard error. A full disk under that must not end a station."""
    from ..reports.lines import printable

    with suppress(OSError):
        print(printable(text), file=sys.stderr, flush=True)
