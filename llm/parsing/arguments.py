"""JSON as models write it. A repair never changes the meaning, and never completes anything."""

import json
import math
import re

from ...core.values import Json, JsonObject, clip

CUT_OFF = "The arguments were cut off before their end. Send the whole call again."
_DEPTH = 64
_FENCE = re.compile(r"```[\w-]*+(.*)```", re.DOTALL)
# An unclosed string is one token too, so that the scan stays linear.
_TOKENS = re.compile(
    r"""(?P<double>"(?:[^"\\]|\\.)*+"?)
      | '(?P<single>(?:[^'\\]|\\.)*+)(?P<closed>')?
      | (?P<comma>,)(?=\s*+[}\]])
      | (?<![\w.+-])(?P<word>[^\W\d]\w*+)(?P<key>(?=\s*+:))?""",
    re.DOTALL | re.VERBOSE,
)
_QUOTING = re.compile(r'\\.|"', re.DOTALL)
_REQUOTED = {"\\'": "'", '"': '\\"'}
_PYTHON = {"True": "true", "False": "false", "None": "null"}
_SURROGATE = re.compile("[\ud800-\udfff]")


class Unreadable(ValueError):
    """Its message tells the model what to fix."""


def read_arguments(raw: Json, repairs: list[str]) -> JsonObject:
    """The arguments of a call, from a text or a value. `repairs` gains what was mended."""
    value = raw
    if isinstance(value, str):
        value = read_json(value, repairs) if value.strip() else None
    if isinstance(value, str) and value.lstrip().startswith("{"):
        repairs.append("double_encoded")
        value = read_json(value, repairs)
    if value is None:
        return {}
    if not isinstance(value, dict):
        kind = {list: "an array", str: "a string", bool: "a boolean"}.get(type(value), "a number")
        raise Unreadable(f"The arguments must be a JSON object, not {kind}.")
    _check(value, _DEPTH)
    return value


def read_nested(text: str) -> Json:
    """An object or a list that was encoded as a text inside the arguments."""
    value = read_json(text, [])
    _check(value, _DEPTH)
    return value


def read_json(text: str, repairs: list[str]) -> Json:
    """The value in a text, repaired if need be. Raises `Unreadable`."""
    try:
        try:
            return _DECODER.decode(text)
        except json.JSONDecodeError:
            return _DECODER.decode(_mend(unfenced(text, repairs), repairs))
    except Unreadable:
        raise
    except json.JSONDecodeError as error:
        unclosed = error.pos >= len(error.doc) or error.msg.startswith("Unterminated")
        problem = f"The arguments are not valid JSON: {error.msg} at character {error.pos}."
        raise Unreadable(CUT_OFF if unclosed else problem) from None
    except (RecursionError, ValueError):
        raise Unreadable("The arguments are nested too deeply, or a number is too long.") from None


def unfenced(text: str, repairs: list[str]) -> str:
    """The text without a Markdown code fence around it."""
    fenced = _FENCE.fullmatch(text.strip())
    if fenced:
        repairs.append("code_fence")
    return (fenced[1] if fenced else text).strip()


def _mend(text: str, repairs: list[str]) -> str:
    def mended(token: re.Match[str]) -> str:
        if token["comma"]:
            repair, new = "trailing_comma", ""
        elif token["closed"]:
            inner = _QUOTING.sub(lambda m: _REQUOTED.get(m[0], m[0]), token["single"])
            repair, new = "single_quotes", f'"{inner}"'
        elif token["key"] is not None:
            repair, new = "unquoted_key", f'"{token["word"]}"'
        elif token["word"] in _PYTHON:
            repair, new = "python_literal", _PYTHON[token["word"]]
        else:
            return token[0]
        if repair not in repairs:
            repairs.append(repair)
        return new

    return _TOKENS.sub(mended, text)


def _object(pairs: list[tuple[str, Json]]) -> JsonObject:
    value = dict(pairs)
    if len(value) < len(pairs):
        for key, item in pairs:
            if repr(item) != repr(value[key]):  # `==` takes true for 1
                raise Unreadable(
                    f"The key {clip(key, 80)!r} is given twice, with different values."
                )
    return value


_DECODER = json.JSONDecoder(object_pairs_hook=_object, strict=False)


def _check(value: Json, depth: int) -> None:
    """Refuse what Python's parser lets through, though JSON cannot hold it."""
    if isinstance(value, str):
        if not value.isascii() and _SURROGATE.search(value):
            raise Unreadable("The arguments hold half of a Unicode surrogate pair.")
    elif isinstance(value, float):
        if not math.isfinite(value):
            raise Unreadable("The arguments hold NaN or an infinite number, which JSON has not.")
    elif isinstance(value, dict | list):
        if not depth:
            raise Unreadable(f"The arguments are nested more than {_DEPTH} levels deep.")
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            _check(item, depth - 1)
