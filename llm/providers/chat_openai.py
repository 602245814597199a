"""Choosing the route for a `ChatOpenAI` or a class like it, from its public fields.

LangChain does not document the fields that hold a model's OpenAI clients: `root_client`,
`root_async_client` and `async_client`. Only this file uses them, and a test pins them.
"""

import inspect
from functools import partial
from typing import Any

import openai
from langchain_openai import ChatOpenAI
from openai.types.chat.completion_create_params import CompletionCreateParamsBase
from pydantic import SecretStr

from ...core.values import JsonObject
from . import sdk
from .backend import NEEDS_RESPONSES, ONLY_WITH_TOOLS, Backend, ModelRequest
from .clients import Clients
from .completions import Completions, Post, endpoint, over_aiohttp, proxy_of
from .standard import Standard

_PARAMETERS = {*CompletionCreateParamsBase.__annotations__, "extra_body"}
_ONLY_IN_RESPONSES = {
    "context_management", "include", "previous_response_id", "reasoning", "text", "truncation"
}  # fmt: skip
_LIBRARIES = ("langchain_openai.", "langchain_core.", "pydantic.")


def openai_backend(name: str, model: Any, bound: JsonObject, config: JsonObject) -> Backend:
    """The raw route, unless something about the model needs LangChain to make the call."""
    if _uses_responses(model, bound):
        # LangChain moves some models there only when they are offered tools. A run's last request
        # offers none, and must go to the same API.
        model = model.model_copy(update={"use_responses_api": True})
    if not model.root_async_client:
        return Standard(name, model, bound, config)
    has_listeners = model.callbacks or model.cache or config.get("callbacks")
    if not (model.use_responses_api or has_listeners or _overrides_methods(type(model))):
        return _completions(name, model, bound)
    # As bound arguments, these can be left out of a request that offers no tools.
    kwargs = dict(model.model_kwargs)
    bound = {key: kwargs.pop(key) for key in ONLY_WITH_TOOLS if key in kwargs} | bound
    changes = {"model_kwargs": kwargs, "stream_usage": model.stream_usage is not False}
    backend = _StandardOpenAI(name, model.model_copy(update=changes), bound, config)
    backend.clients = _sdk_clients(model)
    return backend


class _StandardOpenAI(Standard):
    """LangChain makes the call, with our copy of the model's OpenAI client."""

    clients: Clients[Any]

    async def _changes(self, request: ModelRequest, chosen: JsonObject) -> dict[str, Any]:
        client = await self.clients.get()
        return await super()._changes(request, chosen) | {
            "root_async_client": client,
            "async_client": client.chat.completions,
            "stream_usage": self._model.stream_usage and request.stream_usage,
        }


def address_of(model: Any) -> str:
    return str(getattr(model.root_async_client, "base_url", ""))


def _uses_responses(model: Any, bound: JsonObject) -> bool:
    if model.use_responses_api is not None:
        return bool(model.use_responses_api)
    return bool(
        model.output_version == "responses/v1"
        or model.use_previous_response_id
        or _ONLY_IN_RESPONSES & {*model.asdict(), *bound}
        or NEEDS_RESPONSES.search(model.model_name or "")
    )


def _overrides_methods(kind: type) -> bool:
    """Whether a subclass replaces a method of LangChain's, and so may change the request."""
    return any(
        hasattr(ChatOpenAI, name) and name[:2] != "__" and not f.__module__.startswith(_LIBRARIES)
        for name, f in inspect.getmembers_static(kind, inspect.isfunction)
    )


def _completions(name: str, model: Any, bound: JsonObject) -> Completions:
    settings = {key: value for key, value in model.asdict().items() if key in _PARAMETERS}
    settings |= model.model_kwargs | bound
    if "max_tokens" in settings and isinstance(model, ChatOpenAI):
        settings["max_completion_tokens"] = settings.pop("max_tokens")
    headers, query = (settings.pop(key, None) or {} for key in ("extra_headers", "extra_query"))
    settings |= settings.pop("extra_body", None) or {}
    for key in ("stream", "stream_options", "stream_usage", "timeout"):
        settings.pop(key, None)
    clients, post = _connection(model, headers, query)
    streams = False if model.disable_streaming else model.streaming or None
    return Completions(name, settings, clients, post, model.rate_limiter, streams)


def _connection(model: Any, headers: JsonObject, query: JsonObject) -> tuple[Clients[Any], Post]:
    """Bare aiohttp where a URL and fixed headers say everything, and OpenAI's SDK otherwise."""
    post = partial(sdk.post, {"headers": headers, "params": query})
    if model.http_client and not model.http_async_client and model.root_client:
        return sdk.sdk_clients(model.root_client, keep_pool=True), post
    client = model.root_async_client
    url = endpoint(str(client.base_url))
    has_fixed_key = isinstance(model.openai_api_key, SecretStr) and client.auth_headers
    is_routed = model.openai_proxy or proxy_of(url) or url.user or client.default_query or query
    is_ordinary = type(client) is openai.AsyncOpenAI and not _has_own_client(model)
    if is_routed or not has_fixed_key or not is_ordinary:
        return _sdk_clients(model), post
    headers = {**client.auth_headers, **client.default_headers, **headers}
    merged = {name.title(): value for name, value in headers.items()}
    return over_aiohttp(
        url, {k: v for k, v in merged.items() if isinstance(v, str) and "Stainless" not in k}
    )


def _sdk_clients(model: Any) -> Clients[Any]:
    own = _has_own_client(model)
    return sdk.sdk_clients(model.root_async_client, keep_pool=own, proxy=model.openai_proxy)


def _has_own_client(model: Any) -> bool:
    """Whether the user gave an HTTP client or a whole OpenAI client, which must then be used."""
    if model.http_async_client:
        return not model.openai_proxy  # for a proxy, LangChain fills this field itself
    # No field says who made the OpenAI client. One that LangChain made has the model's settings.
    client, key = model.root_async_client, model.openai_api_key
    has_other_key = isinstance(key, SecretStr) and key.get_secret_value() != client.api_key
    return has_other_key or bool(client.timeout != model.request_timeout)
