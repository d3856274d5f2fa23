"""`drodetect train --recipe default`: the first stage, then the second on top of it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from ....audio.rotor_lines import SAMPLE_RATE_HZ, RotorLineFrontEnd
from ....decision.model import ModelInfo, load_model
from ....errors import InputError
from ....recordings.manifest import Item
from ...data.sensor_data import sound_windows
from ...progress import track
from ..onnx_export import export_graph
from ..recipe import Trained, TrainingOptions
from .clips import Clip, LabelledSound, clips_of, synthetic_excerpts, with_altered_copies
from .first_stage import FirstStage, split_planes
from .fitting import Schedule, drone_loss, fit
from .mixing import Batch, Ingredients, Mixer
from .second_stage import SecondStage
from .teacher import Teacher

EPOCHS = 50
"""Examples are drawn afresh, so an epoch is only a measure of effort, as below."""
_SYNTHETIC_EPOCHS = 10
_SYNTHETIC_PAIRS_PER_EPOCH = 400
_SYNTHETIC_STEPS_PER_EPOCH = 400
_FIRST_STEPS_PER_EPOCH = 300
_SECOND_STEPS_PER_EPOCH = 180
THRESHOLD = 3.0
"""Set on held-out sources, which a user's own few recordings cannot stand in for."""
POSSIBLE_MARGIN = -1.5
_FRONT_END = RotorLineFrontEnd(keep_level=True)
_PIECES = RotorLineFrontEnd(window_s=20.0, hop_s=20.0, first_s=20.0)
_HEARD = ("fingerprints", "group_fingerprints")


def train(items: Sequence[Item], options: TrainingOptions) -> Trained:
    teacher = Teacher(Path(options.teacher)) if options.teacher else None
    first, heard = _kept_first_stage(options.first_stage) if options.first_stage else (None, {})
    real = [c for item in track(items, "Reading") for c in real_clips(item, teacher, options.seed)]
    for name, is_drone in (("drone", True), ("drone-free", False)):
        if not any(clip.is_drone == is_drone for clip in real):
            raise InputError(f"the recipe default needs {name} sound, and the data set has none")
    epochs = options.max_epochs or EPOCHS
    options.say("Synthesising multirotors, and sounds that resemble them")
    pairs = _SYNTHETIC_PAIRS_PER_EPOCH * min(epochs, _SYNTHETIC_EPOCHS)
    plain = clips_of(synthetic_excerpts(pairs, options.seed), teacher)
    clips = (
        real + plain + clips_of(synthetic_excerpts(pairs // 3, options.seed, hard=True), teacher)
    )
    first = first or _learn_first_stage(plain, clips, epochs, options)
    network, losses = _learn_second_stage(first, clips, epochs, options)
    info = ModelInfo(
        "default",
        "audio",
        _FRONT_END.settings(),
        threshold=THRESHOLD,
        possible_margin=POSSIBLE_MARGIN,
        training={"curve": {"training_loss": losses}, **heard},
    )
    return Trained(_graph(network, ("score", "embedding")).SerializeToString(), info)


def real_clips(item: Item, teacher: Teacher | None, seed: int) -> list[Clip]:
    excerpts = (e for excerpt in real_excerpts(item) for e in with_altered_copies(excerpt, seed))
    return clips_of(excerpts, teacher)


def real_excerpts(item: Item) -> Iterator[LabelledSound]:
    """The item's labelled time in pieces, each wholly with or wholly without a drone."""
    edges_s = np.unique([*item.visits(), *item.labelled_spans])
    for batch in sound_windows(item.path, _PIECES, with_tail=True):
        start_s, samples = batch.spans_s[0, 0], batch.samples
        cuts = (edges_s - start_s) * SAMPLE_RATE_HZ
        cuts = cuts[(cuts > 0) & (cuts < len(samples))].astype(int)
        for first, piece in zip([0, *cuts], np.split(samples, cuts), strict=True):
            middle_s = start_s + (first + len(piece) / 2) / SAMPLE_RATE_HZ
            if len(piece) and item.is_labelled(middle_s):
                yield LabelledSound(piece, bool(item.has_drone(middle_s)), item.source, item.group)


def _kept_first_stage(name: str) -> tuple[FirstStage, dict[str, list[str]]]:
    """A model's first stage, and the fingerprints of what that model has heard."""
    model = load_model(name, sensor="audio")
    if model.info.recipe != "default":
        raise InputError(f"{name}: has no first stage, since its recipe is {model.info.recipe}")
    heard = {key: model.info.training.get(key, []) for key in _HEARD}
    return FirstStage.frozen(onnx.load(model.path).graph), heard


class _FirstStageAlone(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = FirstStage()

    def forward(self, features: Tensor) -> Tensor:
        score: Tensor = self.first(*split_planes(features)[0])[0]
        return score


def _learn_first_stage(
    synthetic: Sequence[Clip], clips: Sequence[Clip], epochs: int, options: TrainingOptions
) -> FirstStage:
    torch.manual_seed(options.seed)
    network = _FirstStageAlone()

    def objective(batch: Batch) -> tuple[Tensor, Tensor]:
        scores = network(torch.from_numpy(batch.features))
        return drone_loss(scores, batch, doubt=0.1), scores

    options.say("The first stage learns from synthetic sound")
    schedule = Schedule(
        _SYNTHETIC_STEPS_PER_EPOCH * min(epochs, _SYNTHETIC_EPOCHS), 32, (14, 22, 30)
    )
    mixer = Mixer(synthetic, Ingredients(shift_bands=16, mining=0.5), options.seed)
    fit(network, objective, mixer, schedule, options.say)
    options.say("The first stage learns from real and synthetic sound")
    schedule = Schedule(_FIRST_STEPS_PER_EPOCH * epochs, 32, (14, 22, 30, 30, 46))
    fit(network, objective, Mixer(clips, Ingredients(), options.seed + 1), schedule, options.say)
    return FirstStage.frozen(_graph(network, ("score",)).graph)


def _learn_second_stage(
    first: FirstStage, clips: Sequence[Clip], epochs: int, options: TrainingOptions
) -> tuple[SecondStage, list[float]]:
    options.say("The second stage learns from real and synthetic sound")
    torch.manual_seed(options.seed)
    network = SecondStage(first, bool(options.teacher))

    def objective(batch: Batch) -> tuple[Tensor, Tensor]:
        opinions = network.opinions(torch.from_numpy(batch.features))
        loss = drone_loss(opinions.line_score, batch, doubt=0.03, caution=1.5)
        loss += drone_loss(opinions.timbre_score, batch, doubt=0.03)
        loss += nn.functional.mse_loss(opinions.description, torch.from_numpy(batch.teaching))
        return loss, (opinions.first_score + opinions.line_score) / 2

    schedule = Schedule(_SECOND_STEPS_PER_EPOCH * epochs, 48, (14, 30, 46, 30, 46))
    mixer = Mixer(clips, Ingredients(), options.seed + 2)
    return network, fit(network, objective, mixer, schedule, options.say)


def _graph(network: nn.Module, outputs: Sequence[str]) -> onnx.ModelProto:
    example = torch.from_numpy(_FRONT_END.features(np.zeros(4 * SAMPLE_RATE_HZ, np.float32)))
    model = onnx.load_from_string(export_graph(network, example, outputs))
    model.graph.input[0].type.tensor_type.shape.dim[1].dim_param = "frames"
    return model
