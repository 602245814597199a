"""From what the user gave as `model=` to backends."""

import os
import sys
from typing import Any

from pydantic import SecretStr

from ...core.errors import ConfigError
from ...core.secrets import credentials_in
from ...core.values import Json, JsonObject
from .backend import NEEDS_RESPONSES, Backend, ModelFailure, ModelRequest, OnText, credentials
from .completions import Completions, endpoint, over_aiohttp

_OPENAI = "https://api.openai.com/v1"
_PROVIDERS = {"aws": "amazon_bedrock", "mistralai": "mistral"}
"""Providers whose LangChain package has another name."""


def backends_of(models: object) -> list[Backend]:
    """A backend for each model, in the order in which they are tried."""
    if isinstance(models, list | tuple):
        return [b for model in models if model is not None for b in backends_of(model)]
    if isinstance(models, str):
        return [_named(models.strip())]
    return _from_langchain(models, {}, {})


class _Keyless(Backend):
    """A model with no key. Rules still work, and no text is sent only to be refused."""

    def __init__(self, name: str) -> None:
        self.name = name

    async def complete(self, request: ModelRequest, on_text: OnText) -> Json:
        raise ModelFailure(
            "auth", "Set OPENAI_API_KEY, or OPENAI_BASE_URL for a server of your own."
        )


def _named(name: str) -> Backend:
    if not name:
        raise ConfigError("model is an empty name. For no model, leave it out.")
    key = _setting("OPENAI_API_KEY")
    base = _setting("OPENAI_BASE_URL") or _setting("OPENAI_API_BASE")
    if not key and not base:
        return _Keyless(name)
    url = endpoint(base or _OPENAI)
    if NEEDS_RESPONSES.search(name):
        from langchain_openai import ChatOpenAI

        model = ChatOpenAI(model=name, base_url=base or None, api_key=SecretStr(key or "none"))
        return _from_langchain(model, {}, {})[0]
    headers = {
        "Authorization": f"Bearer {key}" if key and not url.user else "",
        "OpenAI-Organization": _setting("OPENAI_ORG_ID"),
        "OpenAI-Project": _setting("OPENAI_PROJECT_ID"),
    }
    clients, post = over_aiohttp(url, {k: v for k, v in headers.items() if v})
    backend = Completions(name, {"model": name}, clients, post)
    backend.secrets = credentials(key, url.password)
    return backend


def _setting(name: str) -> str:
    return os.environ.get(name, "").strip()


def _from_langchain(model: Any, bound: JsonObject, config: JsonObject) -> list[Backend]:
    from langchain_core.runnables import RunnableWithFallbacks
    from langchain_core.runnables.base import RunnableBindingBase

    if isinstance(model, RunnableWithFallbacks):
        return [b for each in model.runnables for b in _from_langchain(each, bound, config)]
    if isinstance(model, RunnableBindingBase):
        return _from_langchain(model.bound, {**model.kwargs, **bound}, {**model.config, **config})
    if isinstance(model, type) or not (hasattr(model, "bind_tools") and hasattr(model, "ainvoke")):
        raise ConfigError(
            "model must be a LangChain chat model, a model's name or a list of them,"
            f" not {type(model).__name__}."
        )
    if bound.get("tools"):
        raise ConfigError("The model has tools bound to it. Give them as tools= instead.")
    backend = _backend(model, bound, config)
    backend.provider = _provider(model)
    backend.secrets = _secrets(model, bound)
    backend.timeout = _seconds(bound.get("timeout", vars(model).get("request_timeout")))
    return [backend]


def _backend(model: Any, bound: JsonObject, config: JsonObject) -> Backend:
    from .standard import Standard

    fields = vars(model) | {"bound": bound.get("model")}
    names = map(fields.get, ("bound", "model_name", "deployment_name", "model", "model_id"))
    name = next((name for name in names if name and isinstance(name, str)), type(model).__name__)
    # If nobody has imported langchain-openai, this cannot be one of its models.
    loaded = sys.modules.get("langchain_openai.chat_models.base")
    if loaded and isinstance(model, loaded.BaseChatOpenAI):
        from .chat_openai import openai_backend

        backend = openai_backend(name, model, bound, config)
        backend.retries = model.max_retries
        return backend
    return Standard(name, model, bound, config)


def _seconds(timeout: Any) -> float | None:
    """From a number, a (connect, read) pair or an HTTP client's `Timeout`."""
    read = timeout[1] if isinstance(timeout, tuple) else getattr(timeout, "read", timeout)
    return read if isinstance(read, int | float) else None


def _provider(model: Any) -> str:
    """For spans. Most of LangChain's packages are named after their provider."""
    if getattr(model, "openai_api_type", None) == "azure":
        return "azure"
    packages = (kind.__module__.partition(".")[0] for kind in type(model).__mro__)
    package = next((p for p in packages if p.startswith("langchain_")), "langchain_core")
    name = package.removeprefix("langchain_")
    return type(model).__name__.lower() if name == "core" else _PROVIDERS.get(name, name)


def _secrets(model: Any, bound: JsonObject) -> tuple[str, ...]:
    fields = vars(model)
    headers = {**(fields.get("default_headers") or {}), **(bound.get("extra_headers") or {})}
    return credentials(
        *(value.get_secret_value() for value in fields.values() if isinstance(value, SecretStr)),
        *(value.removeprefix("Bearer ") for value in credentials_in(headers)),
    )
