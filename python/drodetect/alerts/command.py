"""Runs a program for an alert, such as one that sounds a siren or switches a relay."""

import json
import os
import shutil
import signal
import subprocess
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, get_args

from ..errors import InputError
from ..store.run import Run
from .messages import Message
from .outbox import Outbox, UnacceptableError, cause_of

AlertKind = Literal["alarm", "identified", "alarm_end", "sensor_down", "sensor_up"]
DEFAULT_TIMEOUT_S = 30.0
# Our passwords, and the socket through which a program could speak to systemd as the station.
_PRIVATE_VARIABLES = ("DRODETECT_", "NOTIFY_SOCKET")


class CommandRunner(Outbox):
    """`command` is a program and its arguments. It gets each alert of the kinds in `on` as a line
    of JSON on its standard input, one at a time and with no shell.

    A run that fails is reported and not repeated, since a siren must not sound again and again.
    """

    def __init__(
        self,
        command: Sequence[str],
        *,
        run: Run,
        on: Collection[str] = ("alarm",),
        timeout_s: float = DEFAULT_TIMEOUT_S,
        log_path: Path | None = None,
    ) -> None:
        if isinstance(command, str) or not command:
            raise InputError('a command is a list, such as ["aplay", "siren.wav"]')
        if not shutil.which(command[0]):
            raise InputError(f"{command[0]}: no such program, or no permission to run it")
        if not on or not set(on) <= set(get_args(AlertKind)):
            raise InputError(f"{command[0]}: runs on some of {', '.join(get_args(AlertKind))}")
        if not 0 < timeout_s <= 3600:
            raise InputError(f"{command[0]}: timeout_s must be over 0 and at most 3600")
        self._command, self._on, self._timeout_s = list(command), on, timeout_s
        self._run_id = run.id
        self._alarm_process: subprocess.Popen[bytes] | None = None
        super().__init__(Path(command[0]).name, json.dumps([self._command, sorted(on)]), log_path)

    def offer(self, message: Message) -> None:
        """A command gets alerts only."""

    def _wants(self, message: Message) -> bool:
        # One that waited in the log over a restart is of a drone that is long gone.
        is_old = message["kind"] in ("alarm", "identified") and message["run"] != self._run_id
        return message["kind"] in self._on and not is_old

    def _deliver(self, message: Message) -> None:
        try:
            process = subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,  # Ours may be --json.
                env={k: v for k, v in os.environ.items() if not k.startswith(_PRIVATE_VARIABLES)},
                start_new_session=True,
            )
            self._alarm_process = process if message["kind"] == "alarm" else None
            process.communicate(f"{json.dumps(message, default=float)}\n".encode(), self._timeout_s)
        except OSError as error:
            raise UnacceptableError(cause_of(error)) from None
        except subprocess.TimeoutExpired:
            _kill(process)
            process.communicate()
            raise UnacceptableError(f"killed after {self._timeout_s:g} s") from None
        if process.returncode:
            raise UnacceptableError(f"exit status {process.returncode}")

    def _disconnect(self) -> None:
        """A siren stops with the station. A command that switches one off is left to finish."""
        if self._alarm_process:
            _kill(self._alarm_process)


def _kill(process: subprocess.Popen[bytes]) -> None:
    """With whatever it started."""
    if process.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
