"""Reading a response. A stream is put together into the reply that a plain request gets."""

import json
from collections.abc import AsyncIterator, Mapping
from itertools import pairwise

from ...core.values import Json, JsonObject
from ..parsing.text import text_of
from .backend import OnText
from .failures import ModelFailure, reported_failure

_LABELS = ("role", "id", "type", "format")
"""Fields that each delta repeats in full. Any other text is appended to what came before."""


async def read_body(
    headers: Mapping[str, str], pieces: AsyncIterator[bytes], on_text: OnText
) -> Json:
    """The reply in a response's body. Some servers stream unasked, and some do not when asked."""
    kind = headers.get("content-type", "")
    if "event-stream" not in kind and (not on_text or "json" in kind):
        return _decode(b"".join([piece async for piece in pieces]))
    reply = _Reply(on_text)
    done = False
    async for data in _events(pieces):
        if data == b"[DONE]":
            done = True
        elif not done:  # reading on to the end keeps the connection
            reply.add(_decode(data))
    if not done and not reply.finish:
        raise ModelFailure("connection", "The stream ended before the reply did.")
    return reply.whole()


def _decode(data: bytes) -> Json:
    # Not orjson, which would round an integer over 64 bits in arguments given as an object.
    try:
        body = json.loads(data.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        text = data.decode(errors="replace")
        raise ModelFailure("server", f"The reply is not JSON: {text}") from None
    if isinstance(body, dict) and body.get("error") and not body.get("choices"):
        raise reported_failure(body["error"])
    return body


async def _events(pieces: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """The data of each event. Model servers put it on one line."""
    rest = b""
    async for piece in pieces:
        *lines, rest = (rest + piece).split(b"\n")
        for line in lines:
            if line.startswith(b"data:") and (data := line[5:].strip()):
                yield data
    if rest.startswith(b"data:") and rest.rstrip().endswith((b"}", b"[DONE]")):
        yield rest[5:].strip()


class _Reply:
    def __init__(self, on_text: OnText) -> None:
        self._on_text = on_text
        self._body: JsonObject = {}
        self._message: JsonObject = {}
        self._calls: list[JsonObject] = []
        self._open: dict[str, JsonObject] = {}
        self.finish: Json = None

    def add(self, chunk: Json) -> None:
        if not isinstance(chunk, dict):
            return
        self._body |= {key: chunk[key] for key in ("id", "model", "usage") if chunk.get(key)}
        for choice in chunk.get("choices") or ():
            if choice.get("index"):
                continue
            self.finish = choice.get("finish_reason") or self.finish
            if self.finish == "error":
                raise reported_failure(chunk.get("error") or choice.get("error"))
            delta = dict(choice.get("delta") or {})
            for call in delta.pop("tool_calls", None) or ():
                self._add_call(call)
            text = delta["content"] = text_of(delta.get("content"))
            _extend(self._message, delta)
            if text and self._on_text:
                self._on_text(text)

    def _add_call(self, delta: JsonObject) -> None:
        index = str(delta.pop("index", None) or 0)
        call = self._continued(index, delta)
        if call is None:
            call = {}
            self._calls.append(call)
        self._open[index] = self._open[f"{index}/{delta.get('id')}"] = call
        function = delta.get("function") or {}
        if function.get("name") == call.get("function", {}).get("name"):
            function.pop("name", None)
        _extend(call, delta)

    def _continued(self, index: str, delta: JsonObject) -> JsonObject | None:
        """The call that this delta continues. Some servers give all calls one index, or none."""
        function = delta.get("function") or {}
        call = self._open.get(index)
        if call and delta.get("id") and call.get("id") not in (None, "", delta["id"]):
            # A new id without a name cannot start a call: some servers mint one for each delta.
            call = self._open.get(f"{index}/{delta['id']}", None if function.get("name") else call)
        if call and function.get("name") and _is_whole(call.get("function", {}).get("arguments")):
            return None
        return call

    def whole(self) -> JsonObject:
        calls = [
            call for before, call in pairwise([{}, *self._calls]) if not _repeats(call, before)
        ]
        message = self._message | ({"tool_calls": calls} if calls else {})
        choice = {"index": 0, "message": message, "finish_reason": self.finish or "stop"}
        return {**self._body, "choices": [choice]}


def _repeats(call: JsonObject, before: JsonObject) -> bool:
    """Some servers close a call by sending its name again, which is not a second call."""
    function, earlier = call.get("function", {}), before.get("function", {})
    has_own_id = call.get("id") not in (None, "", before.get("id"))
    same = function.get("name") == earlier.get("name") and not has_own_id
    return same and bool(earlier.get("arguments")) and not function.get("arguments")


def _is_whole(arguments: Json) -> bool:
    if not isinstance(arguments, str):
        return arguments is not None
    try:
        return arguments.rstrip().endswith("}") and isinstance(json.loads(arguments), dict)
    except ValueError:
        return False


def _extend(whole: JsonObject, delta: JsonObject) -> None:
    for key, value in delta.items():
        old = whole.get(key)
        if isinstance(old, dict) and isinstance(value, dict):
            _extend(old, value)
        elif isinstance(old, str | list) and type(old) is type(value) and key not in _LABELS:
            whole[key] += value
        elif not old and value is not None:
            whole[key] = value
