"""Turning text and identifiers into the terms that are compared."""

import re
import threading
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib.resources import files
from itertools import chain
from operator import add

import Stemmer

_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_UNSPACED = re.compile(f"[{_IDEOGRAPHS}]+")
_ASCII_WORD = re.compile(r"[A-Z]{2,}s?(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_WORD = re.compile(rf"[A-Z]{{2,}}s?(?![a-z])|[^\W\d_{_IDEOGRAPHS}][^\W\d_A-Z{_IDEOGRAPHS}]*|[0-9]+")
_ACCENTS = re.compile("[\u0300-\u036f]")

_FILLER = """
a about again also am an and any anything are aren as at be because been being but by can could
couldn d did didn do does doesn doing don for from had has have having he hello her here hey hi him
his how i if in into is isn it its just kindly let like ll m may me might mine must my myself need
no nor not of ok okay or our please re really s shall she should so some something such sure t than
thank thanks that the their them then there these they this those to too us ve very want wanna was
wasn we were what which who whom whose why will with would yeah yes you your yours
的 了 吗 呢 吧 啊 呀 我 你 您 请 帮 是 把 个 一 下 和 在 这 那 们
"""
"""Rare in descriptions and common in requests, so that counting would take them for clues."""

_VAGUE = """
able after all already always another around assist available back based before best better between
both certain come current detail different each either else even ever every few find first get give
given go good great help information interested know latest look lot make many more most much new
next now off one only other out over own particular possible provide quite recent regarding related
right same see several show specific still take tell thing think through today try under up use
using via way well when where whether while within without wonder work
"""
"""These fit almost any request, but are sometimes all that tells two tools apart."""

FILLER = frozenset(_FILLER.split())
_PREFIX, _IDEA = "^", "="
_PREFIX_LETTERS = 4


class _Local(threading.local):
    def __init__(self) -> None:
        self.stemmer = Stemmer.Stemmer("english", 0)  # its cache is slower than stemming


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
    if word in FILLER:
        return ()
    root = stem(word)
    ideas = _ideas().get(root, ())
    if len(root) < _PREFIX_LETTERS or root.isdigit() or root in _vague():
        return (root, *ideas)
    # The first letters join what a stemmer keeps apart ("config", "configure"), and late typos.
    return (root, _PREFIX + root[:_PREFIX_LETTERS], *ideas)


@cache
def _vague() -> frozenset[str]:
    return frozenset(map(stem, _VAGUE.split()))


@cache
def _ideas() -> dict[str, list[str]]:
    ideas: dict[str, list[str]] = {}
    lines = files(__package__).joinpath("synonyms.txt").read_text("utf-8").splitlines()
    for number, line in enumerate(lines):
        for root in {stem(word) for word in line.partition("#")[0].split()}:
            ideas.setdefault(root, []).append(f"{_IDEA}{number}")
    return ideas
