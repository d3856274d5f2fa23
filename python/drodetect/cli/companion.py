"""drodetect companion"""

import os
import shutil
import sys
from pathlib import Path

import click

from .. import __version__
from ..assets import APPS, GRC_BLOCKS
from ..errors import DrodetectError, InputError
from ..files import user_folder

_PREFIX = "drodetect_"


@click.command("companion")
@click.argument("flowgraphs", metavar="[NAME|FILE.grc]...", nargs=-1)
def command(flowgraphs: tuple[str, ...]) -> None:
    """Open flowgraphs in GNU Radio Companion, with this module's blocks at hand.

    NAME is paper, gru_anet, scene, replay, live or live_qt; the default is all of them. They open
    as your own copies, which keep your edits.
    """
    shipped = {path.stem.removeprefix(_PREFIX): path for path in sorted(APPS.glob("*.grc"))}
    paths = []
    for name in flowgraphs or shipped:
        if name not in shipped and not Path(name).is_file():
            raise InputError(f"{name}: neither a file nor one of {', '.join(shipped)}")
        paths.append(_own_copy(shipped[name]) if name in shipped else Path(name).absolute())
    program = shutil.which("gnuradio-companion")
    if program is None:
        raise DrodetectError("gnuradio-companion is not on the PATH")
    block_paths = [str(GRC_BLOCKS), *filter(None, [os.environ.get("GRC_BLOCKS_PATH")])]
    environment = os.environ | {"GRC_BLOCKS_PATH": os.pathsep.join(block_paths)}
    # Companion runs flowgraphs with its own interpreter, so it must be ours.
    os.execve(sys.executable, [sys.executable, program, *map(str, paths)], environment)


def _own_copy(flowgraph: Path) -> Path:
    copy = user_folder("data") / f"flowgraphs-{__version__}" / flowgraph.name
    if not copy.exists():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(flowgraph, copy)
    return copy
