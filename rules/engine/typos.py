"""The known words that an unknown one may be a slip for."""

from collections.abc import Iterable, Iterator
from functools import cache

from .numbers import NUMBER_WORDS
from .text import CONJUNCTIONS, NEGATIONS

_SHORTEST = 4
_LONGEST = 24
_NEVER = NEGATIONS | CONJUNCTIONS | NUMBER_WORDS
_OPPOSITES = ("un", "de", "dis", "non", "no")
ENDINGS = ("s", "d", "r", "n")
"""One of these makes another form of a word that ends in "e", which a word list may lack."""


@cache
def _real_words() -> frozenset[str]:
    from spellchecker import SpellChecker  # few apps need it, and it is slow to load

    return frozenset(SpellChecker(language="en"))


class Typos:
    def __init__(self, known: Iterable[str]) -> None:
        self._known = {word for word in known if word.isalpha()}
        self._real = _real_words() if self._known else frozenset()
        self._near: dict[str, list[str]] = {}
        for word in sorted(self._known | NEGATIONS):
            for form in {word, *_shortened(word)}:
                self._near.setdefault(form, []).append(word)

    def meant(self, word: str) -> list[str]:
        """Those one letter away or with two letters swapped, or else two that lack their space."""
        if not _SHORTEST <= len(word) <= _LONGEST or word in _NEVER:
            return []
        # "look" is no slip for "lock", nor "unmuted" for "unmute".
        is_form = word[-2] == "e" and word[-1] in ENDINGS and word[:-1] in self._known
        if is_form or word in self._real:
            return []
        found = (known for form in (word, *_shortened(word)) for known in self._near.get(form, ()))
        near = [known for known in dict.fromkeys(found) if _one_slip(word, known)]
        if not _NEVER.isdisjoint(near):
            return []
        return near or [
            f"{word[:at]} {word[at:]}"
            for at in range(1, len(word))
            if word[:at] in self._known and word[at:] in self._known and word[:at] not in _OPPOSITES
        ]


def _shortened(word: str) -> Iterator[str]:
    return (word[:at] + word[at + 1 :] for at in range(len(word)))


def _one_slip(word: str, known: str) -> bool:
    """Of two words that are alike without a letter each: whether one slip explains that."""
    if len(word) != len(known):
        return True
    apart = [at for at in range(len(word)) if word[at] != known[at]]
    return len(apart) == 1 or (apart[1:] == [apart[0] + 1] and sorted(word) == sorted(known))
