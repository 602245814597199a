"""Trying a router on requests that it was not fitted on, and fitting its gate to the outcome."""

import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from ...core.values import digest
from ...rules.engine.text import CLOSING, Utterance
from ...rules.router.gate import BIAS, Gate, Signs, intent_signs, value_signs
from ...rules.router.reader import Reader, Reading
from ...rules.router.tagger import Floats
from .fitting import Sample, fit_reader
from .frames import Signature

FOLDS, HIDINGS = 5, 2
STEPS = FOLDS + HIDINGS + 1
_JOINED = 300
"""Pairs of requests that are made into one, in each fold."""
_JOINTS = (" and ", ". ", ", also ", " and then ")
_STRAY_WEIGHT = 0.2
"""What strays count for together when the gate is fitted, as a share of the real ones."""


@dataclass(frozen=True, slots=True)
class Tried:
    """A request to which no guard objected."""

    index: int
    reading: Reading
    has_tool: bool = False
    is_right: bool = False


class Trials:
    """`samples` are read by readers that never saw them. So are strays, which are the requests of
    tools that a reader was fitted without, and pairs of requests that are joined into one."""

    def __init__(
        self, samples: Sequence[Sample], tools: Mapping[str, Signature], tick: Callable[[], None]
    ) -> None:
        self._samples, self._tools = samples, tools
        # Requests with the same words share a fold, or a repeat would pass for a new request.
        self._folds = [int(digest(sample.frame.words), 16) % FOLDS for sample in samples]
        self.reader = fit_reader([sample for sample in samples if sample.teaches])
        tick()
        self.real: list[Tried] = []
        self._joined: list[Tried] = []
        self._strays: list[Tried] = []
        self._hidden: Counter[str] = Counter()
        self._pairs = 0
        for fold in range(FOLDS):
            self._try(fold)
            tick()
        names = sorted({sample.intent.tool for sample in samples} - {""}, key=digest)
        for turn in range(HIDINGS):
            self._hide(set(names[turn::FOLDS]))
            tick()
        self.gate = self._gate(self.real)
        scores: dict[int, float] = {}
        for fold in range(FOLDS):
            gate = self._gate([each for each in self.real if self._folds[each.index] != fold])
            own = (each for each in self.real if self._folds[each.index] == fold)
            scores |= {each.index: gate.score(each.reading) for each in own}
        self.scores = np.array([scores[each.index] for each in self.real])
        """Of each of `real`, by a gate that never saw it either."""

    def strays_taken(self, thresholds: Floats) -> Floats:
        """The share at each threshold, without the quarter of tools whose strays score highest.

        Those have a near twin among the other tools, so their requests are not far off.
        """
        by_tool: dict[str, list[Tried]] = {tool: [] for tool in self._hidden}
        for each in self._strays:
            by_tool[self._samples[each.index].intent.tool].append(each)
        shares = [self._taken(own, thresholds) / self._hidden[t] for t, own in by_tool.items()]
        ranked = np.sort(shares or [np.zeros(len(thresholds))], axis=0)
        share: Floats = ranked[: max(len(shares) * 3 // 4, 1)].mean(0)
        return share

    def joined_taken(self, thresholds: Floats) -> Floats:
        return self._taken(self._joined, thresholds) / max(self._pairs, 1)

    def _taken(self, tried: Sequence[Tried], thresholds: Floats) -> Floats:
        scores = np.sort([self.gate.score(each.reading) for each in tried])
        return (len(scores) - np.searchsorted(scores, thresholds)).astype(float)

    def _try(self, fold: int) -> None:
        numbered = list(zip(self._samples, self._folds, strict=True))
        others = [sample for sample, own in numbered if own != fold and sample.teaches]
        if len({sample.intent for sample in others}) < 2:
            return
        reader = fit_reader(others)
        held_out = [n for n, own in enumerate(self._folds) if own == fold]
        for n in held_out:
            sample = self._samples[n]
            if reading := self._read(reader, sample.utterance, sample.vector):
                call = self._tools[reading.tool].call(reading.arguments)
                has_tool = bool(sample.frame.call) and sample.frame.example.tool == reading.tool
                self.real.append(Tried(n, reading, has_tool, call == sample.frame.call))
        asking = [n for n in held_out if self._samples[n].frame.intent][: _JOINED + 1]
        for n, m, joint in zip(asking, asking[1:], cycle(_JOINTS)):
            first, second = self._samples[n], self._samples[m]
            if first.frame.call == second.frame.call:
                continue
            self._pairs += 1
            text = first.utterance.text.rstrip(CLOSING) + joint + second.utterance.text
            # The worst case, in which the embedding takes no notice of the second request.
            if reading := self._read(reader, Utterance(text), first.vector):
                self._joined.append(Tried(n, reading))

    def _hide(self, tools: set[str]) -> None:
        others = [s for s in self._samples if s.teaches and s.intent.tool not in tools]
        if not tools or len({sample.intent for sample in others}) < 2:
            return
        reader = fit_reader(others, self.reader.taggers)
        for n, sample in enumerate(self._samples):
            if sample.intent.tool in tools:
                self._hidden[sample.intent.tool] += 1
                if reading := self._read(reader, sample.utterance, sample.vector):
                    self._strays.append(Tried(n, reading))

    def _read(self, reader: Reader, utterance: Utterance, vector: Floats | None) -> Reading | None:
        reading = reader.read(utterance, self._tools.get, vector)
        return None if reading is None or reading.objection else reading

    def _gate(self, real: Sequence[Tried]) -> Gate:
        signs = [intent_signs(each.reading) for each in real]
        # Without their tool, since chance decides which tool takes them.
        signs += [intent_signs(replace(each.reading, tool="")) for each in self._strays]
        weight = min(_STRAY_WEIGHT * len(real) / max(len(self._strays), 1), 1)
        weights = [1.0] * len(real) + [weight] * len(self._strays)
        outcomes = [each.has_tool for each in real] + [False] * (len(signs) - len(real))
        with_tool = [each for each in real if each.has_tool]
        return Gate(
            _logistic(signs, outcomes, weights, {"margin": 6, "top": 2, "strange": -6, BIAS: -2}),
            _logistic(
                [value_signs(each.reading) for each in with_tool],
                [each.is_right for each in with_tool],
                None,
                {"doubt": -20, BIAS: 10},
            ),
        )


def _logistic(
    signs: list[Signs], outcomes: list[bool], weights: list[float] | None, usual: Signs
) -> Signs:
    """The `usual` weights where too few outcomes differ to fit any."""
    if min(outcomes.count(True), outcomes.count(False)) < 5:
        return usual
    table = (names := DictVectorizer()).fit_transform(signs)
    table.indices, table.indptr = table.indices.astype(np.int32), table.indptr.astype(np.int32)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fitted = LogisticRegression(C=2, solver="liblinear", intercept_scaling=10, random_state=0)
        fitted.fit(table, outcomes, weights)
    found = zip([*names.feature_names_, BIAS], [*fitted.coef_[0], *fitted.intercept_], strict=True)
    return {name: round(float(weight), 4) for name, weight in found}
