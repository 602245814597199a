"""One of several choices, by its label, its value or its place in the list."""

import re
from collections.abc import Sequence

from ...core.values import Json
from ..engine.numbers import in_digits, read_number
from ..engine.readers import Lexicon
from ..engine.text import has_unspaced, words_of
from .outcome import BadValue, Value, bad_value
from .phrases import bare_words, cover, lexicon
from .reply import ValueReply

_SHORT_LIST = 50
"""The question may quote a list this long, so its labels' words are not taken as repeats."""


def read_choice(
    reply: ValueReply, choices: Sequence[tuple[Json, str]], shown: bool
) -> Value | BadValue | None:
    language, words = reply.language, reply.words
    names = [[words_of(name) for name in (label, *_spoken(value))] for value, label in choices]
    by_name: dict[str, set[int]] = {}
    for index, own in enumerate(names):
        for name in filter(None, own):
            by_name.setdefault(" ".join(name), set()).add(index)
    quoted = {word for label, *_ in names for word in label} if len(names) <= _SHORT_LIST else set()
    telling = reply.telling(never=quoted)
    telling = [at for at in telling if not _is_padding(reply, at)] or telling[-1:]
    found = [
        (start, end, named)
        for start, end, named in cover(words, Lexicon(by_name.items()))
        if named and (end - start == len(words) or not reply.fillers >= set(range(start, end)))
    ]
    if len(found) > 1 and all(named == found[0][2] for *_, named in found):  # "71, the lamp"
        telling = [at for at in telling if not any(s <= at < e for s, e, _ in found[1:])]
        del found[1:]
    if not (telling or found):
        return None
    start, end = reply.span(telling or range(*found[0][:2]))
    whole = [each for each in found if each[0] <= start and end <= each[1]]
    meant = set(whole[0][2]) if whole else set()
    if (whole and len(found) > 1) or reply.is_turned(whole[0][0] if whole else start):
        return None
    said = reply.utterance.normalised(start, end)
    number = read_number(said, language)
    if number is not None:
        meant |= by_name.get(str(number), set())
    place = _place(said, number, reply, len(choices)) if shown else None
    if place and not _is_a_place(reply, start, end, number):
        place = None
        if not whole:
            return None
    is_place = place is not None and 1 <= place <= len(choices)
    if place and is_place and not (whole and whole[0][1] - whole[0][0] > end - start):
        meant.add(place - 1)
    if shown and not whole:  # part of a label: "the lamp" for "desk lamp"
        part = {words[at] for at in telling}
        if language.logic_words.isdisjoint(part):
            meant |= {index for index, (label, *_) in enumerate(names) if part.issubset(label)}
    values = [choices[index][0] for index in meant]
    if values and all(value == values[0] for value in values):
        return Value(values[0])
    if values:
        return bad_value(language, "ambiguous")
    is_attempt = len(said.split()) <= 2 and reply.looks_like_value(start, end)
    says_more = any(end - start > last - first for first, last, _ in found) and " " in said
    return bad_value(language, "choice") if is_attempt and not says_more else None


def _is_a_place(reply: ValueReply, start: int, end: int, number: float | None) -> bool:
    """As in "the first" and "number one", and not in "first I need to think" or "the one"."""
    language, words = reply.language, reply.words
    before, after = words[start - 1] if start else "", words[end] if end < len(words) else ""
    if words[start] in language.choice_fillers:
        return before not in language.value_fillers
    if number is not None or has_unspaced(words[start]) or before in language.choice_fillers:
        return True
    if after.isalpha() and end not in reply.fillers:  # "second option", "last order"
        return True
    around = bare_words(" ".join([*words[:start], *words[end:]]))
    polite = lexicon((True, language.polite | language.yeses))
    return all(kind for *_, kind in cover(around, polite))


def _is_padding(reply: ValueReply, at: int) -> bool:
    """As "one" is in "the blue one". In "one room" it is a number."""
    word, language = reply.words[at], reply.language
    is_before_noun = at + 1 < len(reply.words) and at + 1 not in reply.fillers
    return word in language.choice_fillers and not (
        is_before_noun and word in language.number_words
    )


def _spoken(value: Json) -> set[str]:
    is_plain = isinstance(value, str | int | float)
    return {str(value), re.sub(r"(?<=\w)[-_]", " ", str(value))} if is_plain else set()


def _place(said: str, number: float | None, reply: ValueReply, count: int) -> int | None:
    """The place in the list that "2", "second", "2nd" or "last" names, counted from 1."""
    if isinstance(number, int):
        return number
    if said.lower() in reply.language.last_words:
        return count
    digits = in_digits(said.lower(), reply.language, ordinals=True)
    found = re.fullmatch(r"([0-9]{1,3})(\D+)", digits)
    return int(found[1]) if found and found[2] in {"º", *reply.language.ordinal_endings} else None
