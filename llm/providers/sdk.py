"""Posting through the user's OpenAI client, for what it alone knows: Azure, rotating keys, TLS."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from typing import Any

import httpx2
import openai

from ...core.masking import MASK
from ...core.values import Json, JsonObject
from .backend import OnText, http_failure
from .transport import Clients, read_body


class SdkClients:
    """An `AsyncOpenAI` that leaves retries to us, so that each is seen.

    LangChain shares one pool among all event loops, which breaks when a loop ends. So each loop
    gets its own from `pool`, unless the user brought one.
    """

    def __init__(self, client: Any, pool: Callable[[], httpx2.AsyncClient] | None) -> None:
        self._client = quiet = client.with_options(max_retries=0)
        self._copies = pool and Clients(
            lambda: quiet.with_options(http_client=pool()), type(quiet).close
        )

    async def get(self) -> Any:
        return await self._copies.get() if self._copies else self._client

    async def close(self) -> None:
        if self._copies:
            await self._copies.close()


class Sdk:
    def __init__(self, clients: SdkClients, options: JsonObject) -> None:
        self._clients = clients
        self._options = options

    async def post(self, body: JsonObject, on_text: OnText) -> Json:
        client = await self._clients.get()
        with _refusals(client):
            response = await _send(client, body, self._options)
        try:
            return await read_body(response.headers, response.aiter_bytes(), on_text)
        finally:
            await response.aclose()

    async def close(self) -> None:
        await self._clients.close()


class BlockingSdk:
    """On a thread, for a model that was given only a blocking `http_client`."""

    def __init__(self, client: Any, options: JsonObject) -> None:
        self._client = client.with_options(max_retries=0)
        self._options = options

    async def post(self, body: JsonObject, on_text: OnText) -> Json:
        with _refusals(self._client):
            response = await asyncio.to_thread(_send, self._client, body, self._options)
        try:
            return await read_body(response.headers, _on_thread(response.iter_bytes()), on_text)
        finally:
            response.close()

    async def close(self) -> None:
        """The client is the user's to close."""


def _send(client: Any, body: JsonObject, options: JsonObject) -> Any:
    options = {"security": {"bearer_auth": True}, **options}
    if not client.timeout:  # a thread cannot be cancelled, so it needs an end of its own
        options["timeout"] = openai.DEFAULT_TIMEOUT
    return client.post(
        "/chat/completions", cast_to=httpx2.Response, body=body, options=options, stream=True
    )


@contextmanager
def _refusals(client: Any) -> Iterator[None]:
    """A key that rotates is known only to the client, so it is scrubbed here."""
    try:
        yield
    except openai.APIStatusError as error:
        text, key = error.response.text, client.api_key or ""
        text = text.replace(key, MASK) if len(key) > 5 else text
        raise http_failure(error.status_code, text, error.response.headers) from None


async def _on_thread(pieces: Iterator[bytes]) -> AsyncIterator[bytes]:
    while piece := await asyncio.to_thread(next, pieces, b""):
        yield piece
