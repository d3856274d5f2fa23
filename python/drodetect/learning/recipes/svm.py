"""A standardised support-vector machine, its ONNX graph, and its calibration."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from ..data.splits import binary_classes, require_units, round_robin_folds
from ..progress import track
from .calibration import balanced_weights
from .recipe import Trained, TrainingOptions, calibrated_info

MOST_WINDOWS_A_CLASS = 10_000
"""An SVM's cost grows with the square of its windows; beyond this they are sampled."""
FOLDS = 4
ONNX_OPSET = 17
_ONNX_IR_VERSION = 8  # The one that goes with the opset, so that older runtimes load the file.


class Svm:
    """Fitted on construction. The margin is positive for a drone."""

    def __init__(
        self,
        features: NDArray[Any],
        is_drone: NDArray[np.bool_],
        *,
        kernel: str,
        c: float = 1.0,
        groups: NDArray[Any] | None = None,
        columns: NDArray[np.intp] | None = None,
        relative: bool = False,
    ) -> None:
        """`groups` are weighted equally within a class. Only `columns` are ever looked at.

        `relative` measures each row from its least value, so that an offset changes nothing.
        """
        self._width, self._relative = features.shape[1], relative
        self._columns = np.arange(self._width) if columns is None else columns
        self._scaler = StandardScaler().fit(self._inputs(features))
        standard = self._standardise(features)
        self._gamma = 1 / (standard.shape[1] * (standard.var() or 1.0))  # scikit-learn's "scale"
        self._svc = SVC(kernel=kernel, C=c, gamma=self._gamma)
        self._svc.fit(standard, is_drone, sample_weight=balanced_weights(is_drone, groups))

    def scores(self, features: NDArray[Any]) -> NDArray[np.float64]:
        """Margins, one a row."""
        return np.asarray(self._svc.decision_function(self._standardise(features)))

    def _standardise(self, features: NDArray[Any]) -> NDArray[np.float64]:
        return np.asarray(self._scaler.transform(self._inputs(features)))

    def _inputs(self, features: NDArray[Any]) -> NDArray[np.float64]:
        chosen = features[:, self._columns].astype(np.float64)
        return chosen - chosen.min(axis=1, keepdims=True) if self._relative else chosen

    def graph(self) -> bytes:
        """Column choice, scaler and SVM as matrix products in double precision.

        ONNX's own SVM operator is single precision and visits one support vector at a time.
        """
        constants = {
            "columns": self._columns.astype(np.int64),
            "mean": self._scaler.mean_,
            "scale": self._scaler.scale_,
            "intercept": self._svc.intercept_,
        }
        node = helper.make_node
        nodes = [
            node("Gather", ["features", "columns"], ["chosen"], axis=1),
            node("Cast", ["chosen"], ["precise"], to=TensorProto.DOUBLE),
        ]
        if self._relative:
            nodes += [
                node("ReduceMin", ["precise"], ["level"], axes=[1]),
                node("Sub", ["precise", "level"], ["relative"]),
            ]
        nodes += [
            node("Sub", [nodes[-1].output[0], "mean"], ["centred"]),
            node("Div", ["centred", "scale"], ["standard"]),
        ]
        if self._svc.kernel == "linear":
            constants["weights"] = self._svc.coef_[0]
            nodes.append(node("MatMul", ["standard", "weights"], ["weighted"]))
        else:  # -gamma |x - s|^2 = 2 gamma x.s - gamma |s|^2 - gamma |x|^2
            support = self._svc.support_vectors_
            constants |= {
                "support": 2 * self._gamma * support.T,
                "support_term": -self._gamma * np.square(support).sum(axis=1),
                "gamma": np.array(self._gamma),
                "weights": self._svc.dual_coef_[0],
            }
            nodes += [
                node("Gemm", ["standard", "support", "support_term"], ["cross"]),
                node("ReduceSumSquare", ["standard"], ["length"], axes=[1]),
                node("Mul", ["length", "gamma"], ["own_term"]),
                node("Sub", ["cross", "own_term"], ["exponent"]),
                node("Exp", ["exponent"], ["kernel"]),
                node("MatMul", ["kernel", "weights"], ["weighted"]),
            ]
        nodes += [
            node("Add", ["weighted", "intercept"], ["margin"]),
            node("Cast", ["margin"], ["score"], to=TensorProto.FLOAT),
        ]
        graph = helper.make_graph(
            nodes,
            "svm",
            [helper.make_tensor_value_info("features", TensorProto.FLOAT, ["n", self._width])],
            [helper.make_tensor_value_info("score", TensorProto.FLOAT, ["n"])],
            [numpy_helper.from_array(value, name) for name, value in constants.items()],
        )
        opsets = [helper.make_opsetid("", ONNX_OPSET)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_ONNX_IR_VERSION)
        return bytes(model.SerializeToString())


Fit = tuple[Svm, NDArray[np.float32], Mapping[str, Any]]
"""An SVM, every window's features as it reads them, and their front end."""


def cross_validated(
    fit: Callable[[NDArray[np.intp]], Fit],
    is_drone: NDArray[np.bool_],
    units: NDArray[np.str_],
    options: TrainingOptions,
) -> Trained:
    """Calibrate on each fold's unseen units, then `fit` on all rows: none can be spared."""
    require_units(units, binary_classes(is_drone), 2, options.split_by)
    count = min(FOLDS, *(len(np.unique(units[own])) for own in (is_drone, ~is_drone)))
    folds = round_robin_folds(units, is_drone, count, options.seed)

    rng, sampled = np.random.default_rng(options.seed), np.zeros(len(folds), bool)
    for own in (is_drone, ~is_drone):
        sampled[rng.permutation(np.flatnonzero(own))[:MOST_WINDOWS_A_CLASS]] = True
    if not sampled.all():
        options.say(f"Fitting on a random {sampled.sum()} of the {len(sampled)} windows.")

    unseen = np.empty(len(folds))
    for fold in track(range(count), "Cross-validating"):
        svm, features, _ = fit(np.flatnonzero(sampled & (folds != fold)))
        unseen[folds == fold] = svm.scores(features[folds == fold])
    svm, _, front_end = fit(np.flatnonzero(sampled))
    return Trained(svm.graph(), calibrated_info(options, front_end, unseen, is_drone))
