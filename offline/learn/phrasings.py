"""Templates for requests with free text, which only its exact surroundings can delimit."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from ...core.values import JsonObject
from ...rules.engine.template import escape
from ...rules.engine.text import words_of
from .evidence import Evidence, together
from .frames import Frame, SaidArgument
from .free_text import TextLimits
from .grammar import Grammar, choice
from .values import Tally
from .words import join

Gap: TypeAlias = tuple[int, str]
"""How many slots come before some words, and those words."""

MIN_SUPPORT = 16
MIN_AGREEMENT = 0.985
MAX_RISK = 0.02
"""Of one wording's being wrong."""
_DOUBT = 2
"""A wording beside the free text is judged as if it had this many more, average, requests."""


@dataclass(frozen=True)
class Phrasing:
    """Slots in one order, one of them for free text, and the wordings that stand between them."""

    order: tuple[str, ...]
    free: str
    gaps: frozenset[Gap]

    def template(self, grammar: Grammar) -> str:
        pieces = []
        for at, name in enumerate((*self.order, "")):
            pieces.append(choice(escape(words) for place, words in self.gaps if place == at))
            text = f"{{{grammar.name}.{name}.text:{name}}}"
            pieces.append(name and (text if name == self.free else grammar.slot(name)))
        return " ".join(filter(None, pieces))

    def is_usable(self) -> bool:
        return len({place for place, _ in self.gaps}) > len(self.order)

    def gaps_in(self, text: str, arguments: JsonObject) -> Iterator[Gap]:
        """What stood between the slots when it matched this text, as words joined with spaces."""
        rest = f" {' '.join(words_of(text))} "
        for place, name in enumerate(self.order):
            before, _, after = rest.partition(f" {' '.join(words_of(str(arguments[name])))} ")
            yield place, before.strip()
            rest = f" {after}"
        yield len(self.order), rest.strip()

    def pruned(self, by_gap: Mapping[Gap, Evidence]) -> tuple["Phrasing", Evidence]:
        """Without the wordings that cannot be trusted, and how it did with the rest."""
        total = together(by_gap.values())
        kept = {gap: (gap[0], " ".join(words_of(gap[1]))) for gap in sorted(self.gaps)}
        for gap in by_gap.keys() - kept.values():
            total -= by_gap[gap]
        usual = total
        for evidence in by_gap.values():
            usual -= evidence if evidence.agreement < 0.7 else Evidence()
        average, free = max(1 - usual.agreement, MAX_RISK), self.order.index(self.free)

        def risk(gap: Gap) -> float:
            seen = by_gap.get(kept[gap], Evidence()) & total.requests
            doubt = _DOUBT * average if gap[0] in (free, free + 1) else 0
            return (seen.wrong.bit_count() + doubt) / (seen.support + _DOUBT)

        while kept and risk(worst := max(kept, key=risk)) >= MAX_RISK:
            total -= by_gap.get(kept.pop(worst), Evidence())
        return replace(self, gaps=frozenset(kept)), total


def learn_phrasings(grammar: Grammar, limits: Mapping[str, TextLimits]) -> Iterator[Phrasing]:
    """Requests with the same slots in the same order are merged, gap by gap."""
    by_order: dict[tuple[str, ...], list[Frame]] = defaultdict(list)
    for frame in grammar.frames if limits else ():
        by_order[tuple(said.parameter for said in frame.slots)].append(frame)
    for order, frames in sorted(by_order.items()):
        free = [name for name in order if name in limits]
        closed = all(grammar.takes.get(name) for name in order if name not in free)
        if len(free) == 1 and closed and len(frames) >= MIN_SUPPORT / 2:
            gaps = Tally((gap, f.caller) for f in frames for gap in _gaps(f.parts)).shared()
            at = order.index(free[0])
            clear = frozenset(gap for gap in gaps if _is_clear(gap, at, limits[free[0]]))
            if (phrasing := Phrasing(order, free[0], clear)).is_usable():
                yield phrasing


def _is_clear(gap: Gap, free: int, limits: TextLimits) -> bool:
    """Whether this wording is surely no part of the free text, which is slot number `free`."""
    place, words = gap[0], words_of(gap[1])
    first, last = limits.either
    return not words or not (
        (place == free and words[-1] in first) or (place == free + 1 and words[0] in last)
    )


def _gaps(parts: Sequence[str | SaidArgument]) -> Iterator[Gap]:
    place = 0
    words: list[str] = []
    for part in parts:
        if isinstance(part, str):
            words.append(part)
        else:
            yield place, join(words)
            place, words = place + 1, []
    yield place, join(words)
