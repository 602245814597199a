"""Models that speak Chat Completions. The reply is read raw: `ChatOpenAI`'s parser loses data."""

import json
import re
from typing import Any

from ...core.values import Json, JsonObject
from ..parsing.reply import calls_of, first_choice
from .backend import NATIVE, Backend, OnText, Request
from .transport import Transport

_REASONING = re.compile(r"o\d|gpt-5(?!.*chat)")
"""Known to refuse a temperature. Others say so once, and are remembered."""


class Completions(Backend):
    def __init__(
        self, name: str, transport: Transport, settings: JsonObject, rate_limiter: Any = None
    ) -> None:
        self.name = name
        self._transport = transport
        self._settings = settings
        self._takes_temperature = not _REASONING.match(name)
        self._rate_limiter = rate_limiter
        self.streams = True

    async def complete(self, request: Request, on_text: OnText) -> Json:
        body = request.fitting(self._settings)
        body["messages"] = [_portable(m) if NATIVE in m else m for m in request.messages]
        if request.tools:
            body["tools"] = request.tools
        if request.zero_temperature and self._takes_temperature:
            body.setdefault("temperature", 0)
        if not self.streams:
            on_text = None
        if on_text:
            body["stream"] = True
            if request.stream_usage:
                body.setdefault("stream_options", {"include_usage": True})
        if self._rate_limiter:
            await self._rate_limiter.aacquire()
        return _recordable(await self._transport.post(body, on_text))

    async def close(self) -> None:
        await self._transport.close()


def _portable(message: JsonObject) -> JsonObject:
    """Without what a LangChain model, earlier in the list, kept for itself."""
    kept = {key: value for key, value in message.items() if key != NATIVE}
    if "tool_calls" in kept:
        kept["tool_calls"] = [_portable(call) for call in kept["tool_calls"]]
    return kept


def _recordable(reply: Json) -> Json:
    """A record would turn NaN into null, so arguments that hold one are kept as text."""
    message = first_choice(reply).get("message")
    for call in calls_of(message) if isinstance(message, dict) else ():
        function = call.get("function", call)
        if isinstance(function, dict) and isinstance(function.get("arguments"), dict):
            text = json.dumps(function["arguments"])
            if "NaN" in text or "Infinity" in text:
                function["arguments"] = text
    return reply
