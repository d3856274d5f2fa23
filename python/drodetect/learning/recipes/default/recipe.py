"""`drodetect train --recipe default`: synthetic sound first, then real and synthetic together."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict

import numpy as np
import onnx
import torch

from ....audio.rotor_lines import SAMPLE_RATE_HZ, RotorLineFrontEnd
from ....decision.model import ModelInfo
from ....errors import InputError
from ....recordings.manifest import Item
from ...data.sensor_data import sound_windows
from ...progress import track
from ..onnx_export import export_graph
from ..recipe import Trained, TrainingOptions
from .clips import Clip, synthetic_clips
from .fitting import fit
from .mixing import Ingredients, Mixer
from .network import RotorNet

EPOCHS = 50
"""Examples are drawn afresh, so an epoch is only a measure of effort, as below."""
_SYNTHETIC_EPOCHS = 10
_SYNTHETIC_PAIRS_PER_EPOCH = 400
_SYNTHETIC_STEPS_PER_EPOCH = 400
_MIXED_STEPS_PER_EPOCH = 300
_MIXED = Ingredients(shift_bands=24, mining=0.65)
THRESHOLD = 2.0
"""Set on held-out sources, which a user's own few recordings cannot stand in for."""
_FRONT_END = RotorLineFrontEnd()
_PIECES = RotorLineFrontEnd(window_s=20.0, hop_s=20.0, first_s=20.0)


def train(items: Sequence[Item], options: TrainingOptions) -> Trained:
    real = [clip for item in track(items, "Reading") for clip in real_clips(item)]
    for name, is_drone in (("drone", True), ("drone-free", False)):
        if not any(clip.is_drone == is_drone for clip in real):
            raise InputError(f"the recipe default needs {name} sound, and the data set has none")
    epochs = options.max_epochs or EPOCHS
    options.say("Synthesising multirotors, and sounds that resemble them")
    synthetic_epochs = min(epochs, _SYNTHETIC_EPOCHS)
    pairs = _SYNTHETIC_PAIRS_PER_EPOCH * synthetic_epochs
    plain = list(synthetic_clips(pairs, options.seed))
    hard = list(synthetic_clips(pairs // 3, options.seed, hard=True))
    network = learn_from_synthetic(plain, _SYNTHETIC_STEPS_PER_EPOCH * synthetic_epochs, options)
    learn_from_all(network, real + plain + hard, _MIXED_STEPS_PER_EPOCH * epochs, options)
    return export(network)


def real_clips(item: Item) -> Iterator[Clip]:
    """The item in pieces, each wholly with or wholly without a drone."""
    edges_s = np.ravel(item.visits(math.inf))
    for batch in sound_windows(item.path, _PIECES, with_tail=True):
        start_s, samples = batch.spans_s[0, 0], batch.samples
        cuts = (edges_s - start_s) * SAMPLE_RATE_HZ
        cuts = cuts[(cuts > 0) & (cuts < len(samples))].astype(int)
        for first, piece in zip([0, *cuts], np.split(samples, cuts), strict=True):
            is_drone = bool(item.has_drone(start_s + (first + len(piece) / 2) / SAMPLE_RATE_HZ))
            if len(piece) and (clip := Clip.of(piece, is_drone, item.source, item.group)):
                yield clip


def learn_from_synthetic(clips: Sequence[Clip], steps: int, options: TrainingOptions) -> RotorNet:
    options.say("Learning from synthetic sound")
    torch.manual_seed(options.seed)
    network = RotorNet()
    mixer = Mixer(clips, Ingredients(), options.seed)
    fit(network, mixer, steps, options.say, frame_counts=(14, 22, 30))
    return network


def learn_from_all(
    network: RotorNet, clips: Sequence[Clip], steps: int, options: TrainingOptions
) -> None:
    options.say("Learning from real and synthetic sound")
    torch.manual_seed(options.seed + 1)
    fit(network, Mixer(clips, _MIXED, options.seed + 1), steps, options.say, doubt=0.1)


def export(network: torch.nn.Module, front_end: RotorLineFrontEnd = _FRONT_END) -> Trained:
    """The network was trained on equally many of each class, so its score is already log-odds."""
    example = torch.from_numpy(front_end.features(np.zeros(4 * SAMPLE_RATE_HZ, np.float32)))
    graph = onnx.load_from_string(export_graph(network, example, ("score", "embedding")))
    graph.graph.input[0].type.tensor_type.shape.dim[1].dim_param = "frames"
    training = {"ingredients": asdict(_MIXED)}
    info = ModelInfo(
        "default", "audio", front_end.settings(), threshold=THRESHOLD, training=training
    )
    return Trained(graph.SerializeToString(), info)
