"""From what the user gave as `model=` to backends."""

import os
import re
import sys
from typing import Any

from pydantic import SecretStr

from ...core.errors import ConfigError
from ...core.values import Json, JsonObject
from .backend import Backend, Failure, OnText, Request
from .completions import Completions
from .transport import Direct, endpoint

_OPENAI = "https://api.openai.com/v1"
_MAY_NEED_RESPONSES = re.compile(r"^gpt-[5-9]|^o\d.*-pro|codex")
_SECRET_HEADER = re.compile("auth|key|token|secret", re.IGNORECASE)
_PLACEHOLDER = re.compile(r".{,5}|ollama|unused|lm-studio|not[-_ ]needed", re.IGNORECASE)


def backends_of(models: object) -> list[Backend]:
    if models is None:
        return []
    if isinstance(models, list | tuple):
        return [backend for model in models for backend in backends_of(model)]
    if isinstance(models, str):
        return [_named(models.strip())]
    return _from_langchain(models, {}, {})


class _Keyless(Backend):
    """Rules must work without a key, and the user's text must not travel only to be refused."""

    def __init__(self, name: str) -> None:
        self.name = name

    async def complete(self, request: Request, on_text: OnText) -> Json:
        raise Failure("auth", "Set OPENAI_API_KEY, or OPENAI_BASE_URL for a server of your own.")

    async def close(self) -> None:
        """It opens nothing."""


def _named(name: str) -> Backend:
    if not name:
        raise ConfigError("model is an empty name. For no model, leave it out.")
    key, base = (
        _setting("OPENAI_API_KEY"),
        _setting("OPENAI_BASE_URL") or _setting("OPENAI_API_BASE"),
    )
    if not key and not base:
        return _Keyless(name)
    url = endpoint(base or _OPENAI)
    if _MAY_NEED_RESPONSES.search(name):  # langchain-openai knows which do
        from langchain_openai import ChatOpenAI

        model = ChatOpenAI(model=name, base_url=base or None, api_key=SecretStr(key or "none"))
        return _from_langchain(model, {}, {})[0]
    headers = {
        "Authorization": f"Bearer {key}" if key and not url.user else "",
        "OpenAI-Organization": _setting("OPENAI_ORG_ID"),
        "OpenAI-Project": _setting("OPENAI_PROJECT_ID"),
    }
    backend = Completions(
        name, Direct(url, {k: v for k, v in headers.items() if v}), {"model": name}
    )
    backend.secrets = _credentials(key, url.password)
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
    # If nobody has imported langchain-openai, this is none of its models.
    loaded = sys.modules.get("langchain_openai.chat_models.base")
    if loaded and isinstance(model, loaded.BaseChatOpenAI):
        from .chat_openai import openai_backend

        return openai_backend(name, model, bound, config)
    return Standard(name, model, bound, config)


def _seconds(timeout: Any) -> float | None:
    """From a number, a (connect, read) pair or an HTTP client's `Timeout`."""
    read = timeout[1] if isinstance(timeout, tuple) else getattr(timeout, "read", timeout)
    return read if isinstance(read, int | float) else None


def _provider(model: Any) -> str:
    describe = getattr(type(model), "_get_ls_params", None)
    return str(describe(model).get("ls_provider", "unknown")) if describe else "unknown"


def _secrets(model: Any, bound: JsonObject) -> tuple[str, ...]:
    fields = vars(model)
    headers = {**(fields.get("default_headers") or {}), **(bound.get("extra_headers") or {})}
    return _credentials(
        *(value.get_secret_value() for value in fields.values() if isinstance(value, SecretStr)),
        *(str(v).removeprefix("Bearer ") for k, v in headers.items() if _SECRET_HEADER.search(k)),
    )


def _credentials(*values: str | None) -> tuple[str, ...]:
    """Without a local server's placeholder, such as `none`: scrubbing it would spoil plain text."""
    return tuple(value for value in values if value and not _PLACEHOLDER.fullmatch(value))
