"""From the bytes of an OpenAPI file to its data."""

import json
import re
from contextlib import suppress
from typing import Any

import yaml

from ...core.errors import ConfigError
from ...core.values import Json

_NO_BREAK = "\xa0"
_NO_BREAK_PROBLEM = "a non-breaking space (U+00A0) stands where YAML needs a plain space"
_TAB_WIDTHS = (2, 4, 8)
# YAML lets a block of text begin with a tab, but libyaml does not. A stand-in gets it through.
_OPENING_TAB = re.compile(r"([:-][ \t]+[|>][+-]?[ \t]*\n(?: *\n)* +)\t")
_TAB_STAND_IN = "\U0010fffd"
_INDENT = re.compile(r"^[ \t]*(?:-[ \t]+)*", re.MULTILINE)


class _Loader(yaml.CSafeLoader):
    """OpenAPI's YAML is JSON's data: dates, `on`, `no` and `007` are text, and so is every key."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        self.flatten_mapping(node)
        for key, item in node.value:
            _check_spaces(key, item)
        return {str(key.value): self.construct_object(item, deep) for key, item in node.value}

    def construct_scalar(self, node: yaml.ScalarNode | yaml.MappingNode) -> str:
        return str(super().construct_scalar(node)).replace(_TAB_STAND_IN, "\t")


for _tag, _pattern, _first in (
    ("null", r"~|null|Null|NULL|", [*"~nN", ""]),
    ("bool", r"true|True|TRUE|false|False|FALSE", "tTfF"),
    ("int", r"-?(0|[1-9][0-9]*)", "-0123456789"),
    ("float", r"-?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,3})?", "-.0123456789"),
    ("merge", r"<<", "<"),
):
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), _first)


def parse(data: bytes, name: str) -> Json:
    try:
        text = re.sub(r"\r\n?", "\n", data.decode(json.detect_encoding(data)))
    except UnicodeDecodeError as error:
        line = data[: error.start].count(b"\n") + 1
        raise ConfigError(f"{name}, line {line}: not UTF-8 text ({error.reason}).") from None
    with suppress(ValueError):
        return json.loads(text, strict=False)  # a text may hold a tab as it was typed
    try:
        return _yaml(text)
    except yaml.MarkedYAMLError as error:
        raise ConfigError(f"{name}, {_explain(error, text)}.") from None
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        raise ConfigError(f"{name}, line {line}: {error.reason}.") from None


def _yaml(text: str) -> Json:
    """Tabs that indent are taken if the file has one meaning, however wide a tab is."""
    text = _OPENING_TAB.sub(rf"\1{_TAB_STAND_IN}", text)
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError:
        readings: dict[str, Json] = {}
        for width in _TAB_WIDTHS if "\t" in text else ():
            with suppress(yaml.MarkedYAMLError):
                found = yaml.load(_without_tabs(text, width), _Loader)
                readings.setdefault(repr(found).replace(" ", ""), found)
        if len(readings) != 1:
            raise
        return readings.popitem()[1]


def _without_tabs(text: str, width: int) -> str:
    return _INDENT.sub(lambda indent: indent[0].expandtabs(width), text)


def _check_spaces(key: yaml.Node, item: yaml.Node) -> None:
    """To YAML a non-breaking space is a letter, so it can hide a key without any error."""
    name = str(key.value)
    swallowed = (
        isinstance(item, yaml.ScalarNode)
        and not item.style
        and item.start_mark.line > key.start_mark.line
        and name not in ("description", "summary", "title", "example")
        and re.match(rf"\S+:{_NO_BREAK}|-{_NO_BREAK}", item.value)
    )
    if swallowed or name.strip(_NO_BREAK) != name or f":{_NO_BREAK}" in name:
        mark = (item if swallowed else key).start_mark
        raise yaml.MarkedYAMLError(problem=_NO_BREAK_PROBLEM, problem_mark=mark)


def _explain(error: yaml.MarkedYAMLError, text: str) -> str:
    lines = text.split("\n")
    at = error.problem_mark.line if error.problem_mark else 0
    # YAML often notices a line late, so the line before is a suspect too.
    for n in (at, error.context_mark.line if error.context_mark else at, max(at - 1, 0)):
        line = "".join(lines[n : n + 1])
        if re.search(rf"^[ -]*{_NO_BREAK}|:{_NO_BREAK}", line):
            return f"line {n + 1}: {_NO_BREAK_PROBLEM}"
        if re.match(r" *\t", line):
            return f"line {n + 1}: a tab leaves the depth of this line unclear. Indent with spaces"
    if text.lstrip().startswith("```"):
        return "line 1: remove the Markdown code fence (```) around the document"
    comments = [n for n, line in enumerate(lines) if line.lstrip().startswith(("//", "/*"))]
    if comments and text.rstrip().endswith("}"):
        return f"line {comments[0] + 1}: JSON cannot hold a comment"
    return f"line {at + 1}: {error.problem}"
