"""Finds where a request gives its arguments: a linear-chain conditional random field."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain, pairwise, repeat
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]

OUTSIDE = "O"
"""The label of a word that is in no value. `Bcity` begins a value for `city`; `Icity` goes on."""


class ValueSpan(NamedTuple):
    """The words that give one parameter its value."""

    parameter: str
    start: int
    end: int


@dataclass(frozen=True, eq=False)
class Tagger:
    labels: Sequence[str]
    cues: Sequence[str]
    weights: Floats
    """By cue and label."""
    transitions: Floats
    """By one word's label and the next word's."""

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {cue: row for row, cue in enumerate(self.cues)}

    @cached_property
    def _tables(self) -> tuple[Floats, Floats]:
        """The weights, with a last row for unknown cues; and the transitions, as factors."""
        padded = np.vstack([self.weights, np.zeros(len(self.labels))])
        return padded, np.exp(self.transitions.astype(np.float64))

    def tag(self, cues: list[list[str]]) -> tuple[list[ValueSpan], float]:
        """Each word's likeliest label, as spans, and the probability of those labels together."""
        weights, transitions = self._tables
        rows = np.fromiter(map(self._rows.get, chain.from_iterable(cues), repeat(-1)), np.intp)
        scores = weights.take(rows, 0).reshape(len(cues), -1, len(self.labels)).sum(1)
        factors = np.exp(scores - scores.max(1, keepdims=True))
        steps = list(transitions * factors[1:, None])
        forward = np.array([*accumulate(steps, np.ndarray.dot, initial=factors[0])])
        last = np.ones(len(self.labels))
        backward = [*accumulate(steps[::-1], lambda later, step: step.dot(later), initial=last)]
        path = (forward * backward[::-1]).argmax(1).tolist()
        weight = math.prod(step[pair] for step, pair in zip(steps, pairwise(path), strict=True))
        chance = factors[0, path[0]] * weight / forward[-1].sum()
        return _spans([self.labels[n] for n in path]), float(chance)


def _spans(labels: list[str]) -> list[ValueSpan]:
    spans: list[ValueSpan] = []
    for at, label in enumerate(labels):
        if label[0] == "I" and spans and (spans[-1].parameter, spans[-1].end) == (label[1:], at):
            spans[-1] = spans[-1]._replace(end=at + 1)
        elif label != OUTSIDE:
            spans.append(ValueSpan(label[1:], at, at + 1))
    return spans
