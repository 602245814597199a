"""Key words: the few that, within an intent's vocabulary, settle the call."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import pairwise
from operator import or_
from typing import TypeAlias

from ...rules.engine.automaton import members
from ...rules.engine.text import has_unspaced
from ...rules.router.guards import is_reply
from .evidence import Evidence
from .frames import Frame, SaidArgument
from .grammar import Grammar
from .values import Takes
from .words import FILLERS

Keys: TypeAlias = frozenset[str]
"""Words, and parameters in braces."""
Groups: TypeAlias = frozenset[Keys]
"""One key of each group must occur."""

MIN_SUPPORT = 3
MAX_KEYS = 3
PURITY = 0.85
"""Of all requests with a rule's key words, whatever else they say, this share has its intent."""
_MAX_CANDIDATES = 80


@dataclass
class Trial:
    """Where an intent's grammar accounted for every word of a request that it had not seen."""

    evidence: Evidence = field(default_factory=Evidence)
    filled: dict[str, int] = field(default_factory=lambda: defaultdict(int))
    """By parameter in braces, the requests in which its slot was filled."""


class Index:
    """Which requests have each word and each value, whatever their intent."""

    def __init__(self, frames: Sequence[Frame]) -> None:
        self.words: dict[str, int] = defaultdict(int)
        self._values: dict[str, tuple[SaidArgument, list[int]]] = {}
        for index, frame in enumerate(frames):
            compounds = (a + b for a, b in pairwise(frame.words) if has_unspaced(a))
            for word in {*frame.words, *frame.plain, *compounds}:
                self.words[word] |= 1 << index
            for said in frame.slots:
                self._values.setdefault(said.words, (said, []))[1].append(index)

    def with_value(self, takes: Takes) -> int:
        taken = {n for said, some in self._values.values() if takes.accepts(said) for n in some}
        return sum(1 << index for index in taken)


@dataclass
class KeySearch:
    """Looks for the sets of key words that settle one intent."""

    frames: Sequence[Frame]
    index: Index
    grammar: Grammar
    trial: Trial
    own: int
    """The requests that have this intent."""
    common: set[str]

    def rules(self) -> dict[Groups, Evidence]:
        """The fewest sets of key words that cover what can be covered."""
        right = self.trial.evidence.right
        candidates = self._candidates()
        found = dict(self._sound(frozenset(), -1, -1, candidates))
        chosen = {}
        while found:
            # A common word among the keys is more likely chance than meaning.
            best = max(
                found,
                key=lambda k: (found[k].right & right).bit_count() / 2 ** len(k & self.common),
            )
            evidence = found.pop(best)
            if not evidence.right & right:
                break
            right &= ~evidence.right
            # A key that all of these requests have can be required without losing any.
            always = {k for k in candidates if not evidence.right & ~self._requests(k)}
            keys = best
            for key in sorted(always - self.common):
                keys |= set() if _overlaps(key, keys) else {key}
            for key in keys:
                evidence &= self._requests(key)
            groups = frozenset(frozenset([key]) for key in keys)
            if asking := self._asking(keys, evidence, candidates):
                groups |= {asking}
                evidence &= reduce(or_, map(self._requests, asking))
            if evidence.is_shared(self.frames):
                chosen[groups] = evidence
        return _merged(chosen)

    def _asking(self, keys: Keys, evidence: Evidence, candidates: Sequence[str]) -> Keys:
        """If the keys only name a thing, as in "order O-7": the words that said what to do with it.

        There are none to demand where people do ask by naming the thing alone.
        """
        naming = {key for key in keys if key[0] != "{"} - FILLERS
        if not (naming <= self.grammar.nouns and any(key[0] == "{" for key in keys)):
            return frozenset()
        empty = keys | FILLERS
        bare = sum(empty.issuperset(self.frames[n].plain) for n in members(evidence.right))
        if bare >= MIN_SUPPORT:
            return frozenset()
        words = [w for w in candidates if w[0] != "{" and w not in empty and not _overlaps(w, keys)]
        asking, left = set(), evidence.right
        while words:
            best = max(words, key=lambda word: (self._requests(word) & left).bit_count())
            if not self._requests(best) & left:
                break
            asking.add(best)
            left &= ~self._requests(best)
        return frozenset(asking)

    def _requests(self, key: str) -> int:
        return self.trial.filled[key] if key[0] == "{" else self.index.words[key]

    @cached_property
    def _valued(self) -> dict[str, int]:
        return {f"{{{name}}}": self.index.with_value(t) for name, t in self.grammar.takes.items()}

    def _candidates(self) -> list[str]:
        counts: Counter[str] = Counter()
        for index in members(self.trial.evidence.right):
            counts.update(set(self.frames[index].plain))
        usable = self.grammar.words.difference(*(b | a for b, a in self.grammar.cues.values()))
        words = [word for word in usable if word[0].isalnum() and counts[word] >= MIN_SUPPORT]
        words.sort(key=lambda word: (-counts[word], -len(word), word))
        return [*words[:_MAX_CANDIDATES], *(f"{{{name}}}" for name in self.grammar.slots())]

    def _sound(
        self, keys: Keys, matched: int, worded: int, candidates: Sequence[str]
    ) -> Iterator[tuple[Keys, Evidence]]:
        """Each smallest extension of `keys` whose requests the grammar gets right."""
        for at, key in enumerate(candidates):
            narrowed = matched & self._requests(key)
            support = (narrowed & self.trial.evidence.right).bit_count()
            if support < MIN_SUPPORT or _overlaps(key, keys):
                continue
            more, evidence = keys | {key}, self.trial.evidence & narrowed
            said = worded & (self._valued[key] if key[0] == "{" else self.index.words[key])
            if evidence.holds(MIN_SUPPORT) and self._tells(more, said):
                if evidence.is_shared(self.frames):
                    yield more, evidence
            elif len(more) < MAX_KEYS:
                yield from self._sound(more, narrowed, said, candidates[at + 1 :])

    def _tells(self, keys: Keys, worded: int) -> bool:
        """Whether the keys point to this intent even outside its vocabulary."""
        words = [key for key in keys if key[0] != "{"]
        slots = len(keys) - len(words)
        if slots < 2 and (is_reply(words) or (slots and self.common.issuperset(words))):
            return False
        return (worded & self.own).bit_count() >= PURITY * (
            worded.bit_count() + 1
        )  # as if one more differed


def _overlaps(key: str, keys: Keys) -> bool:
    """One character cannot be part of two key words."""
    return bool(has_unspaced(key)) and any(char in other for other in keys for char in key)


def _merged(rules: dict[Groups, Evidence]) -> dict[Groups, Evidence]:
    """Rules that differ in one word become one, with a choice in that place."""
    merged: dict[Groups, Evidence] = {}
    for groups, evidence in rules.items():
        while other := next((other for other in merged if _one_apart(groups, other)), None):
            evidence |= merged.pop(other)
            groups = groups & other | {frozenset().union(*groups ^ other)}
        merged[groups] = evidence
    return merged


def _one_apart(first: Groups, second: Groups) -> bool:
    apart = first ^ second
    only_words = all(key[0] != "{" for group in apart for key in group)
    return len(first) == len(second) and len(apart) == 2 and only_words
