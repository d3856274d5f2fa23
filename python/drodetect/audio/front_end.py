"""What every acoustic front end offers, how a model file names one, and how a stream uses it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..records import Origin
from .windows import FrameCache, WindowBatch, WindowSizes

# Name in a model file -> (module, class). A model cannot name any other code.
_FRONT_ENDS = {
    "mel": ("mel", "MelFrontEnd"),
    "rotor-lines": ("rotor_lines", "RotorLineFrontEnd"),
}


class FrontEnd(WindowSizes, Protocol):
    """Turns mono sound into a model's input. A window's features depend on its samples alone."""

    def settings(self) -> dict[str, Any]:
        """JSON for the model file: "name", and the constructor's keyword arguments."""

    def features(self, samples: NDArray[np.float32]) -> NDArray[np.float32]:
        """[windows, ...] for the whole windows that start at 0, hop_s, 2 hop_s and so on.

        Sound shorter than `window_s`, but at least `shortest_s`, gives one window.
        """


@runtime_checkable
class FrameWise(Protocol):
    """A front end whose features are its frames, so that overlapping windows can share them."""

    @property
    def frame_size(self) -> int: ...
    @property
    def frame_hop(self) -> int: ...
    def frames(self, samples: NDArray[np.float32]) -> NDArray[np.float32]:
        """[frames, ...] for the whole frames that start at 0, frame_hop and so on."""


class WindowFeatures(NamedTuple):
    values: Sequence[NDArray[np.float32]]
    """The model's input, for each channel that is scored."""
    start_s: float
    end_s: float
    channels: tuple[int, ...] = (0,)
    flat: bool = False
    """The sound is digital silence."""
    origin: Origin = "live"


class FeatureExtractor:
    """Follows one stream's batches of windows through a front end."""

    def __init__(self, front_end: FrontEnd) -> None:
        self._front_end = front_end
        self._caches: dict[int, FrameCache[NDArray[np.float32]]] | None = None
        if isinstance(front_end, FrameWise):
            frames, sizes = front_end.frames, (front_end.frame_size, front_end.frame_hop)
            self._caches = defaultdict(lambda: FrameCache(lambda mono: frames(mono[0]), *sizes))

    def extract(self, batch: WindowBatch) -> list[WindowFeatures]:
        channels = (self._features(batch.only([channel])) for channel in batch.channels)
        flat = bool((batch.tracks.min(axis=1) == batch.tracks.max(axis=1)).all())
        rows = zip(zip(*channels, strict=True), batch.spans_s.tolist(), strict=True)
        about = batch.channels, flat, batch.origin
        return [WindowFeatures(values, start_s, end_s, *about) for values, (start_s, end_s) in rows]

    def _features(self, mono: WindowBatch) -> NDArray[np.float32]:
        if self._caches is None:
            return self._front_end.features(mono.samples)
        return np.array(self._caches[mono.channels[0]].frames(mono))


def build_front_end(settings: Mapping[str, Any]) -> FrontEnd:
    """The inverse of `FrontEnd.settings`."""
    arguments = dict(settings)
    name = arguments.pop("name", None)
    if name not in _FRONT_ENDS:
        raise InputError(f"unknown audio front end {name!r}")
    module, kind = _FRONT_ENDS[name]
    front_end: FrontEnd = getattr(import_module(f".{module}", __package__), kind)(**arguments)
    return front_end
