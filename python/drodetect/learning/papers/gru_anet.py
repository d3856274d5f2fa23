"""The GRU-ANet paper's experiments, on its own split and on two that hold more out."""

import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...audio.mel import gru_anet_front_end
from ...decision.model import Model, ModelInfo, load_model, save_model
from ...errors import InputError
from ..data.examples import Examples, sound_examples
from ..data.splits import binary_classes, split_shares
from ..recipes.training_loop import Part, fit_network
from ..table import Table
from .gru_anet_noise import NoiseMixer, noise_sources
from .gru_anet_tables import NOISE_LEVELS_DB, NOISE_NETWORKS, PAPER, tables
from .study import Study
from .waveforms import Sound, Waveform, add_noise, in_batches, small_cut

SPLITS = ("random", "clip", "airframe")
_SHARES = (0.70, 0.15, 0.15)
_FRONT_END = gru_anet_front_end()

Rows = NDArray[np.intp]


def run(study: Study) -> list[Table]:
    sources = noise_sources(study.options["street_noise"], study.options["wind_noise"], study.seed)
    items = small_cut(study.listed, 4) if study.quick else study.listed
    waveform = Waveform(_FRONT_END.sample_rate_hz, _FRONT_END.window_s, _FRONT_END.shortest_s)
    sound = sound_examples(items, waveform, with_tail=True, cache=study.out / "cache")
    features = _features(np.arange(len(sound.features)), lambda rows: sound.features[rows])
    results = {}
    for split, parts in _splits(sound, study):

        @cache
        def noisy(source: str, level_db: int, rows: Rows = parts[2]) -> Sound:
            rng = np.random.default_rng([study.seed, list(sources).index(source)])
            mix = partial(_with_noise, sound.features, partial(sources[source], rng=rng), level_db)
            return _features(rows, mix)

        for network in study.options["networks"] or PAPER:
            conditions = {"clean": partial(features.__getitem__, parts[2])}
            if network in NOISE_NETWORKS:
                conditions |= {
                    f"{source} {level_db}": partial(noisy, source, level_db)
                    for source in sources
                    for level_db in NOISE_LEVELS_DB
                }
            name = f"{split.replace(' ', '-').replace('/', '-')}-{network}"
            experiment = partial(_experiment, study, name, network, sound, features, parts)
            results[split, network] = study.step(name, partial(experiment, conditions))
    return tables(results, study.options)


def _splits(sound: Examples, study: Study) -> Iterator[tuple[str, list[Rows]]]:
    """Each split's training, validation and test rows."""
    wanted = study.options["splits"] or SPLITS
    classes, kinds = binary_classes(sound.is_drone), sound.column("kind")
    airframes = np.unique(kinds[sound.is_drone])
    if "airframe" in wanted and (len(airframes) < 2 or "" in airframes):
        raise InputError(
            "holding airframes out needs two or more, named in every drone's kind; "
            "or choose --split random --split clip"
        )
    if "random" in wanted:
        order = np.random.default_rng(study.seed).permutation(len(classes))
        ends = np.round(np.cumsum(_SHARES)[:2] * len(order)).astype(int)
        yield "random", [np.sort(rows) for rows in np.split(order, ends)]
    # Negatives cut from one longer original stay together too.
    clips = np.where(sound.is_drone, sound.column("recording"), sound.column("group"))
    mixed = np.isin(sound.column("recording"), clips[sound.is_drone])
    clips = np.where(mixed, sound.column("recording"), clips)
    if "clip" in wanted:
        yield "clip", split_shares(clips, classes, _SHARES, study.seed, "recording")
    for airframe in airframes if "airframe" in wanted else ():
        held = np.isin(clips, clips[sound.is_drone & (kinds == airframe)])
        rest = np.flatnonzero(~held)
        parts = split_shares(clips[rest], classes[rest], _SHARES, study.seed, "recording")
        training, validation, test = (rest[part] for part in parts)
        seen = sound.is_drone[test]
        yield (
            f"{airframe} held out",
            [np.union1d(training, test[seen]), validation, np.union1d(test[~seen], held.nonzero())],
        )


def _with_noise(windows: Sound, draw: Callable[..., Sound], level_db: int, rows: Rows) -> Sound:
    return add_noise(windows[rows], draw((len(rows), windows.shape[1])), level_db)


def _features(rows: Rows, windows_of: Callable[[Rows], Sound]) -> Sound:
    return np.concatenate(
        [_FRONT_END.window_features(windows_of(batch)) for batch in in_batches(rows)]
    )


def _experiment(
    study: Study,
    name: str,
    network: str,
    sound: Examples,
    features: Sound,
    parts: list[Rows],
    conditions: dict[str, Any],
) -> dict[str, Any]:
    """Train one network, and score the test windows with its model file."""
    training, validation, test = (
        Part(features, rows, sound.is_drone[rows].astype(np.int64)) for rows in parts
    )
    augment = None
    if study.options["augment"]:
        augment = NoiseMixer(sound, training.rows, _FRONT_END, study.seed).features
    max_epochs = 1 if study.quick else study.options["max_epochs"]
    fitted = fit_network(
        network,
        2,
        training,
        validation,
        seed=study.seed,
        max_epochs=max_epochs,
        say=study.say,
        augment=augment,
    )
    path = study.out / "models" / f"{name}.onnx"
    path.parent.mkdir(exist_ok=True)
    info = ModelInfo(network, "audio", _FRONT_END.settings(), training={"seed": study.seed})
    save_model(fitted.graph(class_scores=False), info, path)
    model = load_model(path)
    return {
        "is_drone": test.classes > 0,
        "sizes": [len(rows) for rows in parts],
        "parameters": fitted.classifier.parameter_count,
        "inference_ms": _inference_ms(model, features[:1]),
        "validation_loss": fitted.validation_loss,
        "validation_accuracy": fitted.validation_accuracy,
        "epochs": fitted.epochs,
        **{condition: _scores(model, make()) for condition, make in conditions.items()},
    }


def _scores(model: Model, features: Sound) -> NDArray[np.float64]:
    batches = in_batches(np.arange(len(features)))
    return np.concatenate([model.scores(features[rows]) for rows in batches])


def _inference_ms(model: Model, window: Sound) -> float:
    times_s = []
    for _ in range(25):
        start_s = time.thread_time()
        model.scores(window)
        times_s.append(time.thread_time() - start_s)
    return 1e3 * float(np.median(times_s))
