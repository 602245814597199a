"""The route by OpenAI's protocol. The reply is read raw: `ChatOpenAI`'s parser loses data."""

import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import aiohttp
from yarl import URL

from ...core.errors import ConfigError
from ...core.proxies import proxy_for
from ...core.values import Json, JsonObject, dumps
from ..parsing.reply import calls_of, first_choice
from .backend import Backend, ModelRequest, OnText
from .clients import Clients
from .failures import http_failure
from .stream import read_body

Post: TypeAlias = Callable[[Any, JsonObject, OnText], Awaitable[Json]]
"""Sends a request's body with one of the model's clients, and reads the reply."""


@dataclass
class Completions(Backend):
    """A model that speaks Chat Completions."""

    name: str
    settings: JsonObject = field(repr=False)
    clients: Clients[Any] = field()
    post: Post
    rate_limiter: Any = None
    streams: bool | None = None
    """Always, never, or by default whenever somebody waits for the text."""

    def chosen(self) -> JsonObject:
        return self.settings

    async def complete(self, request: ModelRequest, on_text: OnText) -> Json:
        body = request.usable(self.settings)
        body["messages"] = request.plain_messages()
        if request.tools:
            body["tools"] = request.tools
            if request.tool_choice:
                body["tool_choice"] = request.tool_choice
        if request.zero_temperature:
            body.setdefault("temperature", 0)
        if request.cache_key:
            body.setdefault("prompt_cache_key", request.cache_key)
        if self.streams is False:
            on_text = None
        if on_text or self.streams or request.stream:
            body["stream"] = True
            if request.stream_usage:
                body.setdefault("stream_options", {"include_usage": True})
        if self.rate_limiter:
            await self.rate_limiter.aacquire()
        return _recordable(await self.post(await self.clients.get(), body, on_text))


def over_aiohttp(url: URL, headers: Mapping[str, str]) -> tuple[Clients[Any], Post]:
    """Post with bare aiohttp, which takes a fraction of the time that OpenAI's SDK takes."""
    headers = {**headers, "Content-Type": "application/json"}
    proxy = proxy_of(url)
    trust: Any = True
    if url.scheme == "https":
        import httpx2

        trust = httpx2.create_ssl_context()  # the certificates that the SDK would trust

    def connect() -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=trust),
            timeout=aiohttp.ClientTimeout(),  # `Models` times each attempt
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=proxy,
        )

    async def post(session: aiohttp.ClientSession, body: JsonObject, on_text: OnText) -> Json:
        async with session.post(url, data=dumps(body).encode(), headers=headers) as response:
            if response.status >= 300:
                text = await response.text(errors="replace")
                raise http_failure(response.status, text, response.headers)
            return await read_body(response.headers, response.content.iter_any(), on_text)

    return Clients(connect, aiohttp.ClientSession.close), post


def endpoint(base: str) -> URL:
    """Where a server with this base URL takes Chat Completions requests."""
    try:
        url = URL(base)
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise ConfigError("The model's base URL must look like http://localhost:11434/v1.")
    return url.with_path(f"{url.path.rstrip('/')}/chat/completions", keep_query=True)


def proxy_of(url: URL) -> str | None:
    return proxy_for(url.host, url.port, url.scheme, "all")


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
