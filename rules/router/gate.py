"""How likely a reading is to be right: one model for its intent, and one for its whole call."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from .reader import Guess
from .tagger import Floats

Signs: TypeAlias = Mapping[str, float]

BIAS = "bias"
_OWN = 0.7
"""The size of a sign that only one tool or parameter has. A smaller one is fitted more warily."""


def call_signs(reading: Guess) -> Signs:
    doubt = {"doubt": reading.doubt, "log doubt": math.log(max(reading.doubt, 1e-4))}
    marks = dict.fromkeys([*reading.marks, f"tool {reading.tool}"], _OWN)
    return {**reading.signs, **doubt, **marks, "values": len(reading.marks)}


@dataclass(frozen=True)
class ScoreGate:
    """Scores a guess from 0 to 1 by its signs, which are named numeric features."""

    units: Mapping[str, list[float]]
    """For the intent, a network with one hidden layer: the weight of each sign in each unit."""
    outputs: list[float]
    """The weight of each unit."""
    call: Signs
    """For the call, a logistic model: the weight of each sign."""

    @cached_property
    def _layers(self) -> tuple[Floats, Floats]:
        return np.array(list(self.units.values())), np.array(self.outputs)

    def of_intent(self, reading: Guess) -> float:
        hidden, outputs = self._layers
        signs = [1 if name == BIAS else reading.signs.get(name, 0) for name in self.units]
        return _chance(np.maximum(np.dot(signs, hidden), 0).dot(outputs))

    def score(self, reading: Guess) -> float:
        odds = sum(self.call.get(name, 0) * value for name, value in call_signs(reading).items())
        return self.of_intent(reading) * _chance(self.call[BIAS] + odds)


def _chance(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2
