"""YAML files as people write them, with line numbers.

YAML's own guess at a type turns `no` into false, `0012` into 10 and `1.10` into 1.1. Here a scalar
without quotes keeps its text, as `Unquoted`, until `typed` is told what is expected.
"""

import codecs
import math
import re
from collections.abc import Collection, Iterator
from os import PathLike
from pathlib import Path
from typing import Any

import yaml

from . import schemas
from .errors import ConfigError
from .hints import character_name, did_you_mean
from .values import Json, JsonObject

MAX_BYTES = 16 * 2**20
MAX_VALUES = 2_000_000
"""With every alias counted at its full size."""
MAX_DEPTH = 64

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NUMBER = re.compile(r"[-+]?(?:[0-9]{1,99}(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_HASH_AS_TEXT = re.compile(r" #[{0-9]")
_LINE_BREAK = re.compile("\r\n|[\r\n\x85\u2028\u2029]")
_INVISIBLE = "\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff"
_BLANK = f"[\u00a0\u1680\u2000-\u200a\u202f\u205f\u3000{_INVISIBLE}]"
_BLANK_END = re.compile(f"(?<!{_BLANK})(?<! )(?:{_BLANK}| )+$")
# Each of these finds, as its last group, a character that looks like YAML's syntax and is text.
_NOT_SYNTAX = re.compile(
    f"[-:\\]}}\"'#]({_BLANK})|(?:^|\\s)({_BLANK}|[–—－•“”‘])|({_BLANK}):|([：，])"
)
_IN_VALUE = re.compile(f"(?:-|[A-Za-z_]+:)?({_BLANK})|([“‘„]).*[”’“]$|([–—－•]) [a-z_]+$")
_IN_KEY = re.compile(f".*({_BLANK})$")
_WIDE_COLON = re.compile("[a-z_]+(：)")
_RETYPE = "Type it again as plain ASCII, or remove it"
_IN_WORD = re.compile(f"[!-~]([{_INVISIBLE}])[!-~]")
TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
"""How a file may spell a boolean, in lower case."""


class Unquoted(str):
    """A scalar that was written without quotes."""

    __slots__ = ()


class Map(dict[str, Any]):
    """A YAML mapping that knows the line of each key."""

    def __init__(self, file: str, line: int) -> None:
        self.file, self.line = file, line
        self.lines: dict[str, int] = {}

    def where(self, key: str | None = None) -> str:
        """`file:line` of one key, or of the mapping."""
        return f"{self.file}:{self.lines.get(key or '', self.line)}"

    def items_at(self, key: str) -> list[tuple[Any, str]]:
        """The items of a list, or one value given alone, each with its `file:line`."""
        if isinstance(node := self.get(key), Seq):
            return [(item, node.where(index)) for index, item in enumerate(node)]
        return [] if node is None else [(node, self.where(key))]

    def over(self, defaults: "Map") -> "Map":
        """A copy that also has those keys of `defaults` that it lacks."""
        merged = Map(self.file, self.line)
        merged.update(defaults | self)
        merged.lines = defaults.lines | self.lines
        return merged


class Seq(list[Any]):
    """A YAML list that knows the line of each item."""

    def __init__(self, file: str, line: int) -> None:
        self.file, self.line = file, line
        self.lines: list[int] = []

    def where(self, index: int | None = None) -> str:
        """`file:line` of one item, or of the list."""
        return f"{self.file}:{self.line if index is None else self.lines[index]}"


def read_yaml(path: str | PathLike[str]) -> Any:
    """The file as `Map`, `Seq`, `Unquoted`, `str` and `None` (for a value left empty)."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"{path}: cannot be read: {error.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise ConfigError(f"{path}: is larger than the limit of {MAX_BYTES // 2**20} MB.")
    return parse_yaml(data, str(path))


def parse_yaml(data: bytes | str, file: str) -> Any:
    lines = _LINE_BREAK.split(_text(data))
    try:
        return _Builder(data, file, lines).document()
    except yaml.MarkedYAMLError as error:
        raise ConfigError(_syntax_message(error, file, lines)) from None
    except yaml.reader.ReaderError as error:
        before = data[: error.position]
        line = 1 + (before.count("\n") if isinstance(before, str) else before.count(b"\n"))
        raise ConfigError(
            f"{file}:{line}: is not UTF-8 text ({error.reason}). Save the file as UTF-8."
        ) from None


def unknown_keys(node: Map, known: Collection[str]) -> Iterator[ConfigError]:
    for key in node:
        if key not in known:
            hint = did_you_mean(key, known, "`") or f" Use: {', '.join(known)}."
            yield ConfigError(f"{node.where(key)}: `{key}` is not an option here.{hint}")


def _look_alike(found: re.Match[str]) -> str:
    return f"{character_name(found[found.lastindex or 0])} is plain text to YAML"


def _text(data: bytes | str) -> str:
    """For messages and checks only. The parser decodes the file itself."""
    if isinstance(data, str):
        return data
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")


def _syntax_message(error: yaml.MarkedYAMLError, file: str, lines: list[str]) -> str:
    mark, context = error.problem_mark, error.context_mark
    said = f"{file}:{mark.line + 1 if mark else 1}: is not valid YAML: {error.problem}"
    if context and mark and context.line != mark.line:
        said += f", {error.context} that starts on line {context.line + 1}"
    for at in [each.line for each in (context, mark) if each]:
        if at < len(lines) and (found := _NOT_SYNTAX.search(lines[at])):
            return f"{said}. On line {at + 1}, {_look_alike(found)}. {_RETYPE}."
    line = lines[mark.line] if mark and mark.line < len(lines) else ""
    if line.startswith("```"):
        return f"{said}. Remove the ``` lines, which belong to Markdown."
    if line.lstrip(" ").startswith("\t"):
        return f"{said}. The line starts with a tab. Indent with spaces."
    return f"{said}. Indent with spaces, and quote text that starts with [ or {{ or holds ': '."


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


class _Builder:
    """Builds from the parser's events, so that no tag ever constructs an object."""

    def __init__(self, data: bytes | str, file: str, lines: list[str]) -> None:
        self._events: Iterator[Any] = yaml.parse(data, Loader=_Loader)
        self._file = file
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._values = 0
        self._lines = lines

    def document(self) -> Any:
        documents = []
        for event in self._events:
            if isinstance(event, yaml.NodeEvent) and (value := self._value(event, 0)) is not None:
                documents.append(value)
                if len(documents) > 1:
                    raise self._error(event, "a second document starts here. Remove the '---'")
        return documents[0] if documents else None

    def _value(self, event: Any, depth: int, *, is_key: bool = False) -> Any:
        before = self._values
        self._values += 1
        if depth > MAX_DEPTH or before > MAX_VALUES:
            raise self._error(event, f"exceeds {MAX_DEPTH} levels or {MAX_VALUES:,} values")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(event, f"*{event.anchor} refers to no anchor. Quote plain text")
            value, size = self._anchors[event.anchor]
            self._values += size
            return value
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise self._error(event, f"the tag {event.tag} is not supported. Quote plain text")
        if isinstance(event, yaml.ScalarEvent):
            value = self._scalar(event, is_key)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._seq(event, depth + 1)
        else:
            value = self._map(event, depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value, self._values - before
        return value

    def _scalar(self, event: Any, is_key: bool) -> str | None:
        text: str = event.value
        is_plain = not (event.style or event.tag)
        if not text.isascii():
            self._check_characters(event, is_plain, is_key)
            text = _BLANK_END.sub("", text) if is_plain else text
        if is_plain and text:
            self._check_whole(event)
        return (Unquoted(text) or None) if is_plain else text

    def _check_characters(self, event: Any, is_plain: bool, is_key: bool) -> None:
        """Word processors, web pages and input methods leave characters that only look right."""
        text, line = event.value, self._lines[event.start_mark.line]
        found = _IN_WORD.search(text)
        found = found if found and found[0] in line else None  # else it is an escape, and meant
        if is_plain:
            found = found or _IN_VALUE.match(text) or (_IN_KEY.match(text) if is_key else None)
            if is_key or not line[: min(event.start_mark.column, 200)].strip("- "):
                found = found or _WIDE_COLON.match(text)
        if found:
            quoting = ". If it is meant, put the text in straight quotes" * is_plain
            raise self._error(event, f"{_look_alike(found)}. {_RETYPE}{quoting}")

    def _check_whole(self, event: Any) -> None:
        """YAML reads `say: order #{id}` as "order" and a comment."""
        line, column = event.end_mark.line, event.end_mark.column
        if line < len(self._lines) and _HASH_AS_TEXT.match(self._lines[line], column):
            problem = "' #' cuts this text short. Quote it, or start a comment with '# '"
            raise self._error(event, problem)

    def _seq(self, start: Any, depth: int) -> Seq:
        items = Seq(self._file, _line(start))
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            items.lines.append(_line(event))
            items.append(self._value(event, depth))
        return items

    def _map(self, start: Any, depth: int) -> Map:
        pairs = Map(self._file, _line(start))
        merged: list[Any] = []
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            key = self._value(event, depth, is_key=True)
            value = self._value(next(self._events), depth)
            if not isinstance(key, str):
                raise self._error(event, "a key must be text. Quote text that starts with [ or {")
            if key in pairs:
                raise self._error(event, f"{key!r} is given twice: also on line {pairs.lines[key]}")
            if key == "<<":
                merged += value if isinstance(value, list) else [value]
            else:
                pairs[str(key)], pairs.lines[key] = value, _line(event)
        for other in merged:
            if not isinstance(other, Map):
                raise self._error(start, "'<<' takes a mapping")
            pairs.update({key: value for key, value in other.items() if key not in pairs})
            pairs.lines = other.lines | pairs.lines
        return pairs

    def _error(self, event: Any, problem: str) -> ConfigError:
        return ConfigError(f"{self._file}:{_line(event)}: {problem}.")


def typed(node: Any, schema: Json = None, root: JsonObject | None = None) -> Json:
    """Plain JSON, in which each `Unquoted` scalar has the type that the JSON Schema expects.

    Where the schema names no type, a scalar is text unless it is spelled as JSON would spell it.
    """
    root = schema if root is None else root
    return _typed(node, [schema], root if isinstance(root, dict) else {})


def _typed(node: Any, expected: list[Json], root: JsonObject) -> Json:
    if not isinstance(node, Unquoted | dict | list):
        return node
    options = schemas.branches(expected, root)
    if isinstance(node, list):
        return [_typed(item, schemas.items(options), root) for item in node]
    if isinstance(node, dict):
        known = schemas.properties(options)
        other = [option.get("additionalProperties") for option in options]
        return {key: _typed(item, known.get(key, other), root) for key, item in node.items()}
    if node in schemas.constants(options):
        return str(node)
    return _scalar(str(node), schemas.types(options))


def _scalar(text: str, types: set[str]) -> Json:
    lower = text.lower()
    if lower in ("null", "~") and (not types or "null" in types):
        return None
    loose = bool(types) and "string" not in types
    if lower in TRUTH and (not types or "boolean" in types):
        return TRUTH[lower] if loose or lower in ("true", "false") else text
    if _NUMBER.fullmatch(text) and (not types or types & {"integer", "number"}):
        number = int(text) if text.lstrip("+-").isdigit() else float(text)
        if math.isfinite(number) and (loose or str(number) == text):
            return number
    return text
