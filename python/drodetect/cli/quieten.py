"""drodetect quieten"""

from pathlib import Path

import click

from ..files import require_content
from .log_options import log_option


@click.command("quieten")
@click.argument("events", metavar="[EVENT]...", nargs=-1)
@log_option
@click.option("--undo", is_flag=True, help="Let these sounds alarm again.")
@click.option("--audio-model", default="", metavar="FILE", help="The station's, if it has its own.")
def command(events: tuple[str, ...], log: Path, undo: bool, audio_model: str) -> None:
    """Stop the sound of a false alarm from alarming again, and say what that costs.

    EVENT is an id from the page or from `export`. With none, list the sounds that are quietened. A
    running station follows at once.
    """
    from ..decision.quietened import read_quietened, site_model_path
    from ..learning.adapt import quieten
    from ..reports.lines import printable

    require_content(log)
    if undo and not events:
        raise click.UsageError("--undo needs an EVENT")
    for event_id in events:
        if undo:
            quieten.undo(log, event_id)
        else:
            quieten.quieten(log, event_id, audio_model)
    quietened = read_quietened(site_model_path(log))
    lines = [f"{s.event_id}: {s.summary}" for s in quietened.sounds] if quietened else []
    click.echo("\n".join(map(printable, lines)) or "No sound is quietened.")
