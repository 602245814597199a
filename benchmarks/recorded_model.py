"""A model that says what a recording says, and bills prompts as a provider with a cache does."""

import json
import os
from collections import Counter, deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

import orjson
from aiohttp import web

from toolrail.core.values import CUT

_SEARCH_TOOLS = {"search_tools", "tool_search"}
_CACHED_PRICE = 0.1
_FRAME = 4
"""Tokens around each message."""


@dataclass(frozen=True)
class Move:
    """A recorded reply: a text, or a call with its result."""

    text: str | None
    tool: str = ""
    arguments: str = ""
    result: str = ""


def tokenizer() -> tuple[str, Callable[[str], int]]:
    """Its name, and the count. Nothing is downloaded unless tiktoken is given a folder for it."""
    if not os.environ.get("TIKTOKEN_CACHE_DIR"):
        return "four bytes to a token", lambda text: len(text.encode()) // 4
    import tiktoken

    encoding = tiktoken.get_encoding("o200k_base")
    return "GPT-4o's `o200k_base`", cache(lambda text: len(encoding.encode_ordinary(text)))


class RecordedModel:
    def __init__(self) -> None:
        self.moves: deque[Move] = deque()
        """What is left of the turn. A call stays until its tool takes it, or the client refuses."""
        self.counts: Counter[str] = Counter()
        self._count = tokenizer()[1]
        self._cached: set[int] = set()
        self._asked: Move | None = None
        self._wanted: Move | None = None
        self._searched: Move | None = None

    def new_conversation(self) -> None:
        self._cached.clear()

    def result(self) -> Any:
        """For the tool that is called: its recorded result, as a value if it is JSON."""
        self.counts["ran"] += 1
        text = self.moves.popleft().result
        with suppress(ValueError):
            return json.loads(text)
        return text

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[str]:
        app = web.Application(client_max_size=2**26)
        app.router.add_post("/v1/chat/completions", self._complete)
        runner = web.AppRunner(app, access_log=None)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            yield f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
        finally:
            await runner.cleanup()

    async def _complete(self, http: web.Request) -> web.Response:
        request = orjson.loads(await http.read())
        tokens, move = self._bill(request), self._next(request)
        message: dict[str, Any] = {"role": "assistant", "content": move.text}
        if move.tool:
            function = {"name": move.tool, "arguments": move.arguments}
            id = f"call_{self.counts['requests']}"
            message["tool_calls"] = [{"id": id, "type": "function", "function": function}]
        finish = "tool_calls" if move.tool else "stop"
        return web.json_response(
            {
                "id": f"recorded-{self.counts['requests']}",
                "object": "chat.completion",
                "created": 1,
                "model": request["model"],
                "choices": [{"index": 0, "message": message, "finish_reason": finish}],
                "usage": {"prompt_tokens": tokens, "completion_tokens": 0, "total_tokens": tokens},
            }
        )

    def _next(self, request: dict[str, Any]) -> Move:
        answered = any(message["role"] == "tool" for message in request["messages"][-2:])
        if self.moves and self.moves[0] is self._asked and answered:
            self.moves.popleft()  # the client answered in the tool's place
        self._asked = None
        if not self.moves or not self.moves[0].tool:
            return self.moves.popleft() if self.moves else Move("Is there anything else?")
        move = self.moves[0]
        offered = {tool["function"]["name"]: tool["function"] for tool in request.get("tools", ())}
        if not offered or request.get("tool_choice") == "none":
            self.counts["over budget"] += sum(bool(each.tool) for each in self.moves)
            return Move("I could not finish that.")
        if move is not self._wanted:
            self._wanted = move
            self.counts.update({"calls": 1, "offered": move.tool in offered})
        if move.tool not in offered and move is not self._searched:
            self._searched, words = move, move.tool.replace("_", " ")
            for name in offered.keys() & _SEARCH_TOOLS:
                several = "queries" in offered[name]["parameters"]["properties"]
                query = {"queries": [words]} if several else {"query": words}
                return Move(None, name, json.dumps(query))
        self._asked = move
        return move

    def _bill(self, request: dict[str, Any]) -> int:
        """The tools come first. Whatever an earlier request also began with is cached."""
        parts = [orjson.dumps(tool["function"]).decode() for tool in request.get("tools", ())]
        parts += map(_as_text, request["messages"])
        chain = plain = cached = 0
        for part in parts:
            chain, tokens = hash((chain, part)), self._count(part) + _FRAME
            plain += tokens
            cached += tokens * (chain in self._cached)
            self._cached.add(chain)
        self.counts.update(requests=1, plain=plain, cached=cached)
        self.counts["cut"] += any(CUT[2:] in part for part in parts)
        return plain

    @property
    def billed(self) -> float:
        return self.counts["plain"] - (1 - _CACHED_PRICE) * self.counts["cached"]


def _as_text(message: dict[str, Any]) -> str:
    """Without the ids of calls, which differ in length and say nothing to the model."""
    content = message.get("content") or ""
    text = content if isinstance(content, str) else "".join(part["text"] for part in content)
    for call in message.get("tool_calls") or ():
        arguments = orjson.dumps(orjson.loads(call["function"]["arguments"])).decode()
        text += f"\n{call['function']['name']}{arguments}"
    return f"{message['role']}\n{text}"
