"""The known words that an unknown one may be a typo for."""

from collections.abc import Iterable, Iterator
from functools import cache

from ...core.language import DEFAULT, Language

_SHORTEST = 4
_LONGEST = 24


@cache
def _real_words(dictionaries: tuple[str, ...]) -> frozenset[str]:
    from spellchecker import SpellChecker  # few apps need it, and it is slow to load

    return frozenset(SpellChecker(language=dictionaries))


class Typos:
    def __init__(self, known: Iterable[str]) -> None:
        self._known = {word for word in known if word.isalpha()}
        if self._known:
            _real_words(DEFAULT.dictionaries)  # loaded here, so that no request waits for it
        self._near: dict[str, list[str]] = {}
        for word in sorted(self._known):
            for form in {word, *_shortened(word)}:
                self._near.setdefault(form, []).append(word)

    def meant(self, word: str, language: Language) -> list[str]:
        """Known words one letter or one swap away, or else two known words typed as one."""
        # Never corrected, and never a correction: a wrong guess would change the request.
        never = language.logic_words | language.number_words
        if not _SHORTEST <= len(word) <= _LONGEST or word in never or not language.dictionaries:
            return []
        # "look" is not a typo for "lock", nor "unmuted" for "unmute".
        is_form = word.endswith(language.inflections) and word[:-1] in self._known
        if is_form or word in _real_words(language.dictionaries):
            return []
        forms = (word, *_shortened(word))
        found = [known for form in forms for known in self._near.get(form, ())]
        found += [no for no in language.negations if {no, *_shortened(no)}.intersection(forms)]
        near = [known for known in dict.fromkeys(found) if _one_typo(word, known)]
        if not never.isdisjoint(near):
            return []
        return near or [
            f"{word[:at]} {word[at:]}"
            for at in range(1, len(word))
            if word[:at] in self._known
            and word[at:] in self._known
            and word[:at] not in language.opposite_prefixes
        ]


def _shortened(word: str) -> Iterator[str]:
    return (word[:at] + word[at + 1 :] for at in range(len(word)))


def _one_typo(word: str, known: str) -> bool:
    """Whether one typo turns one into the other, given that dropping a letter makes them equal."""
    if len(word) != len(known):
        return True
    apart = [at for at in range(len(word)) if word[at] != known[at]]
    return len(apart) == 1 or (apart[1:] == [apart[0] + 1] and sorted(word) == sorted(known))
