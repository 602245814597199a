"""What a slot for free text may take. Its limits are learned, since it could take anything."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ...core.language import DEFAULT
from ...core.values import JsonObject
from ...rules.router.guards import days
from .frames import Frame
from .grammar import Grammar, Mention
from .values import Tally, is_id
from .words import POINTING, UNSAFE, join, pieces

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
class TextLimits:
    """The words that a free text may not hold, start with or end with."""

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


def learn_limits(
    grammar: Grammar, frequent: Counter[str], telling: set[str]
) -> dict[str, TextLimits]:
    """By parameter, for those that are free text. `telling` words each ask for one intent."""
    free = []
    for name, takes in sorted(grammar.takes.items()):
        said = [place.said for place in grammar.places[name]]
        new = sum(isinstance(each.value, str) and not takes.accepts(each) for each in said)
        free += [name] * (new >= max(NOVELTY * len(said), MIN_VALUES))
    uses = Tally(
        (" ".join(pieces(part)) if isinstance(part, str) else part.words, frame.caller)
        for frame in (grammar.frames if free else ())
        for part in frame.parts
        if isinstance(part, str) or not is_id(part.value)
    )
    return {name: _limits(grammar.places[name], uses, frequent, telling) for name in free}


def _limits(
    places: Sequence[Mention], uses: Tally[str], frequent: Counter[str], telling: set[str]
) -> TextLimits:
    """`uses` are the intent's words and whole values."""
    values = [place.said.words for place in places]
    inside = Counter(part for words in values for part in {words, *words.split()})
    outside = uses.counts - Counter(values)
    without = {w for w in uses.shared() if inside[w] < INSIDE * outside[w]}
    without |= {w for w in telling & frequent.keys() if inside[w] < EDGE * frequent[w]}
    (not_first, either_first), (not_last, either_last) = (
        _edge(places, edge, frequent) for edge in (0, -1)
    )
    spelled = {join(phrase.split()) for phrase in without}
    return TextLimits(
        {*spelled, *UNSAFE}, not_first, not_last | POINTING, (either_first, either_last)
    )


def _edge(
    places: Sequence[Mention], edge: int, frequent: Counter[str]
) -> tuple[set[str], set[str]]:
    """The words that may not be at one edge of the text, and those that may not be beside it."""
    within = Counter(place.said.words.split()[edge] for place in places)
    others = ((place.after if edge else place.before, place.caller) for place in places)
    beside = Tally((pieces(word)[-1 - edge], caller) for word, caller in others if word)
    barred = {word for word in beside.shared() if beside.counts[word] > 2 * EDGE * within[word]}
    either = {word for word in barred if within[word] > 1 + EDGE * beside.counts[word]}
    seldom = _SELDOM * within.total()
    foreign = {w for w, count in frequent.items() if within[w] < min(EDGE * count, seldom)}
    return barred | foreign | (days(DEFAULT) - within.keys()), either
