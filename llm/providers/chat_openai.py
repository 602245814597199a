"""`ChatOpenAI` and its subclasses: their configuration, by the fastest route that honours it."""

from typing import Any

import httpx2
import openai
from pydantic import SecretStr

from ...core.values import JsonObject
from .backend import ONLY_WITH_TOOLS, Backend, Request
from .completions import Completions
from .sdk import BlockingSdk, Sdk, SdkClients
from .standard import Standard
from .transport import Direct, Transport, endpoint, proxy_for

_SHAPING = ("_generate", "_agenerate", "_stream", "_astream", "_get_request_payload", "bind_tools")
"""A subclass that overrides one of these has something of its own to say on the wire."""


def openai_backend(name: str, model: Any, bound: JsonObject, config: JsonObject) -> Backend:
    probe = {**model._default_params, **bound, "tools": [{"type": "function", "function": {}}]}
    if model._use_responses_api(probe):
        # Some models move there only when offered tools, and the last call must follow them.
        model = model.model_copy(update={"use_responses_api": True})
    plain = all(
        getattr(type(model), m).__module__.startswith("langchain_openai.") for m in _SHAPING
    )
    watched = model.callbacks or model.cache or config.get("callbacks")
    backend: Backend
    if not model.root_async_client:
        backend = Standard(name, model, bound, config)
    elif model.use_responses_api or watched or not plain:
        backend = _ThroughLangChain(name, model, bound, config)
    else:
        backend = _raw(name, model, bound)
    backend.retries = model.max_retries
    return backend


class _ThroughLangChain(Standard):
    always_finishes = True

    def __init__(self, name: str, model: Any, bound: JsonObject, config: JsonObject) -> None:
        kwargs = dict(model.model_kwargs)
        bound = {key: kwargs.pop(key) for key in ONLY_WITH_TOOLS if key in kwargs} | bound
        changes = {"model_kwargs": kwargs, "stream_usage": model.stream_usage is not False}
        super().__init__(name, model.model_copy(update=changes), bound, config)
        self._clients = _clients(model)

    async def model_for(self, request: Request) -> Any:
        client = await self._clients.get()
        changes = {"root_async_client": client, "async_client": client.chat.completions}
        if not request.stream_usage:
            changes["stream_usage"] = False
        return (await super().model_for(request)).model_copy(update=changes)

    async def close(self) -> None:
        await self._clients.close()


def _raw(name: str, model: Any, bound: JsonObject) -> Completions:
    settings = model._get_request_payload([], **bound)
    options = {
        "headers": settings.pop("extra_headers", None) or {},
        "params": settings.pop("extra_query", None) or {},
    }
    settings |= settings.pop("extra_body", None) or {}
    for key in ("stream", "stream_options", "stream_usage", "timeout", "messages"):
        settings.pop(key, None)
    backend = Completions(name, _transport(model, options), settings, model.rate_limiter)
    backend.streams = not model.disable_streaming
    return backend


def _transport(model: Any, options: JsonObject) -> Transport:
    client = model.root_async_client
    if model.http_client and not model.http_async_client and model.root_client:
        return BlockingSdk(model.root_client, options)
    url = endpoint(str(client.base_url))
    fixed_key = isinstance(model.openai_api_key, SecretStr) and client.auth_headers
    routed = model.openai_proxy or proxy_for(url) or url.user
    queried = client.default_query or options["params"]
    ordinary = type(client) is openai.AsyncOpenAI and not _has_custom_client(model)
    if routed or queried or not fixed_key or not ordinary:
        return Sdk(_clients(model), options)
    headers = {**client.auth_headers, **client.default_headers, **options["headers"]}
    merged = {name.title(): value for name, value in headers.items()}
    return Direct(
        url, {k: v for k, v in merged.items() if isinstance(v, str) and "Stainless" not in k}
    )


def _has_custom_client(model: Any) -> bool:
    """The pools that LangChain and the SDK make have classes of their own, or serve a proxy."""
    default = type(model.root_async_client._client).__name__.endswith("AsyncHttpxClientWrapper")
    return not default and not model.openai_proxy


def _clients(model: Any) -> SdkClients:
    def pool() -> httpx2.AsyncClient:
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=100)
        return openai.DefaultAsyncHttpxClient(limits=limits, proxy=model.openai_proxy or None)

    return SdkClients(model.root_async_client, None if _has_custom_client(model) else pool)
