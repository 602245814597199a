"""Headers and other values that the app supplies for a request."""

import base64
import os
import re
from collections.abc import Callable, Mapping
from typing import TypeAlias

from yarl import URL

from ...core.caller import Context
from ...core.errors import ConfigError, ToolError
from ...telemetry.spans import trace_headers

Value: TypeAlias = str | Mapping[str, str] | Callable[[Context], str | None] | None
"""Text; `{"env": NAME}`; a function of the `Context`; or `None`, for nothing."""
Headers: TypeAlias = Mapping[str, Value] | Callable[[Context], Mapping[str, str | None]] | None

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\x85\u2028\u2029]")


def value_of(value: Value, context: Context) -> str | None:
    if isinstance(value, Mapping):
        if list(value) != ["env"]:
            raise ConfigError('A value is text, {"env": NAME} or a function of the Context.')
        if not os.environ.get(value["env"]):
            raise ConfigError(f"The environment variable {value['env']} is not set.")
        return os.environ[value["env"]].strip()
    found = value(context) if callable(value) else value
    return None if found is None else str(found).strip()


def constants(values: Mapping[str, Value] | Headers) -> dict[str, str]:
    """The values that need no caller. Reading them at load reports a missing variable early."""
    if callable(values) or values is None:
        return {}
    if not isinstance(values, Mapping):
        raise ConfigError(f"Expected a mapping of names to values, not a {type(values).__name__}.")
    found = {k: value_of(v, Context()) for k, v in values.items() if not callable(v)}
    return {name: value for name, value in found.items() if value is not None}


def headers_for(headers: Headers, context: Context) -> dict[str, str]:
    given = headers(context) if callable(headers) else headers or {}
    found = {name: value_of(value, context) for name, value in given.items()}
    return {name: header(name, value) for name, value in found.items() if value is not None}


def header(name: str, value: str) -> str:
    if not _HEADER_NAME.fullmatch(name):
        raise ToolError(f"{name!r} cannot be the name of a header.")
    if _CONTROL.search(value):
        raise ToolError(f"{name}: a header cannot hold a line break or a control character.")
    return value


def call_headers(context: Context) -> dict[str, str]:
    """The headers that tie a request to its call and its trace."""
    ids = {"X-Tool-Call-Id": context.tool_call_id, "Idempotency-Key": context.idempotency_key}
    return {**trace_headers(), **(ids if context.tool_call_id else {})}


def basic(pair: str) -> str:
    return f"Basic {base64.b64encode(pair.encode()).decode()}"


def split_login(url: URL) -> tuple[URL, dict[str, str]]:
    """The URL without its `user:password@`, and the header that stands for it."""
    if url.user is None and url.password is None:
        return url, {}
    return url.with_user(None), {"Authorization": basic(f"{url.user or ''}:{url.password or ''}")}
