"""A request as the terms that a router weighs: its words, their pairs, and their letters."""

import re
from collections.abc import Container, Iterator
from itertools import pairwise

from ..engine.text import Utterance

MAX_WORDS = 60
UNKNOWN = "<?>"
_GRAMS = (3, 4, 5)
_ADDRESS = re.compile(r"\S+@\S+|\S+://\S+|\S*\d\d\d\S*")


def words_in(utterance: Utterance) -> list[str]:
    """Its words, with only the shape of each number, and of each part of an id or an address."""
    words = [("0" * min(len(w), 5) if w.isdecimal() else w) for w in utterance.words]
    if "@" in utterance.body or "/" in utterance.body or "000" in "".join(words):
        for found in _ADDRESS.finditer(utterance.body):
            for at, (start, end) in enumerate(utterance.spans):
                if found.start() <= start and end <= found.end() and words[at].isalpha():
                    words[at] = "<id>"
    return words


def known(words: list[str], vocabulary: Container[str]) -> list[str]:
    return [word if word in vocabulary else UNKNOWN for word in words]


def pairs(words: list[str]) -> list[str]:
    """One more than there are words: each word with the one before it, and then the end."""
    return [f"{a} {b}" for a, b in zip(["<s>", *words], [*words, "</s>"], strict=True)]


def valued(parameter: str, word: str) -> str:
    return f"{{{parameter}}} {word}"


def is_word(term: str) -> bool:
    return " " not in term and not term.startswith("~")


def grams(word: str) -> Iterator[str]:
    """Runs of letters, by which a typo or another form of a word still counts."""
    marked = f"<{word[:24]}>"
    for size in _GRAMS if word.isalpha() and len(word) > 1 else ():
        for at in range(len(marked) - size + 1):
            yield f"~{marked[at : at + size]}"


def cues(utterance: Utterance, own: list[str], words: list[str]) -> list[list[str]]:
    """What a tagger goes by, for each of the `own` words. `words` are the `known` ones."""
    body, spans = utterance.body, utterance.spans
    shapes = ["<s>", *(_shape(body[start:end]) for start, end in spans), "</s>"]
    near = ["<s>", "<s>", *words, "</s>", "</s>"]
    gaps = ["^", *(body[a[1] : b[0]][:1] for a, b in pairwise(spans)), "$"]
    gaps = [gap if gap in "^$," else " " for gap in gaps]
    found = []
    for at, word in enumerate(words):
        first, before, _, after, last = near[at : at + 5]
        left, shape, right = shapes[at : at + 3]
        found.append(
            [
                f"w {word}",
                f"-1 {before}",
                f"+1 {after}",
                f"-2 {first}",
                f"+2 {last}",
                f"-w {before} {word}",
                f"w+ {word} {after}",
                f"-- {first} {before}",
                f"++ {after} {last}",
                f"-s {left} {shape}",
                f"s+ {shape} {right}",
                f"sss {left} {shape} {right}",
                f"-1s {before} {shape}",
                f"ws {word} {shape}",
                f"e {own[at][-3:] if word == UNKNOWN and len(own[at]) > 4 else ''}",
                f"g {gaps[at]}|{gaps[at + 1]}",
            ]
        )
    return found


def _shape(word: str) -> str:
    if word.isalpha():
        return "a" if word.islower() else "A" if word.isupper() else "Aa"
    return "0" if word.isdecimal() else "."
