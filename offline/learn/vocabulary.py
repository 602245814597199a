"""Which words never change the decision."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from ...core.language import DEFAULT
from ...rules.engine.automaton import members
from ...rules.engine.text import Utterance, has_unspaced
from ...rules.engine.typos import Typos
from ...rules.router.guards import is_negation
from .frames import Frame, Intent, SaidArgument
from .values import Tally, is_id
from .words import is_weighty, join

SPREAD = 2
"""A word is common if it is spread over this many times the root of the number of intents."""
COHESION = 0.4
"""Two characters are one word if this share of their occurrences is together."""
NAMES = 0.85
"""Capitals mark names if this share of those inside a sentence are in a value."""
TYPOS = 0.05
"""Typos are forgiven if this share of requests has one."""


class Vocabulary:
    """The words and phrases that each intent's rules may ignore."""

    def __init__(self, by_intent: Mapping[Intent, Sequence[Frame]]) -> None:
        self._by_intent = by_intent
        self._shared = Tally(
            (word, frame.caller)
            for own in by_intent.values()
            for frame in own
            for word in frame.plain
        ).shared()
        self._counts = {
            intent: Counter(word for frame in own for word in frame.plain)
            for intent, own in by_intent.items()
        }
        total = Counter(word for own in by_intent.values() for frame in own for word in frame.plain)
        self.telling = {
            word
            for counts in self._counts.values()
            for word, count in counts.items()
            if count >= max(10, 0.9 * total[word])
        }
        least = SPREAD * math.sqrt(len(by_intent))
        self.common = self._shared & _widespread(self._counts.values(), least)
        openings = [Tally(_openings(own)).shared() for own in by_intent.values()]
        self._openings = _widespread(map(Counter, openings), max(least, len(by_intent) / 2))
        """Such as "don't know": weighty, but said before half of all intents."""

    def words(self, intent: Intent) -> set[str]:
        own = Tally((word, f.caller) for f in self._by_intent[intent] for word in f.plain)
        # One caller's use is enough for a word that others use, unless it asks for another tool.
        known = own.shared() | (own.counts.keys() & self._shared) - self.telling | self.common
        return {word for word in known if not is_weighty(word)}

    def phrases(self, intent: Intent) -> set[str]:
        bound = ((p, f.caller) for f in self._by_intent[intent] for p in self._bound(f.parts))
        return Tally(bound).shared() | self._openings

    def _bound(self, parts: Sequence[str | SaidArgument]) -> Iterator[str]:
        """Each weighty word with what it bears on: the words up to the next that is not common."""
        for at, word in enumerate(parts):
            if not isinstance(word, str) or not is_weighty(word):
                continue
            phrase = [word]
            for part in parts[at + 1 :]:
                if not isinstance(part, str):
                    break
                phrase.append(part)
                if join(phrase) in self._openings or not (part in self.common or is_weighty(part)):
                    yield join(phrase)
                    break
            else:
                if at and isinstance(before := parts[at - 1], str) and not is_negation(word):
                    yield join([before, *phrase])


def _widespread(counts: Iterable[Counter[str]], least: float) -> set[str]:
    """The words that are spread so evenly over the intents that they point to none."""
    shares = defaultdict(list)
    for counter in counts:
        for word, count in counter.items():
            shares[word].append(count)
    return {word for word, some in shares.items() if len(some) >= least <= _spread(some)}


def _spread(counts: Sequence[int]) -> float:
    """The effective number of intents that these counts are spread over: their perplexity."""
    total = sum(counts)
    return math.exp(-sum(count / total * math.log(count / total) for count in counts))


def _openings(frames: Sequence[Frame]) -> Iterator[tuple[str, str]]:
    for frame in frames:
        for first, second in pairwise(frame.parts):
            if isinstance(first, str) and isinstance(second, str) and is_weighty(first):
                yield join((first, second)), frame.caller


def with_compounds(frames: Sequence[Frame]) -> list[Frame]:
    """In a script without spaces, characters that mostly occur together become one word."""
    singles = Counter(w for f in frames for w in f.plain if has_unspaced(w) and not is_weighty(w))
    if not singles:
        return list(frames)
    pairs = Counter(
        (a, b) for frame in frames for a, b in pairwise(frame.parts) if _among(singles, a, b)
    )
    cohesion = {
        (a, b): 2 * n / (singles[str(a)] + singles[str(b)]) for (a, b), n in pairs.items() if n > 1
    }

    def merged(parts: Sequence[str | SaidArgument]) -> tuple[str | SaidArgument, ...]:
        scores = [cohesion.get(p, 0) if _among(singles, *p) else 0 for p in pairwise(parts)]
        if max(scores, default=0) < COHESION:
            return tuple(parts)
        at = scores.index(max(scores))
        return (*merged(parts[:at]), f"{parts[at]}{parts[at + 1]}", *merged(parts[at + 2 :]))

    return [replace(frame, parts=merged(frame.parts)) for frame in frames]


def _among(words: Counter[str], *parts: str | SaidArgument) -> bool:
    return all(isinstance(part, str) and part in words for part in parts)


def intents_with_names(frames: Sequence[Frame]) -> set[Intent]:
    """The intents in which a capital marks a name. In German, for one, it does not."""
    total: Counter[Intent] = Counter()
    in_values: Counter[Intent] = Counter()
    for frame in frames:
        if frame.intent:
            utterance = Utterance(frame.example.text)
            names = {utterance.words[at] for at in members(utterance.names)}
            names -= {word for s in frame.slots if is_id(s.value) for word in s.words.split()}
            total[frame.intent] += len(names)
            in_values[frame.intent] += len(
                names & {w for s in frame.slots for w in s.words.split()}
            )
    return {intent for intent in total if in_values[intent] >= NAMES * (total[intent] + 3)}


def has_many_typos(frames: Sequence[Frame]) -> bool:
    """Whether people here often mistype a word that the same tool's requests are full of."""
    counts = Counter(word for frame in frames for word in frame.plain)
    usual = Counter((frame.intent, word) for frame in frames for word in frame.plain)
    typos = Typos(word for word, count in counts.items() if count > 2)
    mistyped = sum(
        any(usual[frame.intent, meant] > 2 for meant in typos.meant(word, DEFAULT))
        for frame in frames
        for word in frame.plain
        if counts[word] == 1
    )
    return mistyped > TYPOS * len(frames)
