"""Whether a write that succeeded is the corrected form of one that was rejected.

If it is, the rejection is no failure. If it is another write, the user must be told of the first.
"""

import re
from contextlib import suppress

from ..core.calls import Call
from ..core.errors import ErrorType
from ..core.values import Json, JsonObject, JsonPath, values_at
from ..llm.parsing.arguments import Unreadable, read_nested


def corrects(call: Call, wrong: Call) -> bool:
    """Only what was at fault may differ."""
    if call.round <= wrong.round or not call.effect:
        return False
    if call.tool != wrong.tool:
        return wrong.error_type in (ErrorType.UNKNOWN_TOOL, ErrorType.INVALID_PLAN)
    return _is_kept(wrong.arguments, call.arguments, (), _blamed(wrong))


def _blamed(call: Call) -> set[JsonPath]:
    if call.blamed is None and call.error_type == ErrorType.INVALID_ARGUMENTS:
        # A record of format 1 names them only in its error.
        return {(word,) for word in re.findall(r"[\w-]+", call.error or "")}
    return set(call.blamed or ())


def _is_kept(old: Json, new: Json, path: JsonPath, blamed: set[JsonPath]) -> bool:
    if isinstance(old, str) and isinstance(new, dict | list):
        with suppress(Unreadable):  # a model may encode an object or a list as a text
            old = read_nested(old)
    if isinstance(old, dict) and isinstance(new, dict):
        return _members_are_kept(old, new, path, blamed)
    if path in blamed or (isinstance(old, str) and "${" in old):
        return True
    if isinstance(old, list) and isinstance(new, list):
        pairs = enumerate(zip(old, new, strict=False))
        return len(old) == len(new) and all(
            _is_kept(a, b, (*path, index), blamed) for index, (a, b) in pairs
        )
    return _plain(old) == _plain(new)


def _members_are_kept(
    old: JsonObject, new: JsonObject, path: JsonPath, blamed: set[JsonPath]
) -> bool:
    """An object that was at fault as a whole may lose members, but not change them."""
    dropped = {name: old[name] for name in old.keys() - new.keys() if old[name] is not None}
    if path not in blamed and not all(
        _is_kept(value, None, (*path, name), blamed) for name, value in dropped.items()
    ):
        return False
    # A value that was under a wrong name must turn up under the right one.
    added = [_plain(text) for name in new.keys() - old.keys() for text in values_at(new[name])]
    lost = [_plain(text) for text in values_at(dropped)]
    if added and lost and not any(a in b or b in a or "${" in a for a in lost for b in added):
        return False
    return all(_is_kept(old[name], new[name], (*path, name), blamed) for name in old.keys() & new)


def _plain(value: object) -> str:
    """Before its repair, 12 may have been "12" or 12.0."""
    return str(value).lower().removesuffix(".0")
