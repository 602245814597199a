"""What a slot for free text may take. Its limits are learned, since it could take anything."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from ...core.values import JsonObject
from ...rules.engine.text import words_of
from .frames import Frame, Said
from .grammar import Grammar
from .values import Tally, is_id
from .words import POINTING, UNSAFE, join

MIN_VALUES = 12
NOVELTY = 0.1
"""A parameter is free text if this share of its values is in no list."""
INSIDE = 0.25
"""A word is allowed in the text if its uses there are this share of its uses outside."""
EDGE = 0.05
"""A word is allowed at the text's edge if this share of all its uses is there."""
FREQUENT = 6
_SELDOM = 0.01


@dataclass(frozen=True)
class Limits:
    without: set[str]
    not_first: set[str]
    not_last: set[str]
    either: tuple[set[str], set[str]]
    """Words that are sometimes the text's first and sometimes just before it; and the same at its
    end. Neither the slot nor the wording beside it may have them there."""

    def as_list(self, capitals: bool) -> JsonObject:
        return {
            "wildcard": True,
            **({"capitals": True} if capitals else {}),
            "without": sorted(self.without),
            "not_first": sorted(self.not_first - self.without),
            "not_last": sorted(self.not_last - self.without),
        }


def frequent_words(frames: Iterable[Frame]) -> Counter[str]:
    """The words of all requests, but for those in values that one caller alone gave."""
    frames = list(frames)
    values = Tally((s.words, f.caller) for f in frames for s in f.slots if not is_id(s.value))
    plain = Tally((word, frame.caller) for frame in frames for word in frame.plain)
    counts = Counter({word: plain.counts[word] for word in plain.shared()})
    for value in values.shared():
        for word in value.split():
            counts[word] += values.counts[value]
    return Counter({w: n for w, n in counts.items() if n >= FREQUENT and w.isalpha()})


def learn_limits(grammar: Grammar, frequent: Counter[str], telling: set[str]) -> dict[str, Limits]:
    """By parameter, for those that are free text. `telling` words each ask for one intent."""
    said = [s for frame in grammar.frames for s in frame.slots if s.parameter in grammar.takes]
    total = Counter(each.parameter for each in said)
    new = Counter(
        each.parameter
        for each in said
        if isinstance(each.value, str) and not grammar.takes[each.parameter].accepts(each)
    )
    free = sorted(name for name in new if new[name] >= max(NOVELTY * total[name], MIN_VALUES))
    return {name: _limits(grammar, name, frequent, telling) for name in free}


def _limits(grammar: Grammar, name: str, frequent: Counter[str], telling: set[str]) -> Limits:
    outside: Tally[str] = Tally()
    inside: Counter[str] = Counter()
    for frame in grammar.frames:
        for part in frame.parts:
            if isinstance(part, str):
                outside.add(" ".join(words_of(part)), frame.caller)
            elif part.parameter == name:
                inside.update({part.words, *part.words.split()})
            elif not is_id(part.value):
                outside.add(part.words, frame.caller)
    without = {w for w in outside.shared() if inside[w] < INSIDE * outside.counts[w]}
    without |= {w for w in telling & frequent.keys() if inside[w] < EDGE * frequent[w]}
    (not_first, either_first), (not_last, either_last) = (
        _edge(grammar, name, side, frequent) for side in (-1, 1)
    )
    spelled = {join(phrase.split()) for phrase in without}
    return Limits({*spelled, *UNSAFE}, not_first, not_last | POINTING, (either_first, either_last))


def _edge(
    grammar: Grammar, name: str, side: int, frequent: Counter[str]
) -> tuple[set[str], set[str]]:
    """The words that may not be at one edge of the text, and those that may not be beside it."""
    beside: Tally[str] = Tally()
    within: Counter[str] = Counter()
    edge = 0 if side < 0 else -1
    for frame in grammar.frames:
        for at, part in enumerate(frame.parts):
            if isinstance(part, Said) and part.parameter == name:
                within[part.words.split()[edge]] += 1
                other = frame.parts[at + side] if 0 <= at + side < len(frame.parts) else None
                if isinstance(other, str):
                    beside.add(words_of(other)[-1 - edge], frame.caller)
    barred = {word for word in beside.shared() if beside.counts[word] > 2 * EDGE * within[word]}
    either = {word for word in barred if within[word] > 1 + EDGE * beside.counts[word]}
    seldom = _SELDOM * within.total()
    foreign = {w for w, count in frequent.items() if within[w] < min(EDGE * count, seldom)}
    return barred | foreign, either
