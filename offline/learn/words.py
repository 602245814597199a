"""The kinds of words that learning treats specially, whatever the traffic shows."""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from ...core.language import DEFAULT
from ...rules.engine.text import has_unspaced, words_of
from ...rules.router.guards import is_negation

FILLERS = DEFAULT.fillers | DEFAULT.learning_fillers | DEFAULT.before_noun
"""Words that any request may have, whatever it asks for."""
UNSAFE = (DEFAULT.logic_words - DEFAULT.negation_lookalikes).union(
    DEFAULT.subordinators, DEFAULT.negation_endings, "&.;!?。"
)
"""What free text may not hold, as it may start another request or take this one back."""
POINTING = DEFAULT.pronouns | DEFAULT.pointing_words
"""What free text may not end with, as it would stand for something said before."""


@lru_cache(maxsize=65_536)
def pieces(word: str) -> tuple[str, ...]:
    """A frame's word as rules see it: `don't` is three."""
    return tuple(words_of(word))


@lru_cache(maxsize=65_536)
def is_weighty(word: str) -> bool:
    """Whether the word may never be ignored: a negation, a number or the start of a clause."""
    if is_negation(word) or word in DEFAULT.conjunctions or word in DEFAULT.number_words:
        return True
    if any(map(str.isalpha, word)):
        return any(map(str.isdigit, word))
    return word not in "\"'#《》「」" and unicodedata.category(word[0]) not in ("Sc", "Mn", "Mc")


def join(words: Sequence[str]) -> str:
    """With spaces where the script has them."""
    text = ""
    for word in words:
        text += (
            word if not text or (has_unspaced(text[-1]) and has_unspaced(word[0])) else f" {word}"
        )
    return text
