"""What every acoustic front end offers, and how a model file names one."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError

# Name in a model file -> (module, class). A model cannot name any other code.
_FRONT_ENDS = {
    "mel": ("mel", "MelFrontEnd"),
    "rotor-lines": ("rotor_lines", "RotorLineFrontEnd"),
}


class FrontEnd(Protocol):
    """Turns mono sound into a model's input. A window's features depend on its samples alone."""

    @property
    def sample_rate_hz(self) -> int: ...
    @property
    def window_s(self) -> float: ...
    @property
    def hop_s(self) -> float:
        """From the start of one window to the start of the next."""

    @property
    def shortest_s(self) -> float:
        """The least sound that gets a score."""

    def settings(self) -> dict[str, Any]:
        """JSON for the model file: "name", and the constructor's keyword arguments."""

    def features(self, samples: NDArray[np.float32]) -> NDArray[np.float32]:
        """[windows, ...] for the whole windows that start at 0, hop_s, 2 hop_s and so on.

        Sound shorter than `window_s`, but at least `shortest_s`, gives one window.
        """


def build_front_end(settings: Mapping[str, Any]) -> FrontEnd:
    """The inverse of `FrontEnd.settings`."""
    arguments = dict(settings)
    name = arguments.pop("name", None)
    if name not in _FRONT_ENDS:
        raise InputError(f"unknown audio front end {name!r}")
    module, kind = _FRONT_ENDS[name]
    front_end: FrontEnd = getattr(import_module(f".{module}", __package__), kind)(**arguments)
    return front_end
