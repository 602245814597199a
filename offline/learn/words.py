"""Words that are never filler, whatever the traffic shows."""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from ...rules.engine.numbers import NUMBER_WORDS
from ...rules.engine.text import CONJUNCTIONS, NEGATIONS, has_unspaced

_REPLIES = frozenset(
    "yes yeah yep yup no nope nah ok okay sure right correct fine please thanks thank you go ahead "  # noqa: SIM905
    "do it that that's this one those these them the first second third last other same again "
    "is both absolutely definitely certainly exactly indeed agreed alright sounds looks good great "
    "perfect of course why not for proceed continue confirm confirmed".split()
) | set("是的对好行可以确认定嗯不用要那这个就吧啊第一二三谢当然没问题继续")
_ANSWERS = frozenset({"yes", "yeah", "yep", "yup", "no", "nope", "nah", "ok", "okay", "sure"})
_REFERENCES = (
    "that one",
    "this one",
    "the same",
    "the other one",
    "the last one",
    "那 个",
    "刚 才",
)
PRONOUNS = frozenset({"it", "that", "this", "them", "those", "these", "same", "again", *"它那这"})

BEFORE_VERB = ("please", "you", "to", "i", "请")
BEFORE_NOUN = frozenset({"the", "a", "an", "my", "our", "your", "的"})
FILLERS = BEFORE_NOUN | frozenset(
    "please pls kindly thanks thank hi hello hey can could would will you i i'd me we us to want "  # noqa: SIM905
    "wanna need like help just now for of is 请 帮 我 帮我 请帮 要 想 一下 吧".split()
)
"""Words that any request may have, whatever it asks for."""

_CLAUSES = ("after", "before", "because", "while", "although", "though", "&")

UNSAFE = sorted({*NEGATIONS, *CONJUNCTIONS, *_CLAUSES, "'t", *".;!?。"} - {"don"})
"""What free text may not hold, as it may start another request or take this one back."""
POINTING = PRONOUNS | {"one", "ones", "him", "her", "there", "个"}
"""What free text may not end with, as it would stand for something said before."""


def is_negation(word: str) -> bool:
    return word in NEGATIONS or word.endswith("n't") or word.startswith(("donot", "dont"))


@lru_cache(maxsize=65_536)
def is_weighty(word: str) -> bool:
    """A negation, a number, or the start of another clause."""
    if is_negation(word) or word in CONJUNCTIONS or word in NUMBER_WORDS:
        return True
    if any(map(str.isalpha, word)):
        return any(map(str.isdigit, word))
    return word not in "\"'#《》「」" and unicodedata.category(word[0]) not in ("Sc", "Mn", "Mc")


def is_reply(words: Sequence[str]) -> bool:
    """Whether these words mean something only after an earlier turn."""
    text = f" {' '.join(words)} "
    return _REPLIES.issuperset(words) or any(f" {phrase} " in text for phrase in _REFERENCES)


def may_be_reply(words: Sequence[str]) -> bool:
    """As are "2", "no, the other order", "cancel it" and "the blue one"."""
    if words[0] in _ANSWERS or (len(words) == 1 and words[0].isdecimal()):
        return True
    if words[-1] in ("one", "ones"):
        return "the" in words[-4:-2]
    return len(words) <= 3 and words[-1] in PRONOUNS and "is" not in words


def join(words: Sequence[str]) -> str:
    """With spaces where the script has them."""
    text = ""
    for word in words:
        text += (
            word if not text or (has_unspaced(text[-1]) and has_unspaced(word[0])) else f" {word}"
        )
    return text
