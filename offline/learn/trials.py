"""Trying a router on requests that it was not fitted on, and fitting its gate to the outcome."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle

import numpy as np

from ...core.values import digest
from ...rules.engine.text import CLOSING, Utterance
from ...rules.router.reader import Guess, IntentReader
from ...rules.router.tagger import Floats, Tagger
from .fitting import Sample, fit_reader
from .frames import Signature
from .gating import Tried, fit_gate, mean_gate

FOLDS = 5
STEPS = FOLDS + 1
_ENOUGH = 8_000
"""Folds are tried until about this many requests have been."""
_PER_FOLD, _PAIRS = 1_500, 600
"""The most strays and the most familiar requests that a fold gives the gate; and joined pairs."""
_HIDDEN = 50
"""All strays from hidden tools count for as much as this many real ones."""
_JOINTS = (" and ", ". ", ", also ", " and then ", ", ", " ")


@dataclass
class _Negatives:
    """Requests that the router should not take."""

    asked: int = 0
    passed: list[Tried] = field(default_factory=list)
    """Those to which no guard objected."""


class Trials:
    """`samples` are read by readers that never saw them. So are strays, which are the requests of
    tools that a reader was fitted without, and pairs of requests that are joined into one."""

    def __init__(
        self, samples: Sequence[Sample], tools: Mapping[str, Signature], tick: Callable[[], None]
    ) -> None:
        self._samples, self._tools = samples, tools
        # Requests with the same words share a fold, or a repeat would pass for a new request.
        folds = [int(digest(sample.frame.words), 16) % FOLDS for sample in samples]
        self.reader = fit_reader([sample for sample in samples if sample.teaches])
        tick()
        self.asked: set[int] = set()
        self.real: list[Tried] = []
        """Those of `asked` to which no guard objected."""
        self._familiar: list[Tried] = []
        self._strays, self._joined = _Negatives(), _Negatives()
        names = sorted({sample.intent.tool for sample in samples} - {""}, key=digest)
        for fold in range(FOLDS):
            held_out = [n for n, own in enumerate(folds) if own == fold]
            others = [s for s, own in zip(samples, folds, strict=True) if own != fold and s.teaches]
            reader = self.reader
            if _has_choice(others):
                if fold < math.ceil(FOLDS * _ENOUGH / len(samples)):
                    reader = fit_reader(others)
                    self.asked.update(held_out)
                    self.real += self._tried(reader, held_out, fold)
                self._hide(set(names[fold::FOLDS]), others, held_out, reader.taggers, fold)
            tick()
        lessons = self.real, self._familiar, self._strays.passed, self._joined.passed
        self._gates = [
            fit_gate(*([each for each in some if each.fold != fold] for some in lessons))
            for fold in range(FOLDS)
        ]
        self.gate = mean_gate(self._gates)
        self.scores = self._scores(self.real)

    def strays_taken(self, thresholds: Floats) -> Floats:
        """The traffic's own requests with no tool are real strays, so the more there are, the
        less the hidden tools count."""
        own = {n for n in self.asked if self._samples[n].frame.example.tool is None}
        real = _Negatives(len(own), [each for each in self.real if each.index in own])
        taken = real.asked * self._taken(real, thresholds)
        taken += _HIDDEN * self._taken(self._strays, thresholds)
        return taken / (real.asked + _HIDDEN)

    def joined_taken(self, thresholds: Floats) -> Floats:
        return self._taken(self._joined, thresholds)

    def _taken(self, negatives: _Negatives, thresholds: Floats) -> Floats:
        """The share at each threshold."""
        scores = np.sort(self._scores(negatives.passed))
        return (len(scores) - np.searchsorted(scores, thresholds)) / max(negatives.asked, 1)

    def _scores(self, tried: Sequence[Tried]) -> Floats:
        """Each request's score, from the gate that was fitted without its fold."""
        return np.array([self._gates[each.fold].score(each.reading) for each in tried])

    def _hide(
        self,
        tools: set[str],
        others: list[Sample],
        held_out: list[int],
        taggers: Mapping[str, Tagger],
        fold: int,
    ) -> None:
        """Fit a reader without `tools`, and try it on their requests, on the others' and on pairs.

        One reader takes all three kinds, or the gate would learn to tell readers apart.
        """
        if not _has_choice(rest := [s for s in others if s.intent.tool not in tools]):
            tools, rest = set(), others
        reader = fit_reader(rest, taggers)
        strays = [n for n, s in enumerate(self._samples) if s.intent.tool in tools][:_PER_FOLD]
        self._strays.asked += len(strays)
        self._strays.passed += self._tried(reader, strays, fold)
        familiar = [n for n in held_out if self._samples[n].intent.tool not in tools][:_PER_FOLD]
        self._familiar += self._tried(reader, familiar, fold)
        asking = [n for n in familiar if self._samples[n].frame.intent][: _PAIRS + 1]
        for n, m, joint in zip(asking, asking[1:], cycle(_JOINTS)):
            first, second = self._samples[n], self._samples[m]
            if first.frame.call == second.frame.call:
                continue
            self._joined.asked += 1
            text = first.utterance.text.rstrip(CLOSING) + joint + second.utterance.text
            # The worst case, in which the embedding takes no notice of the second request.
            if reading := self._read(reader, Utterance(text), first.vector):
                self._joined.passed.append(Tried(n, fold, reading))

    def _tried(self, reader: IntentReader, indexes: Iterable[int], fold: int) -> Iterator[Tried]:
        for n in indexes:
            sample = self._samples[n]
            if reading := self._read(reader, sample.utterance, sample.vector):
                call = self._tools[reading.tool].call(reading.arguments)
                has_tool = bool(sample.frame.call) and sample.frame.example.tool == reading.tool
                yield Tried(n, fold, reading, has_tool, call == sample.frame.call)

    def _read(
        self, reader: IntentReader, utterance: Utterance, vector: Floats | None
    ) -> Guess | None:
        reading = reader.read(utterance, self._tools.get, vector)
        return None if reading is None or reading.objection else reading


def _has_choice(samples: Iterable[Sample]) -> bool:
    return len({sample.intent for sample in samples}) > 1
