"""Running as a systemd service."""

import os
import socket
import sys
from collections.abc import Sequence
from contextlib import suppress

_UNIT = """\
[Unit]
Description=Drone detection station
Wants=network-online.target
After=network-online.target sound.target
StartLimitIntervalSec=0

[Service]
Type=notify
Environment={environment}
ExecStart={command}
WorkingDirectory={folder}
User={user}
# The station answers only while its chains give scores for the samples that arrive.
WatchdogSec=30
Restart=always
RestartSec=5
# The station ends its device processes itself.
KillMode=mixed
TimeoutStopSec=5
Nice=-5
UMask=0077
NoNewPrivileges=yes

[Install]
WantedBy=multi-user.target
"""


def unit_text(arguments: Sequence[str], user: str, folder: str) -> str:
    """A unit that runs `drodetect monitor` with these arguments."""
    words = [sys.executable, "-P", "-m", "gnuradio.drodetect", "monitor", *arguments]
    command = " ".join(map(_quoted, words))
    # An installation under a prefix of its own is found through this. Here, $ is not special.
    environment = _quoted(f"PYTHONPATH={os.environ.get('PYTHONPATH', '')}").replace("$$", "$")
    folder = folder.replace("%", "%%")
    return _UNIT.format(command=command, environment=environment, user=user, folder=folder)


def _quoted(word: str) -> str:
    for special, escaped in (("\\", "\\\\"), ('"', '\\"'), ("\n", "\\n"), ("%", "%%"), ("$", "$$")):
        word = word.replace(special, escaped)
    return word if word and not set(word) & set(" \t'\\;") else f'"{word}"'


def notify(message: str) -> None:
    """Tell systemd, if it started this process."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel, suppress(OSError):
            abstract = "\0" + address[1:] if address.startswith("@") else address
            channel.sendto(message.encode(), socket.MSG_DONTWAIT, abstract)
