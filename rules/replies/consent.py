"""A yes or a no. Every word must be accounted for, so what is unknown is neither."""

import re
from enum import Enum, auto
from functools import lru_cache

from ...core.language import Language
from ..engine.readers import Lexicon
from ..engine.text import to_plain
from .phrases import MAX_REPLY_CHARS, bare_words, cover, lexicon

_SENTENCE_END = re.compile(r"[.:?!](?!\d)|[\n。]")


class _Kind(Enum):
    YES = auto()
    WEAK_YES = auto()
    PROHIBITION = auto()
    NO = auto()
    POLITE = auto()
    FILLER = auto()


@lru_cache(maxsize=64)
def _known(language: Language) -> Lexicon[_Kind]:
    return lexicon(
        (_Kind.YES, language.yeses),
        (_Kind.WEAK_YES, language.weak_yeses),
        (_Kind.PROHIBITION, language.prohibitions),
        (_Kind.NO, language.noes),
        (_Kind.POLITE, language.polite),
        (_Kind.FILLER, language.yes_fillers),
    )


def yes_or_no(
    text: str, language: Language, asked: str = "", explicit: bool = False
) -> bool | None:
    """True for a yes, False for a no, and None for a reply that says anything more.

    A yes may restate `asked`, the question as it was shown. With `explicit`, as after an aside,
    "ok" and "great" are no yes: they may be about the aside's answer.
    """
    if len(text) > MAX_REPLY_CHARS or "?" in to_plain(text) or "¿" in text:
        return None
    words = bare_words(text)
    if any(regex.search(" ".join(words)) for regex in language.doubts):
        return None
    phrases = [(words[start:end], kind) for start, end, kind in cover(words, _known(language))]
    kinds = {kind for _, kind in phrases} - {_Kind.POLITE}
    rest = [word for said, kind in phrases if kind in (None, _Kind.NO) for word in said]
    if kinds & {_Kind.YES, _Kind.WEAK_YES}:
        # "Yes, cancel it" agrees to cancel an order. "OK, cancel" may as well call it off.
        if _Kind.YES not in kinds and (explicit or _Kind.NO in kinds):
            return None
        if _Kind.PROHIBITION in kinds or not _restates(rest, asked, language):
            return None
        first = next(kind for _, kind in phrases if kind not in (_Kind.POLITE, _Kind.FILLER))
        # "The order is fine" and "confirm the order" praise what the question would cancel.
        is_apart = _Kind.YES in kinds and rest in map(bare_words, to_plain(text).split(",")[1:])
        is_yes = not rest or is_apart or (first and _names_action(rest, asked, language))
        return True if is_yes else None
    if _Kind.PROHIBITION in kinds:  # what follows "don't" must be what was asked
        at = [kind for _, kind in phrases].index(_Kind.PROHIBITION)
        after = [w for said, kind in phrases[at:] if kind in (None, _Kind.NO) for w in said]
        is_no = all(kind for _, kind in phrases[:at]) and _restates(after, asked, language)
        return False if is_no else None
    if kinds != {_Kind.NO}:
        return None
    # A bare "cancel" is a no, but "cancel it" may be just what the question offers.
    is_offered = len(words) > 1 and any(
        kind is _Kind.NO and _restates(said, asked, language) for said, kind in phrases
    )
    return None if is_offered else False


def is_never_mind(text: str, language: Language) -> bool:
    """Whether the reply drops a question for a value: "never mind", "cancel" or a bare no."""
    return yes_or_no(text, language) is False


def _restates(said: list[str], asked: str, language: Language) -> bool:
    """Whether these words repeat a stretch of the question, and can mean nothing else by it."""
    if not (said := [word for word in said if word not in language.yes_fillers]):
        return True
    sentences = _sentences(asked, language)
    question = [word for sentence in sentences for word in sentence]
    starts = [at for at in range(len(question)) if question[at : at + len(said)] == said]
    if not starts or not language.logic_words.isdisjoint(said):
        return False
    # "Yes, order 71" narrows "Cancel orders 71 and 72?", and "yes, subtitles" reverses "Play it
    # without subtitles?". There, only the first word is safe: it names the action.
    numbers = [word for word in question if word.isdecimal() or word in language.number_words]
    named = [word for word in said if word in numbers]
    has_several = len(sentences) > 1 or "," in to_plain(asked)
    is_partial = has_several or not language.logic_words.isdisjoint(question)
    return (said == question[:1] or not is_partial) and named in ([], numbers)


def _names_action(said: list[str], asked: str, language: Language) -> bool:
    """Whether these words start as the question does, after a lead such as "shall I"."""
    for word in (word for sentence in _sentences(asked, language) for word in sentence):
        if word == said[0] or word not in language.value_fillers:
            return word == said[0]
    return False


def _sentences(asked: str, language: Language) -> list[list[str]]:
    """The question's own words, without fillers and without a sentence like "Answer yes or no"."""
    sentences = []
    skipped = language.yes_fillers - language.logic_words
    for sentence in _SENTENCE_END.split(to_plain(asked)):
        words = bare_words(sentence)
        if not any(kind is _Kind.YES for *_, kind in cover(words, _known(language))):
            sentences.append([word for word in words if word not in skipped])
    return list(filter(None, sentences))
