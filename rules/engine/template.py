"""Templates in hassil's syntax: `(a|b)`, `[optional]`, `(any;order)`, `{slot}` and `<name>`."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import permutations
from typing import TypeAlias

from ...core.errors import ConfigError
from .text import is_letters, split, to_plain, words_of

MAX_SIZE = 20_000
"""Words and slots in one template, with its expansions and permutations written out."""
MAX_DEPTH = 32


@dataclass(frozen=True, slots=True)
class Slot:
    """`{list:parameter}`: a value from `list`, which fills `parameter`."""

    list: str
    parameter: str
    """Empty for `{@name}`, which is matched but not passed on."""


@dataclass(frozen=True, slots=True)
class OneOf:
    """`(a|b)`. An optional `[a]` has an empty part."""

    parts: tuple["Template", ...]


@dataclass(frozen=True, slots=True)
class AnyOrder:
    """`(a;b)`: all the parts, in any order."""

    parts: tuple["Template", ...]


Template: TypeAlias = tuple[str | Slot | OneOf | AnyOrder, ...]
"""Its texts are single words, or `GAP`."""
GAP = " "

_PIECE = re.compile(r"\{[^{}]*\}|<[^<>]*>|[][(){}<>|;]|(?:\\.|[^][(){}<>|;])+", re.DOTALL)
_CLOSERS = {"(": ")", "[": "]"}
_SPECIAL = re.compile(r"[][(){}<>|;\\]")


def escape(text: str) -> str:
    """A template that matches this text alone."""
    return _SPECIAL.sub(r"\\\g<0>", text)


def parse(source: str, expansions: Mapping[str, str]) -> Template:
    return _parse(source, tuple(expansions.items()) if "<" in source else ())


@lru_cache(maxsize=4096)
def _parse(source: str, expansions: tuple[tuple[str, str], ...]) -> Template:
    try:
        template = _Parser(dict(expansions)).parse(source, 0)
        _size(template)
        _spellings(template, 1)
    except ConfigError as error:
        raise ConfigError(f"the template {source!r} {error}.") from None
    return template


class _Parser:
    def __init__(self, expansions: Mapping[str, str]) -> None:
        self._expansions = expansions
        self._pieces = 0

    def parse(self, source: str, depth: int) -> Template:
        pieces = _PIECE.findall(source)
        self._pieces += len(pieces)
        _within_limit(self._pieces)
        return self._group(iter(pieces), "", depth)

    def _group(self, pieces: Iterator[str], opener: str, depth: int) -> Template:
        if depth > MAX_DEPTH:
            raise ConfigError("is nested too deeply, or uses an expansion that uses itself")
        parts: list[list[str | Slot | OneOf | AnyOrder]] = [[]]
        separator = ""
        for piece in pieces:
            if piece == _CLOSERS.get(opener):
                break
            if piece in ("|", ";"):
                if separator not in ("", piece):
                    raise ConfigError("mixes | and ; in one group. Put one of them in brackets")
                separator = piece
                parts.append([])
            else:
                parts[-1] += self._item(piece, pieces, depth + 1)
        else:
            if opener:
                raise ConfigError(f"never closes a {opener!r}")
        whole = tuple(map(tuple, parts))
        if separator == ";":
            whole = ((AnyOrder(whole),),)
        if opener == "[":
            whole += ((),)
        return whole[0] if len(whole) == 1 else (OneOf(whole),)

    def _item(self, piece: str, pieces: Iterator[str], depth: int) -> Template:
        if piece in _CLOSERS:
            return self._group(pieces, piece, depth)
        if piece in ")]{}<>":
            raise ConfigError(f"has a stray {piece!r}. For the character itself, write \\{piece}")
        name = piece[1:-1].strip()
        if piece[0] == "{":
            return (_slot(name),)
        if piece[0] == "<":
            if name not in self._expansions:
                raise ConfigError(f"uses <{name}>, which is not under `expansions`")
            return self.parse(self._expansions[name], depth)
        return _literal(piece)


def _slot(inside: str) -> Slot:
    source, _, parameter = (part.strip() for part in inside.partition(":"))
    if not source.lstrip("@"):
        raise ConfigError("has a slot with no name")
    parameter = parameter or source
    return Slot(source.lstrip("@"), "" if parameter.startswith("@") else parameter)


@lru_cache(maxsize=4096)
def _literal(piece: str) -> Template:
    items: list[str] = []
    for chunk in re.split(r"(?:\s|(?<!\d),|,(?!\d))+", to_plain(re.sub(r"\\(.)", r"\1", piece))):
        items += [*split(chunk), GAP]
    return tuple(items[:-1])


def _within_limit(size: int) -> int:
    if size > MAX_SIZE:
        raise ConfigError(f"grows past {MAX_SIZE:,} words when written out. Split it up")
    return size


def _size(template: Template) -> int:
    size = 0
    for item in template:
        if isinstance(item, OneOf):
            size += sum(map(_size, item.parts))
        elif isinstance(item, AnyOrder):
            size += (1 + sum(map(_size, item.parts))) * 2 ** (len(item.parts) - 1)
        else:
            size += 1
    return _within_limit(size)


def _spellings(template: Template, count: int) -> int:
    """How many ways there are to spell the last word, as `(a|b)(c|d)` has four."""
    for item in template:
        if isinstance(item, OneOf):
            count = _within_limit(sum(_spellings(option, count) for option in item.parts))
        elif isinstance(item, AnyOrder):
            for part in item.parts:
                _spellings(part, 1)
            count = 1
        elif isinstance(item, Slot) or not (item.isdecimal() or is_letters(item)):
            count = 1
    return count


def _leaves(template: Template) -> Iterator[str | Slot]:
    for item in template:
        if isinstance(item, str | Slot):
            yield item
        else:
            for part in item.parts:
                yield from _leaves(part)


def slots(template: Template) -> list[Slot]:
    return [leaf for leaf in _leaves(template) if isinstance(leaf, Slot)]


def words(template: Template) -> list[str]:
    return [leaf for leaf in _leaves(template) if isinstance(leaf, str) and leaf != GAP]


def always_filled(template: Template) -> set[str]:
    """The parameters that every way of saying it fills."""
    filled: set[str] = set()
    for item in template:
        if isinstance(item, Slot):
            filled.add(item.parameter)
        elif isinstance(item, OneOf) and all(item.parts):
            filled |= set.intersection(*map(always_filled, item.parts))
        elif isinstance(item, AnyOrder):
            filled.update(*map(always_filled, item.parts))
    return filled


def may_be_empty(template: Template) -> bool:
    return all(
        item == GAP
        or (isinstance(item, OneOf) and any(map(may_be_empty, item.parts)))
        or (isinstance(item, AnyOrder) and all(map(may_be_empty, item.parts)))
        for item in template
    )


def phrases(source: str, expansions: Mapping[str, str]) -> tuple[str, ...]:
    """Every way of saying a template that has no slots, as words joined with spaces."""
    return _phrases(source, tuple(expansions.items()) if "<" in source else ())


@lru_cache(maxsize=1024)
def _phrases(source: str, expansions: tuple[tuple[str, str], ...]) -> tuple[str, ...]:
    return spoken(_parse(source, expansions))


def spoken(template: Template) -> tuple[str, ...]:
    return tuple(" ".join(said) for text in texts(template) if (said := words_of(text)))


def texts(template: Template) -> list[str]:
    said = [""]
    for item in template:
        if isinstance(item, Slot):
            raise ConfigError(f"{{{item.list}}} stands where no slot may")
        if isinstance(item, str):
            endings = [item]
        elif isinstance(item, OneOf):
            endings = [text for option in item.parts for text in texts(option)]
        else:
            orders = (
                sum(((GAP, *part) for part in order), ()) for order in permutations(item.parts)
            )
            endings = [text + GAP for order in orders for text in texts(order)]
        if len(said) * len(endings) > MAX_SIZE:
            raise ConfigError(f"a phrase has more than {MAX_SIZE:,} forms. Split it up")
        said = [start + ending for start in said for ending in endings]
    return said
