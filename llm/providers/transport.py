"""Posting a Chat Completions request, and keeping the connections."""

import asyncio
import threading
import weakref
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any, Generic, Protocol, TypeVar
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from ...core.errors import ConfigError
from ...core.loops import PerLoop
from ...core.values import Json, JsonObject, dumps
from .backend import OnText, http_failure
from .stream import decode, read_stream

T = TypeVar("T")


class Transport(Protocol):
    async def post(self, body: JsonObject, on_text: OnText) -> Json: ...

    async def close(self) -> None: ...


class Direct:
    """A bare aiohttp request, which takes a fraction of the SDK's time."""

    def __init__(self, url: URL, headers: Mapping[str, str]) -> None:
        self._url = url
        self._headers = {**headers, "Content-Type": "application/json"}
        self._sessions = Clients(_session_maker(url), aiohttp.ClientSession.close)

    async def post(self, body: JsonObject, on_text: OnText) -> Json:
        session = await self._sessions.get()
        data = dumps(body).encode()
        async with session.post(self._url, data=data, headers=self._headers) as response:
            if response.status >= 300:
                text = await response.text(errors="replace")
                raise http_failure(response.status, text, response.headers)
            return await read_body(response.headers, response.content.iter_any(), on_text)

    async def close(self) -> None:
        await self._sessions.close()


def endpoint(base: str) -> URL:
    try:
        url = URL(base)
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise ConfigError("The model's base URL must look like http://localhost:11434/v1.")
    return url.with_path(f"{url.path.rstrip('/')}/chat/completions", keep_query=True)


def proxy_for(url: URL) -> str | None:
    """The environment's proxy. aiohttp would look for it on a thread, for every request."""
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(f"{url.host}:{url.port}"):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _session_maker(url: URL) -> Callable[[], aiohttp.ClientSession]:
    proxy = proxy_for(url)
    trust: Any = True
    if url.scheme == "https":
        import httpx2

        trust = httpx2.create_ssl_context()  # the certificates that the SDK would trust
    return lambda: aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, ssl=trust),
        timeout=aiohttp.ClientTimeout(),  # the caller holds the clock
        cookie_jar=aiohttp.DummyCookieJar(),
        proxy=proxy,
    )


async def read_body(
    headers: Mapping[str, str], pieces: AsyncIterator[bytes], on_text: OnText
) -> Json:
    # Some servers stream unasked, and some do not when asked.
    kind = headers.get("content-type", "")
    if "event-stream" in kind or (on_text and "json" not in kind):
        return await read_stream(pieces, on_text)
    return decode(b"".join([piece async for piece in pieces]))


class Clients(Generic[T]):
    """A client per event loop, closed even if its owner is dropped or the program just ends."""

    def __init__(self, make: Callable[[], T], close: Callable[[T], Awaitable[object]]) -> None:
        loops: weakref.WeakSet[asyncio.AbstractEventLoop] = weakref.WeakSet()

        def noted() -> T:
            loops.add(asyncio.get_running_loop())
            return make()

        clients = PerLoop(noted, close)
        self.get, self.close = clients.get, clients.close
        weakref.finalize(self, _release, clients, loops)


def _release(clients: PerLoop[Any], loops: weakref.WeakSet[asyncio.AbstractEventLoop]) -> None:
    loop = next((loop for loop in loops if loop.is_running()), None)
    if loop is not None:
        closing = asyncio.run_coroutine_threadsafe(clients.close(), loop)
        if not threading.main_thread().is_alive():  # the interpreter is about to stop that loop
            with suppress(TimeoutError):
                closing.result(1)
