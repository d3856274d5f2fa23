"""What `train`, `evaluate` and `reproduce` share: the choice of recordings."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from ..recordings.manifest import Item

Command = TypeVar("Command", bound=Callable[..., Any])
SEED = click.IntRange(0, 2**32 - 1)


def data_options(command: Command) -> Command:
    command = click.option(
        "--same-recording",
        metavar="REGEX",
        help="Files in whose names this finds the same text are pieces of one recording.",
    )(command)
    command = click.option(
        "--without", multiple=True, metavar="COLUMN=VALUE", help="Leave these recordings out."
    )(command)
    return click.option(
        "--only",
        multiple=True,
        metavar="COLUMN=VALUE",
        help="Use only these recordings, such as source=a,b. May be repeated.",
    )(command)


def chosen_items(
    data: Path, only: Sequence[str], without: Sequence[str], same_recording: str | None
) -> "list[Item]":
    from ..recordings.manifest import join_pieces, read_data_set, select

    items = read_data_set(data)
    return select(join_pieces(items, same_recording) if same_recording else items, only, without)


def say(text: str) -> None:
    """Progress and warnings go to standard error; standard output belongs to results."""
    click.echo(text, err=True)


def given_options() -> set[str]:
    """The names of the parameters that the user typed."""
    context = click.get_current_context()
    typed = click.core.ParameterSource.COMMANDLINE
    return {name for name in context.params if context.get_parameter_source(name) == typed}


def refuse_options(names: set[str], subject: str) -> None:
    """An option that would silently do nothing is an error."""
    for parameter in click.get_current_context().command.params:
        if parameter.name in names & given_options():
            raise click.UsageError(f"{parameter.opts[0]} does not apply to {subject}")
