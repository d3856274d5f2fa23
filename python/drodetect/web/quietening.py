"""Runs `drodetect quieten` for the page, in a child process, so that no sensor waits for it."""

import os
import subprocess
import sys
import threading
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..decision.model import load_model
from ..decision.quietened import digest_of, read_quietened, site_model_path
from ..errors import InputError

_MOST_WAITING = 20
_NICENESS = 10


class Quietener:
    """`audio_model` is the station's: "" if unknown, and None if it follows no site model."""

    def __init__(self, log: Path, audio_model: str | Path | None = "") -> None:
        self._log, self._audio_model = log, audio_model
        self._waiting: deque[tuple[str, bool]] = deque()
        self._lock = threading.Lock()
        self._error: str | None = None

    def state(self) -> dict[str, Any]:
        with self._lock:
            working = self._waiting[0][0] if self._waiting else None
        state = {"available": self._audio_model is not None, "working": working}
        try:
            return state | {"sounds": self._sounds(), "error": self._error}
        except InputError as error:
            return state | {"sounds": [], "error": self._error or str(error)}

    def request(self, event_id: str, on: bool) -> None:
        """Quieten an event's sound, or undo that if it is so. Returns at once."""
        if on and self._audio_model is None:
            raise InputError("Only the microphone of `drodetect monitor` can be quietened here.")
        if not event_id.isprintable():
            raise InputError(f"no event {event_id!r}")
        quietened = {sound["event_id"]: True for sound in self.state()["sounds"]}
        with self._lock:
            if (quietened | dict(self._waiting)).get(event_id, False) == on:
                return
            if len(self._waiting) >= _MOST_WAITING:
                raise InputError("too many sounds are waiting to be quietened")
            self._waiting.append((event_id, on))
            if len(self._waiting) == 1:
                self._error = None
                threading.Thread(target=self._work, name="quieten", daemon=True).start()

    def _sounds(self) -> list[dict[str, Any]]:
        if not (quietened := read_quietened(site_model_path(self._log))):
            return []
        in_use = self._audio_model and digest_of(load_model(self._audio_model).identity)
        if in_use and in_use != quietened.base_digest:
            raise InputError("The acoustic model has changed, so its sounds need quietening again.")
        return [
            {"event_id": sound.event_id, "utc": sound.utc, "summary": sound.summary}
            for sound in quietened.sounds
        ]

    def _work(self) -> None:
        while True:
            try:
                self._error = self._run(*self._waiting[0]) or self._error
            except OSError as error:
                self._error = f"cannot start drodetect quieten: {error}"
            with self._lock:
                self._waiting.popleft()
                if not self._waiting:
                    return

    def _run(self, event_id: str, on: bool) -> str | None:
        """Why it failed, if it did."""
        command = [sys.executable, "-m", "gnuradio.drodetect", "quieten", f"--log={self._log}"]
        command += [f"--audio-model={self._audio_model}" if on else "--undo", "--", event_id]
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as child:
            with suppress(ProcessLookupError):
                os.setpriority(os.PRIO_PROCESS, child.pid, os.nice(0) + _NICENESS)
            said = child.communicate()[1].splitlines() or ["drodetect quieten was stopped"]
        return said[-1].removeprefix("drodetect: ") if child.returncode else None
