"""Turning text and identifiers into the terms that are compared."""

import re
import threading
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain
from operator import add

import Stemmer

from ...core.language import DEFAULT

_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_UNSPACED = re.compile(f"[{_IDEOGRAPHS}]+")
_ASCII_WORD = re.compile(r"[A-Z]{2,}s?(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_WORD = re.compile(rf"[A-Z]{{2,}}s?(?![a-z])|[^\W\d_{_IDEOGRAPHS}][^\W\d_A-Z{_IDEOGRAPHS}]*|[0-9]+")
_ACCENTS = re.compile("[\u0300-\u036f]")

FILLERS = DEFAULT.fillers | DEFAULT.selection_fillers
_PREFIX, _IDEA = "^", "="
_PREFIX_LETTERS = 4


class _Local(threading.local):
    def __init__(self) -> None:
        self.stemmer = Stemmer.Stemmer(DEFAULT.stemmer, 0)  # its cache is slower than stemming


_local = _Local()


def words(text: str) -> list[str]:
    """In lower case, with `snake_case` and `camelCase` split. Chinese has no spaces to split at,
    so it gives each character and each pair of neighbours."""
    if text.isascii():
        return " ".join(_ASCII_WORD.findall(text)).lower().split()
    text = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))
    found = " ".join(_WORD.findall(text)).casefold().split()
    for run in _UNSPACED.findall(text):
        found += run
        found += map(add, run, run[1:])
    return found


def stem(word: str) -> str:
    stemmed: str = _local.stemmer.stemWord(word)
    return stemmed


def stems(text: str) -> list[str]:
    """Of the words that tell anything."""
    return [found[0] for found in map(_terms_of, words(text)) if found]


def ideas(root: str) -> Sequence[str]:
    """A term for each list of synonyms that holds this stem."""
    return _ideas().get(root, ())


def terms(text: str) -> Iterator[str]:
    """For each word that tells anything: its stem, its first letters and the ideas it names."""
    return chain.from_iterable(map(_terms_of, words(text)))


def weight(term: str) -> float:
    """How much a match on this term says, beside one on a plain word."""
    if term[0] == _PREFIX:
        return 0.4
    if term[0] == _IDEA:
        return 0.7
    return 0.4 if term.isdigit() or term in _vague() else 1.0


@lru_cache(maxsize=1 << 15)
def _terms_of(word: str) -> tuple[str, ...]:
    if word in FILLERS:
        return ()
    root = stem(word)
    named = ideas(root)
    if len(root) < _PREFIX_LETTERS or root.isdigit() or root in _vague():
        return (root, *named)
    # The first letters join what a stemmer keeps apart ("config", "configure"), and late typos.
    return (root, _PREFIX + root[:_PREFIX_LETTERS], *named)


@cache
def _vague() -> frozenset[str]:
    return frozenset(map(stem, DEFAULT.vague_words))


@cache
def _ideas() -> dict[str, list[str]]:
    named: dict[str, list[str]] = {}
    for idea, synonyms in DEFAULT.synonyms.items():
        for root in set(map(stem, synonyms)):
            named.setdefault(root, []).append(_IDEA + idea)
    return named
