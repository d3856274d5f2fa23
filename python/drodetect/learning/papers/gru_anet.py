"""The GRU-ANet paper's experiments, on its own split and on two that hold more out."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...audio.front_end import build_front_end
from ...audio.mel import gru_anet_front_end
from ...decision.model import Model, ModelInfo, load_model, save_model
from ...errors import InputError
from ...formats import Format
from ..data.duplicates import distinct, group_fingerprint
from ..data.examples import Examples, sound_examples
from ..data.splits import binary_classes, split_shares
from ..evaluation.metrics import Confusion, Ranking
from ..recipes.training_loop import Part, fit_network
from ..table import Table
from .gru_anet_noise import NoiseMixer, noise_sources
from .gru_anet_tables import NOISE_LEVELS_DB, NOISE_NETWORKS, PAPER, Result, tables
from .study import Study
from .waveforms import Sound, Waveform, add_noise, in_batches, small_cut

SPLITS = ("random", "clip", "airframe")
PATIENCE_EPOCHS = 8
"""About as many as it takes to draw each of Al-Emadi's drone-free windows once."""
_RESULT = Format("result", 1)
_SHARES = (0.70, 0.15, 0.15)
_FRONT_END = gru_anet_front_end()

Rows = NDArray[np.intp]


def run(study: Study) -> list[Table]:
    """Make the runs that the options ask for. The tables show all that the folder holds."""
    options = study.options
    models = [_comparable_model(path) for path in options["models"]]
    networks = options["networks"] or (() if models else PAPER)
    items = small_cut(study.listed, 4) if study.quick else study.listed
    # The paper keeps its duplicates; one copy's fingerprint serves for all.
    marked = {item.path: item for item in distinct(items, "audio", lambda _: None)}
    items = [marked.get(item.path, item) for item in items]
    waveform = Waveform(_FRONT_END.sample_rate_hz, _FRONT_END.window_s, _FRONT_END.shortest_s)
    sound = sound_examples(items, waveform, with_tail=True, cache=study.out / "cache")
    for seed in range(study.seed, study.seed + options["repeats"]):
        for split, parts in _splits(sound, options["splits"] or SPLITS, seed):
            trial = _Trial(study, sound, split, parts, seed)
            for network in networks:
                trial.train(network)
            for model in models:
                trial.compare(model)
    kept = sorted(study.out.glob("steps/*.json"))
    return tables([_RESULT.read(path, Result) for path in kept], options)


def _comparable_model(path: Path) -> Model:
    model = load_model(path, sensor="audio")
    front_end = build_front_end(model.info.front_end)
    if front_end.sample_rate_hz != _FRONT_END.sample_rate_hz or front_end.shortest_s > 1:
        raise InputError(f"{path}: cannot score the paper's windows, 1 s at 16 kHz")
    return model


def _splits(sound: Examples, wanted: Sequence[str], seed: int) -> Iterator[tuple[str, list[Rows]]]:
    """Each split's training, validation and test rows."""
    classes, kinds = binary_classes(sound.is_drone), sound.column("kind")
    airframes = np.unique(kinds[sound.is_drone])
    if "airframe" in wanted and (len(airframes) < 2 or "" in airframes):
        raise InputError(
            "holding airframes out needs two or more, named in every drone's kind; "
            "or choose --split random --split clip"
        )
    if "random" in wanted:
        order = np.random.default_rng(seed).permutation(len(classes))
        ends = np.round(np.cumsum(_SHARES)[:2] * len(order)).astype(int)
        yield "random", [np.sort(rows) for rows in np.split(order, ends)]
    # Negatives cut from one longer original stay together too.
    clips = np.where(sound.is_drone, sound.column("recording"), sound.column("group"))
    mixed = np.isin(sound.column("recording"), clips[sound.is_drone])
    clips = np.where(mixed, sound.column("recording"), clips)
    if "clip" in wanted:
        yield "clip", split_shares(clips, classes, _SHARES, seed, "recording")
    for airframe in airframes if "airframe" in wanted else ():
        held = np.isin(clips, clips[sound.is_drone & (kinds == airframe)])
        rest = np.flatnonzero(~held)
        parts = split_shares(clips[rest], classes[rest], _SHARES, seed, "recording")
        training, validation, test = (rest[part] for part in parts)
        seen = sound.is_drone[test]
        yield (
            f"{airframe} held out",
            [np.union1d(training, test[seen]), validation, np.union1d(test[~seen], held.nonzero())],
        )


class _Trial:
    """One split at one seed: its networks' training, and their test."""

    def __init__(
        self, study: Study, sound: Examples, split: str, parts: list[Rows], seed: int
    ) -> None:
        self._study, self._sound, self._split, self._seed = study, sound, split, seed
        self._training, self._validation, self._test = parts
        options = study.options
        self._noises = noise_sources(options["street_noise"], options["wind_noise"], seed)

    def train(self, network: str) -> None:
        """Go on from where an earlier run was stopped, or reached its limit on the epochs."""
        study, augment = self._study, self._study.options["augment"]
        max_epochs = 1 if study.quick else study.options["max_epochs"]
        detector = f"{network} with noise" if augment else network
        path = self._step(detector)
        earlier = _RESULT.read(path, Result) if path.exists() else None
        if earlier and (earlier.converged or earlier.epochs >= (max_epochs or np.inf)):
            study.say(f"{path.stem}: done before")
            return
        study.say(f"{path.stem}: running")
        windows = self._sound.features
        features = _features(np.arange(len(windows)), windows.__getitem__)
        training, validation = (
            Part(features, rows, self._sound.is_drone[rows].astype(np.int64))
            for rows in (self._training, self._validation)
        )
        mix = None
        if augment:
            mix = NoiseMixer(self._sound, training.rows, self._seed).windows
            rng = np.random.default_rng(self._seed)
            features[validation.rows] = _features(validation.rows, partial(mix, rng=rng))
        fitted = fit_network(
            network,
            training,
            validation,
            windows_a_class=int(np.bincount(training.classes).min()),
            patience_epochs=PATIENCE_EPOCHS,
            max_epochs=max_epochs,
            seed=self._seed,
            say=study.say,
            augment=mix and (lambda rows, rng: _FRONT_END.window_features(mix(rows, rng))),
            checkpoint=path.with_suffix(".checkpoint"),
        )
        items = self._sound.items_of(np.union1d(self._training, self._validation))
        record = {
            "seed": self._seed,
            "curve": fitted.curve,
            "sources": sorted({item.source for item in items}),
            "fingerprints": sorted({item.fingerprint for item in items} - {""}),
            "group_fingerprints": sorted({group_fingerprint(item) for item in items}),
        }
        model_path = study.out / "models" / f"{path.stem}.onnx"
        model_path.parent.mkdir(exist_ok=True)
        info = ModelInfo(network, "audio", _FRONT_END.settings(), training=record)
        save_model(fitted.graph(class_scores=False), info, model_path)
        self._score(
            detector,
            model := load_model(model_path),
            _FRONT_END.window_features,
            noisy=network in NOISE_NETWORKS,
            curve=fitted.curve,
            converged=fitted.converged,
            parameters=fitted.classifier.parameter_count,
            inference_ms=_inference_ms(model, features[:1]),
        )

    def compare(self, model: Model) -> None:
        """Give the same test to a model that was trained elsewhere."""
        heard = set(model.info.training.get("fingerprints", ()))
        if not heard:
            self._study.say(f"Warning: {model.path} does not say whether it trained on these.")
        if any(item.fingerprint in heard for item in self._sound.items_of(self._test)):
            raise InputError(f"{model.path}: was trained on recordings that it would be tested on")
        if not self._step(model.identity).exists():
            front_end = build_front_end(model.info.front_end)

            def features_of(windows: Sound) -> Sound:
                return np.concatenate([front_end.features(window) for window in windows])

            self._score(model.identity, model, features_of, noisy=True)

    def _step(self, detector: str) -> Path:
        name = f"{self._split} {detector} {self._seed}".replace(" ", "-").replace("/", "-")
        (self._study.out / "steps").mkdir(exist_ok=True)
        return self._study.out / "steps" / f"{name}.json"

    def _score(
        self,
        detector: str,
        model: Model,
        features_of: Callable[[Sound], Sound],
        *,
        noisy: bool,
        **training: Any,
    ) -> None:
        """Score the test windows. The paper adds noise to them on its own split."""
        is_drone = self._sound.is_drone[self._test]

        def margins(changed: Callable[[Sound], Sound]) -> NDArray[np.float64]:
            batches = (changed(self._sound.features[rows]) for rows in in_batches(self._test))
            scores = np.concatenate([model.scores(features_of(batch)) for batch in batches])
            return scores - model.info.threshold

        clean = margins(np.asarray)
        counts = {"clean": Confusion.of(is_drone, clean >= 0)}
        noises = self._noises if noisy and self._split == "random" else {}
        for (index, noise), level_db in product(enumerate(noises), NOISE_LEVELS_DB):
            draw = partial(noises[noise], rng=np.random.default_rng([self._seed, index]))
            detected = margins(partial(_with_noise, draw, level_db)) >= 0
            counts[f"{noise} {level_db}"] = Confusion.of(is_drone, detected)
        result = Result(
            split=self._split,
            detector=detector,
            seed=self._seed,
            windows=(len(self._training), len(self._validation), len(self._test)),
            counts=counts,
            roc_auc=Ranking(is_drone, clean).figures()["roc_auc"],
            **training,
        )
        _RESULT.write(self._step(detector), result)


def _with_noise(draw: Callable[..., Sound], level_db: int, windows: Sound) -> Sound:
    return add_noise(windows, draw(windows.shape), level_db)


def _features(rows: Rows, windows_of: Callable[[Rows], Sound]) -> Sound:
    return np.concatenate(
        [_FRONT_END.window_features(windows_of(batch)) for batch in in_batches(rows)]
    )


def _inference_ms(model: Model, window: Sound) -> float:
    times_s = []
    for _ in range(25):
        start_s = time.thread_time()
        model.scores(window)
        times_s.append(time.thread_time() - start_s)
    return 1e3 * float(np.median(times_s))
