"""Entry point. A subcommand's module is imported only when it runs, so that `--help` is quick."""

import atexit
import gc
import os
from importlib import import_module
from typing import Any

import click

from .. import __version__
from ..errors import DrodetectError, InputError
from .options import say

COMMANDS = {
    "demo": "Detect a simulated drone; needs no hardware.",
    "detect": "Look for drones in recordings.",
    "simulate": "Write a simulated recording with its truth.",
    "train": "Train a model on labelled recordings.",
    "evaluate": "Measure a model on labelled recordings.",
    "reproduce": "Run a paper's experiments.",
    "adapt": "Fit the detector to a site.",
    "doctor": "Check the installation and the devices.",
    "record": "Record both sensors on one clock.",
    "monitor": "Watch live, and log and announce alarms.",
    "companion": "Open a flowgraph in GNU Radio Companion.",
    "silence": "Hold back alerts for a while; logging goes on.",
    "quieten": "Stop a false alarm's sound from alarming again.",
    "serve": "Show a log, or many stations, in a browser.",
    "report": "Write an HTML report from a log.",
    "export": "Write a log as CSV or JSON Lines.",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f".{cmd_name}", __package__).command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except DrodetectError as error:
            say(f"drodetect: {error}")
            ctx.exit(error.exit_status)
        except BrokenPipeError:
            raise  # click ends quietly on this one.
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}" if error.filename else error
            say(f"drodetect: {cause}")
            ctx.exit(InputError.exit_status if error.filename else 1)


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="drodetect")
def main() -> None:
    """Detect drones by their sound and their radio links."""
    # GNU Radio logs to standard output by default, which belongs to results.
    os.environ.setdefault("GR_CONF_LOG_LOG_FILE", "stderr")
    os.environ.setdefault("GR_CONF_LOG_LOG_LEVEL", "warn")
    # Our matrices are small: BLAS threads would only spin, and take the other chain's core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Python would spend a tenth of a short command on looking for garbage as it exits.
    atexit.register(gc.freeze)
