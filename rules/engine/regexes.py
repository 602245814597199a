"""Regular expressions, all tried in one pass by RE2, which never backtracks."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import re2

from ...core.errors import ConfigError
from ...core.language import DEFAULT
from ...core.values import Json
from .automaton import ALL, Reading, Search
from .readers import Values
from .slots import Taker
from .text import PLAIN, UNSPACED, Utterance, has_unspaced, words_of

_PIECE = re.compile(r"\\.|\[\^?\]?(?:\\.|\[:\w+:\]|[^]])*\]|\(\?P?<\w+>|.", re.DOTALL)
_LOOSE_SPACE = re.compile(f"(?<=[{UNSPACED}]) | (?=[{UNSPACED}])")


def _options(memory: int = 8 << 20) -> Any:
    options = re2.Options()
    options.case_sensitive, options.log_errors, options.max_mem = False, False, memory
    return options


class Regex:
    def __init__(self, source: str) -> None:
        pieces = [_plain(piece) for piece in _PIECE.findall(source)]
        for index, piece in enumerate(pieces if has_unspaced(source) else ()):
            if piece == " " and pieces[index + 1 : index + 2] not in (["?"], ["*"], ["+"], ["{"]):
                pieces[index] = " ?"  # Chinese is written with or without spaces
        self.pattern = "".join(pieces)
        try:
            self.compiled = re2.compile(self.pattern.encode(errors="replace"), _options())
        except re2.error as error:
            cause = error.args[0].decode(errors="replace")
            raise ConfigError(
                f"the regex {source!r} is not valid: {cause}. "
                "(RE2 has no lookaround and no backreferences.)"
            ) from None
        self.groups = dict(_groups(pieces))
        """The pattern of each named group."""
        self.numbers = {name.decode(): at for name, at in self.compiled.groupindex.items()}

    def is_free(self, group: str) -> bool:
        pattern = re2.compile(self.groups[group], _options())
        return any(pattern.fullmatch(text) for text in DEFAULT.prose)


def _plain(piece: str) -> str:
    """Without the full-width forms that an utterance loses, and with Python's `\\uXXXX`."""
    if piece.isascii():
        return re.sub(r"\\u([0-9a-fA-F]{4})", r"\\x{\1}", piece)
    piece = re.sub(r"\\(?=[^\x00-\x7f])", "", piece)
    return "".join(re.escape(PLAIN[ord(c)]) if ord(c) in PLAIN else c for c in piece)


def _groups(pieces: Sequence[str]) -> Iterator[tuple[str, str]]:
    opened = []
    for index, piece in enumerate(pieces):
        if piece[0] == "(":
            opened.append(index)
        elif piece == ")" and opened and len(pieces[start := opened.pop()]) > 1:
            yield pieces[start].partition("<")[2][:-1], "".join(pieces[start + 1 : index])


@dataclass(frozen=True)
class Bound:
    """A regex of one rule, with what each of its groups takes."""

    label: int
    regex: Regex
    takers: Mapping[str, Sequence[Taker]]


class Regexes:
    def __init__(self, bound: Sequence[Bound]) -> None:
        self._bound = bound
        self._set = re2.Set.FullMatchSet(_options((64 << 20) + (64 << 10) * len(bound)))
        for each in bound:
            self._set.Add(each.regex.pattern.encode(errors="replace"))
        try:
            self._set.Compile()
        except re2.error:
            raise ConfigError("The rules' regexes are too large together. Use lists.") from None

    def read(self, search: Search) -> list[Reading]:
        readings = []
        for bound, values in self.matches(search):
            if None not in values.values():
                readings.append(Reading((bound.label,), 0, tuple(values.items()), 0, ALL))
        return readings

    def matches(self, search: Search) -> Iterator[tuple[Bound, dict[str, Json]]]:
        """Each regex that fits, with its groups' values; `None` for one that is refused."""
        seen = set()
        for text in _forms(search.utterance) if self._bound else ():
            data = text.encode(errors="replace")
            for index in self._set.Match(data) or ():
                if index not in seen:
                    seen.add(index)
                    yield self._bound[index], _values(self._bound[index], data, search)


def _forms(utterance: Utterance) -> list[str]:
    forms = [" ".join(utterance.body.split())]
    if len(utterance.body) < len(utterance.plain):  # the regex may spell out its question mark
        forms.append(" ".join(utterance.plain.split()))
    if not forms[0].isascii() and " " in forms[0]:
        forms += [_LOOSE_SPACE.sub("", form) for form in forms]
    return forms


def _values(bound: Bound, data: bytes, search: Search) -> dict[str, Json]:
    values: dict[str, Json] = {}
    found = bound.regex.compiled.fullmatch(data) if bound.takers else None
    for name, takers in bound.takers.items():
        start, end = found.span(bound.regex.numbers[name])  # type: ignore[union-attr]
        text = data[start:end].decode(errors="replace").strip()
        if not text:
            continue
        first, last = _place(search.utterance, data[:start].decode(errors="replace"), text)
        for taker in takers:
            if isinstance(taker, Values):
                meanings = taker.by_words.get(" ".join(words_of(text)), [])
                meanings = [text] if meanings and taker.as_typed else meanings
                is_one = len(meanings) == 1 and not taker.are_several(text)
                values[name] = meanings[0] if is_one else None
            else:
                values[name] = taker.read_at(search.utterance, first, last, search.today)
            if values[name] is not None:
                break
    return values


def _place(utterance: Utterance, before: str, text: str) -> tuple[int, int]:
    """Where `text` is in the utterance. Its forms differ only in spaces, so skip those."""
    if utterance.plain.startswith(before + text):
        return len(before), len(before + text)
    places = [at for at, char in enumerate(utterance.plain) if not char.isspace()]
    first = len(before.replace(" ", ""))
    places = places[first : first + len(text.replace(" ", ""))]
    return (places[0], places[-1] + 1) if places else (0, 0)
