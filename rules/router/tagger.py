"""Finds where a request gives its arguments: a linear-chain conditional random field."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]

OUTSIDE = "O"
"""The label of a word that is in no value. `Bcity` begins a value for `city`; `Icity` goes on."""


class Span(NamedTuple):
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
        return padded.astype(np.float32), np.exp(self.transitions.astype(np.float64))

    def tag(self, cues: list[list[str]]) -> tuple[list[Span], float]:
        """The likeliest reading of words with these cues, and its probability."""
        weights, transitions = self._tables
        row = self._rows.get
        scores = weights[[[row(cue, -1) for cue in word] for word in cues]].sum(1, np.float64)
        factors = np.exp(scores - scores.max(1, keepdims=True))
        best = total = factors[0]
        bests = [best]
        for factor in factors[1:]:
            best = (best[:, None] * transitions).max(0) * factor
            total = total.dot(transitions) * factor
            bests.append(best)
        path = [int(best.argmax())]
        for earlier in reversed(bests[:-1]):
            path.append(int((earlier * transitions[:, path[-1]]).argmax()))
        return _spans([self.labels[n] for n in reversed(path)]), float(best.max() / total.sum())


def _spans(labels: list[str]) -> list[Span]:
    spans: list[Span] = []
    for at, label in enumerate(labels):
        if label[0] == "I" and spans and (spans[-1].parameter, spans[-1].end) == (label[1:], at):
            spans[-1] = spans[-1]._replace(end=at + 1)
        elif label != OUTSIDE:
            spans.append(Span(label[1:], at, at + 1))
    return spans
