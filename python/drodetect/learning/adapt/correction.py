"""A site's correction to a model's score, as a function of the model's embedding.

It is a sum of bumps, each centred on a sound that the model got wrong, so it fades to nothing for
sounds unlike any that the site has offered. Only mistakes pull on it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from ...decision.model import Model
from .excerpts import ScoredWindows

_MARGIN = 2.0
"""Log-odds from the threshold at which a window counts as safely right."""
_MOST_WINDOWS = 6000
_WIDTH = 0.25
"""A bump's squared radius, as a share of the mean squared distance between two drones."""
_STIFFNESS = 0.3
_FLIGHT_SHARE = 0.25
_INAUDIBLE_MARGIN = -4.0
"""A flight's window below this is taken to hold no audible drone, whatever its label."""


@dataclass(frozen=True)
class Correction:
    centres: NDArray[np.float32]
    heights: NDArray[np.float64]
    radius_squared: float

    def scores(self, scored: ScoredWindows) -> NDArray[np.float64]:
        if not (len(scored) and len(self.centres)):
            return scored.scores
        bumps = _bumps(scored.embeddings, self.centres, self.radius_squared)
        return scored.scores + bumps @ self.heights


def corrected_graph(
    model: Model, corrections: Sequence[Correction], ceiling: float = math.inf
) -> bytes:
    """The model's ONNX graph, with the lowest of these and `ceiling` added to its score."""
    if not (corrections := [own for own in corrections if len(own.centres)]):
        return model.path.read_bytes()
    proto, slope = onnx.load_from_string(model.path.read_bytes()), model.info.slope
    prefix = f"site{len(proto.graph.node)}/"  # A site's model may be adapted again.
    for node in proto.graph.node:
        node.output[:] = [prefix + "before" if name == "score" else name for name in node.output]
    constants = {"ceiling": np.array(ceiling / slope)}
    nodes = [("Mul", ["embedding", "embedding"], "squares")]
    for n, own in enumerate(corrections):
        constants |= {
            f"cross{n}": 2 * own.centres.T / own.radius_squared,
            f"own{n}": np.full(own.centres.T.shape, -1 / own.radius_squared),
            f"offset{n}": -np.square(own.centres).sum(axis=1) / own.radius_squared,
            f"heights{n}": own.heights / slope,
        }
        nodes += [
            ("Gemm", ["embedding", f"cross{n}", f"offset{n}"], f"partial{n}"),
            ("Gemm", ["squares", f"own{n}", f"partial{n}"], f"exponents{n}"),
            ("Exp", [f"exponents{n}"], f"bumps{n}"),
            ("MatMul", [f"bumps{n}", f"heights{n}"], f"sum{n}"),
        ]
    nodes.append(("Min", ["ceiling", *(f"sum{n}" for n in range(len(corrections)))], "correction"))
    nodes.append(("Add", ["before", "correction"], "score"))
    for name, value in constants.items():
        tensor = numpy_helper.from_array(value.astype(np.float32), prefix + name)
        proto.graph.initializer.append(tensor)
    for operator, inputs, output in nodes:
        *sources, target = (
            name if name in ("embedding", "score") else prefix + name for name in (*inputs, output)
        )
        proto.graph.node.append(helper.make_node(operator, sources, [target]))
    return bytes(proto.SerializeToString())


def fit_correction(
    others: Sequence[ScoredWindows],
    flights: ScoredWindows,
    simulated: ScoredWindows,
    confusers: ScoredWindows,
    threshold: float,
    most_centres: int = 150,
) -> Correction:
    """Push the site's sounds down and its flights up.

    Simulated drones may not fall, nor simulated confusers rise: they stand for what the site has
    not heard yet.
    """
    nothing = Correction(np.empty((0, 0), np.float32), np.empty(0), 1.0)
    if len(simulated) < 2 or not simulated.embeddings.size:
        return nothing
    flights = flights[flights.scores > threshold + _INAUDIBLE_MARGIN]
    others = [_highest(scored) for scored in others if len(scored)]
    # Each demand: its windows, whether a target is a floor (1) or a ceiling (-1), and the targets.
    # A sound that stays a possible drone would alarm in the end, so it must fall below that too.
    quiet = threshold + min(-_MARGIN, (simulated.possible_margin or 0) - _MARGIN / 2)
    demands = [(scored, -1, np.full(len(scored), quiet)) for scored in others]
    demands.append((flights, 1, np.full(len(flights), threshold + _MARGIN / 2)))
    demands.append((simulated, 1, np.minimum(simulated.scores, threshold + _MARGIN)))
    demands.append((confusers, -1, np.maximum(confusers.scores, threshold - 2 * _MARGIN)))
    demands = [demand for demand in demands if len(demand[0])]
    embeddings = np.concatenate([scored.embeddings for scored, _, _ in demands])
    signs = np.concatenate([np.full(len(scored), sign) for scored, sign, _ in demands])
    shortfalls = signs * np.concatenate([targets - scored.scores for scored, _, targets in demands])
    # Raising scores invites false alarms, so flights count only as far as drone-free sound can
    # contradict them.
    flight_weight = min(1, _FLIGHT_SHARE * sum(map(len, others)) / max(len(flights), 1))
    weights = np.concatenate(
        [np.full(len(h), flight_weight if h is flights else 1) for h, _, _ in demands]
    )
    if not (shortfalls > 0).any():
        return nothing

    radius_squared = _WIDTH * 2 * float(simulated.embeddings.var(axis=0).sum()) + 1e-9
    centres = _spread_out(embeddings[shortfalls > 0], most_centres)
    bumps = signs[:, None] * _bumps(embeddings, centres, radius_squared)
    overlaps = _bumps(centres, centres, radius_squared) + 0.05 * np.eye(len(centres))

    def cost(heights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        left = np.maximum(shortfalls - bumps @ heights, 0)
        soft = np.sqrt(1 + left**2)  # Grows linearly, so that a wrong label cannot dominate.
        tension = _STIFFNESS * overlaps @ heights
        return weights @ soft + heights @ tension / 2, tension - (weights * left / soft) @ bumps

    best = minimize(
        cost, np.zeros(len(centres)), jac=True, method="L-BFGS-B", options={"maxiter": 200}
    )
    return Correction(centres, best.x, radius_squared)


def _highest(scored: ScoredWindows) -> ScoredWindows:
    return scored[scored.scores >= np.sort(scored.scores)[-_MOST_WINDOWS:][0]]


def _bumps(
    points: NDArray[np.float32], centres: NDArray[np.float32], radius_squared: float
) -> NDArray[np.float64]:
    return np.exp(-cdist(points, centres, "sqeuclidean") / radius_squared)


def _spread_out(points: NDArray[np.float32], most: int) -> NDArray[np.float32]:
    """Each next point is the farthest from those already chosen."""
    chosen: list[NDArray[np.float32]] = []
    distances = np.full(len(points), np.inf)
    while len(chosen) < most and distances.max() > 0:
        chosen.append(points[distances.argmax()])
        distances = np.minimum(distances, np.square(points - chosen[-1]).sum(axis=1))
    return np.array(chosen)
