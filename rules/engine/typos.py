"""The known words that an unknown one may be a typo for."""

from collections.abc import Iterable, Iterator
from functools import cache

from ...core.language import DEFAULT

_SHORTEST = 4
_LONGEST = 24
_NEVER = DEFAULT.logic_words | DEFAULT.number_words
"""Never corrected, and never a correction: a wrong guess would change the request."""


@cache
def _real_words() -> frozenset[str]:
    from spellchecker import SpellChecker  # few apps need it, and it is slow to load

    return frozenset(SpellChecker(language=DEFAULT.dictionaries))


class Typos:
    def __init__(self, known: Iterable[str]) -> None:
        self._known = {word for word in known if word.isalpha()}
        self._real = _real_words() if self._known else frozenset()
        self._near: dict[str, list[str]] = {}
        for word in sorted(self._known | DEFAULT.negations):
            for form in {word, *_shortened(word)}:
                self._near.setdefault(form, []).append(word)

    def meant(self, word: str) -> list[str]:
        """Known words one letter or one swap away, or else two known words typed as one."""
        if not _SHORTEST <= len(word) <= _LONGEST or word in _NEVER:
            return []
        # "look" is not a typo for "lock", nor "unmuted" for "unmute".
        is_form = word.endswith(DEFAULT.inflections) and word[:-1] in self._known
        if is_form or word in self._real:
            return []
        found = (known for form in (word, *_shortened(word)) for known in self._near.get(form, ()))
        near = [known for known in dict.fromkeys(found) if _one_typo(word, known)]
        if not _NEVER.isdisjoint(near):
            return []
        return near or [
            f"{word[:at]} {word[at:]}"
            for at in range(1, len(word))
            if word[:at] in self._known
            and word[at:] in self._known
            and word[:at] not in DEFAULT.opposite_prefixes
        ]


def _shortened(word: str) -> Iterator[str]:
    return (word[:at] + word[at + 1 :] for at in range(len(word)))


def _one_typo(word: str, known: str) -> bool:
    """Whether one typo turns one into the other, given that dropping a letter makes them equal."""
    if len(word) != len(known):
        return True
    apart = [at for at in range(len(word)) if word[at] != known[at]]
    return len(apart) == 1 or (apart[1:] == [apart[0] + 1] and sorted(word) == sorted(known))
