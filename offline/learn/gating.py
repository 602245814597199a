"""Fitting a router's gate to how its readings turned out."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from ...rules.router.gate import BIAS, ScoreGate, Signs, call_signs
from ...rules.router.reader import Guess

_STRAY_WEIGHT = 0.15
"""What strays count for together, as a share of the familiar requests."""
_JOINED_WEIGHT = 0.5
"""What each joined pair counts for."""
_UNITS, _DECAY = 16, 25
_FEW = 5
"""With fewer outcomes of one kind, nothing is fitted, and these weights stand in."""
_USUAL_UNITS = {"margin": [6.0, 0], "top": [2.0, 0], "strange": [-6.0, 0], BIAS: [0.0, 2]}
_USUAL_CALL = {"doubt": -20, BIAS: 10}


@dataclass(frozen=True, slots=True)
class Tried:
    """A request to which no guard objected."""

    index: int
    fold: int
    reading: Guess
    has_tool: bool = False
    is_right: bool = False


def fit_gate(
    real: Sequence[Tried],
    familiar: Sequence[Tried],
    strays: Sequence[Tried],
    joined: Sequence[Tried],
) -> ScoreGate:
    """The call's model learns from the `real` requests, and the intent's from the others."""
    weight = min(_STRAY_WEIGHT * len(familiar) / max(len(strays), 1), 1)
    weights = [1.0] * len(familiar) + [weight] * len(strays) + [_JOINED_WEIGHT] * len(joined)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return ScoreGate(*_network([*familiar, *strays, *joined], weights), _logistic(real))


def mean_gate(gates: Sequence[ScoreGate]) -> ScoreGate:
    """A gate whose log odds are the mean of these gates'."""
    units = {
        name: [w for gate in gates for w in gate.units.get(name, [0.0] * len(gate.outputs))]
        for name in sorted({name for gate in gates for name in gate.units})
    }
    call = {
        name: sum(gate.call.get(name, 0) for gate in gates) / len(gates)
        for name in sorted({name for gate in gates for name in gate.call})
    }
    return ScoreGate(units, [w / len(gates) for gate in gates for w in gate.outputs], call)


def _network(
    tried: Sequence[Tried], weights: list[float]
) -> tuple[dict[str, list[float]], list[float]]:
    outcomes = [each.has_tool for each in tried]
    if _is_one_sided(outcomes):
        return _USUAL_UNITS, [1, -1]
    names = list(tried[0].reading.signs)
    signs = np.array([list(each.reading.signs.values()) for each in tried])
    scaler = StandardScaler().fit(signs)
    network = MLPClassifier(_UNITS, solver="lbfgs", alpha=_DECAY, max_iter=100, random_state=0)
    network.fit(scaler.transform(signs), outcomes, weights)
    hidden = network.coefs_[0] / scaler.scale_[:, None]
    hidden = np.vstack([hidden, network.intercepts_[0] - scaler.mean_ @ hidden])
    # One more unit, which is always 1, carries the output's bias.
    hidden = np.column_stack([hidden, [0] * len(names) + [1]])
    outputs = np.append(network.coefs_[1], network.intercepts_[1])
    units = dict(zip([*names, BIAS], hidden.round(4).tolist(), strict=True))
    return units, outputs.round(4).tolist()


def _logistic(tried: Sequence[Tried]) -> Signs:
    outcomes = [each.is_right for each in tried]
    if _is_one_sided(outcomes):
        return _USUAL_CALL
    table = (names := DictVectorizer()).fit_transform(call_signs(each.reading) for each in tried)
    table.indices, table.indptr = table.indices.astype(np.int32), table.indptr.astype(np.int32)
    fitted = LogisticRegression(C=2, solver="liblinear", intercept_scaling=10, random_state=0)
    fitted.fit(table, outcomes)
    found = zip([*names.feature_names_, BIAS], [*fitted.coef_[0], *fitted.intercept_], strict=True)
    return {name: round(float(weight), 4) for name, weight in found}


def _is_one_sided(outcomes: list[bool]) -> bool:
    return min(outcomes.count(True), outcomes.count(False)) < _FEW
