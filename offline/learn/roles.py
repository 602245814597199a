"""Words with two roles: "me" is a word in "tell me", and a state in "in ME"."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from ...rules.engine.readers import Lexicon
from .frames import Frame, SaidArgument
from .values import Takes, Tally, is_id
from .words import join, pieces

SURE = 0.97
"""A phrase that has one role in this share of its uses is taken to have no other."""
ROLE = 0.9
"""A value stays in a parameter's list if it is that parameter's this often."""
FEW = 4
"""With this many uses or fewer, a word loses its role if other evidence is against it."""


class _Use(NamedTuple):
    role: str
    """A parameter, or empty."""
    words: list[str]
    start: int
    end: int
    caller: str

    def contexts(self) -> list[str]:
        """The phrase with the word before it, and with the word after."""
        spans = (self.start - 1, self.end), (self.start, self.end + 1)
        phrases = (self.words[a:b] for a, b in spans if a >= 0 and b <= len(self.words))
        return [join(words) for words in phrases if not any(map(is_id, words))]


def settle_roles(
    frames: Sequence[Frame],
    words: set[str],
    takes: Mapping[str, Takes],
    cued: Collection[str],
    anywhere: Counter[tuple[str, str]],
) -> set[str]:
    """Remove from `words` and from `takes` each phrase that often has another role.

    Returns the phrases in which a role is in doubt. `anywhere` counts values over all tools.
    """
    uses: dict[str, list[_Use]] = defaultdict(list)
    listed = Lexicon.of({phrase for each in takes.values() for phrase in each.values})
    for frame in frames if takes else ():
        for phrase, use in _uses(frame, listed):
            uses[phrase].append(use)
    inside = Counter(w for f in frames for s in f.slots if " " in s.words for w in s.words.split())
    plain = Counter(word for frame in frames for word in frame.plain)
    words -= {w for w in words if w.isascii() and plain[w] <= FEW and inside[w] > 2 * plain[w]}
    unclear: set[str] = set()
    for phrase, some in uses.items():
        had = [name for name, each in takes.items() if phrase in each.values]
        doubts = _doubts(some) if had and not set(had) & set(cued) else set()
        unclear |= doubts
        counts = Counter(
            use.role for use in some if not doubts or doubts.isdisjoint(use.contexts())
        )
        is_value = counts[""] < SURE * counts.total()
        if is_value:
            words.discard(join(phrase.split()))
        rivals = sum(anywhere[name, phrase] for name in takes)
        for name in set(had).difference(cued):
            outweighed = anywhere[name, phrase] < ROLE * rivals or inside[phrase] > counts[name]
            if counts[name] < ROLE * counts.total() or (counts[name] <= FEW and outweighed):
                del takes[name].values[phrase]
        if had and is_value and " " in phrase and not any(phrase in takes[n].values for n in had):
            unclear.add(join(phrase.split()))  # or its words would be read one by one
    return unclear


class ValueUse(NamedTuple):
    times: int
    """How often a phrase is a parameter's value."""
    share: float
    """Of all the times that it is said."""


def value_usage(frames: Sequence[Frame]) -> dict[tuple[str, str], ValueUse]:
    """By parameter and phrase, over all tools, for the values that several callers gave."""
    values = Tally(((s.parameter, s.words), f.caller) for f in frames for s in f.slots)
    shared = values.shared()
    phrases = Lexicon.of({phrase for _, phrase in shared})
    said: Counter[str] = Counter()
    for frame in frames if shared else ():
        words = frame.split if frame.intent else []
        said.update(" ".join(words[start:end]) for start, end, _ in phrases.find_all(words))
    return {
        key: ValueUse(values.counts[key], values.counts[key] / max(said[key[1]], 1))
        for key in sorted(shared)
    }


def _doubts(uses: Sequence[_Use]) -> set[str]:
    """The contexts in which a phrase mostly leaves its usual role."""
    [(usual, _)] = Counter(use.role for use in uses).most_common(1)
    odd = Tally((c, use.caller) for use in uses if use.role != usual for c in use.contexts())
    total = Counter(context for use in uses if odd.counts for context in use.contexts())
    return {context for context in odd.shared() if 2 * odd.counts[context] >= total[context]}


def _uses(frame: Frame, listed: Lexicon[None]) -> Iterator[tuple[str, _Use]]:
    """Each value, and each listed phrase that is no value here."""
    words: list[str] = []
    slot_ends: list[int] = []
    places = []
    for part in frame.parts:
        some = part.words.split() if isinstance(part, SaidArgument) else pieces(part)
        words += some
        slot_ends += [len(words) if isinstance(part, SaidArgument) else 0] * len(some)
        if isinstance(part, SaidArgument):
            places.append((len(words) - len(some), len(words), part.parameter))
    places += [
        (start, end, "") for start, end, _ in listed.find_all(words) if end > slot_ends[start]
    ]
    for start, end, role in places:
        yield " ".join(words[start:end]), _Use(role, words, start, end, frame.caller)
