"""How likely a reading is to be right: two logistic models, for the intent and for its values."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

from .reader import Reading

Signs: TypeAlias = Mapping[str, float]

BIAS = "bias"
_OWN = 0.7
"""The size of a sign that only one tool or parameter has. A smaller one is fitted more warily."""


def intent_signs(reading: Reading) -> Signs:
    return {**reading.signs, f"tool {reading.tool}": _OWN}


def value_signs(reading: Reading) -> Signs:
    doubt = {"doubt": reading.doubt, "log doubt": math.log(max(reading.doubt, 1e-4))}
    marks = dict.fromkeys(reading.marks, _OWN)
    return {**intent_signs(reading), **doubt, **marks, "values": len(marks)}


@dataclass(frozen=True)
class Gate:
    intent: Signs
    """The weight of each sign."""
    values: Signs

    def of_intent(self, reading: Reading) -> float:
        return _chance(self.intent, intent_signs(reading))

    def score(self, reading: Reading) -> float:
        return self.of_intent(reading) * _chance(self.values, value_signs(reading))


def _chance(weights: Signs, signs: Signs) -> float:
    odds = weights[BIAS] + sum(weights.get(name, 0) * value for name, value in signs.items())
    return (1 + math.tanh(odds / 2)) / 2
