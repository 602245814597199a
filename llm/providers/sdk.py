"""Posting with the model's own OpenAI client, which knows about Azure, rotating keys and TLS."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from functools import partial
from typing import Any

import httpx2
import openai

from ...core.secrets import Redactor
from ...core.values import Json, JsonObject
from .backend import OnText, credentials
from .clients import Clients
from .failures import http_failure
from .stream import read_body


def sdk_clients(client: Any, *, keep_pool: bool, proxy: str | None = None) -> Clients[Any]:
    """Copies of an OpenAI client that never retry, so that `Models` sees every attempt.

    LangChain shares one connection pool among all event loops, which breaks when a loop ends. So
    each loop gets a new pool, unless the user brought one.
    """
    client = client.with_options(max_retries=0)
    if keep_pool:
        return Clients(lambda: client, lambda _: asyncio.sleep(0))  # the user closes it
    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=100)
    pool = partial(openai.DefaultAsyncHttpxClient, limits=limits, proxy=proxy or None)
    return Clients(lambda: client.with_options(http_client=pool()), type(client).close)


async def post(options: JsonObject, client: Any, body: JsonObject, on_text: OnText) -> Json:
    """Send a request and read the raw reply. A blocking client runs on a thread."""
    blocking = isinstance(client, openai.OpenAI)
    # Not documented. Without it, a client that has no API key would send an admin key instead.
    options = {"security": {"bearer_auth": True}, **options}
    if not client.timeout:  # a thread cannot be cancelled, so it needs a timeout of its own
        options["timeout"] = openai.DEFAULT_TIMEOUT
    send: Any = partial(asyncio.to_thread, client.post) if blocking else client.post
    try:
        response = await send(
            "/chat/completions", cast_to=httpx2.Response, body=body, options=options, stream=True
        )
    except openai.APIStatusError as error:
        # Only the client knows the current value of a rotating key.
        text = Redactor(credentials(client.api_key)).redact_error(error.response.text)
        raise http_failure(error.status_code, text, error.response.headers) from None
    try:
        pieces = _on_thread(response.iter_bytes()) if blocking else response.aiter_bytes()
        return await read_body(response.headers, pieces, on_text)
    finally:
        if blocking:
            response.close()
        else:
            await response.aclose()


async def _on_thread(pieces: Iterator[bytes]) -> AsyncIterator[bytes]:
    while piece := await asyncio.to_thread(next, pieces, b""):
        yield piece
