"""One configured model, however it is reached, and the ways in which it can fail."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from ...core.resilience import retry_after
from ...core.values import Json, JsonObject, dumps

ErrorType: TypeAlias = Literal[
    "auth",
    "rate_limit",
    "timeout",
    "connection",
    "server",
    "bad_request",
    "circuit_open",
    "unexpected",
]
OnText: TypeAlias = Callable[[str], None] | None
ONLY_WITH_TOOLS = ("tool_choice", "parallel_tool_calls")
NATIVE = "langchain"
"""The field of a message or call that holds what only a LangChain model's own class can read."""
_BY_STATUS: dict[int, ErrorType] = {
    401: "auth", 402: "auth", 403: "auth", 408: "timeout", 409: "server", 429: "rate_limit"
}  # fmt: skip
# Some servers report these with a 429 or a 5xx, though waiting cannot help and others are served.
_OWN_FAULT = re.compile(
    r"(request|prompt|input|message)s? (is |was )?too (large|long)|context[ _](length|size|window)"
    r"|content[ _](filter|policy|management)|flagged",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Request:
    messages: Sequence[JsonObject]
    tools: Sequence[JsonObject]
    zero_temperature: bool = True
    """Unless the user chose a temperature."""
    stream_usage: bool = True

    def fitting(self, settings: JsonObject) -> JsonObject:
        """A copy of the user's settings, without those that are refused when no tool is offered."""
        unfit = () if self.tools else ONLY_WITH_TOOLS
        return {key: value for key, value in settings.items() if key not in unfit}


class Backend(ABC):
    name: str
    provider: str = "openai"
    secrets: tuple[str, ...] = ()
    timeout: float | None = None
    retries: int | None = None
    """The model's own settings, which go before the limits."""

    @abstractmethod
    async def complete(self, request: Request, on_text: OnText) -> Json:
        """One try: the reply in the Chat Completions format. It streams if `on_text` is given."""

    @abstractmethod
    async def close(self) -> None: ...


class Failure(Exception):
    def __init__(self, kind: ErrorType, text: str, wait: float | None = None) -> None:
        super().__init__(text)
        self.kind: ErrorType = kind
        self.wait = wait
        """What `Retry-After` asked for."""

    @property
    def passing(self) -> bool:
        """Whether the same request may succeed later."""
        return self.kind in ("rate_limit", "timeout", "connection", "server")


def http_failure(status: int, text: str, headers: Json = None) -> Failure:
    kind = _BY_STATUS.get(status, "server" if status >= 500 else "bad_request")
    if status == 400 and "API key not valid" in text:  # Gemini
        kind = "auth"
    elif kind != "auth" and _OWN_FAULT.search(text):
        kind = "bad_request"
    wait = retry_after(headers.get("retry-after")) if headers else None
    return Failure(kind, f"HTTP {status}: {text}", wait)


def reported_failure(error: Json) -> Failure:
    """An `error` in a body or a stream whose status was 200, as gateways send it."""
    code = str(error.get("code") or error.get("status")) if isinstance(error, dict) else ""
    if len(code) == 3 and code.isdecimal() and code >= "400":
        return http_failure(int(code), dumps(error))
    text = dumps(error)
    return Failure("bad_request" if _OWN_FAULT.search(text) else "server", text)


def failure_of(error: BaseException) -> Failure:
    """Any library's exception. SDKs share no base class, but they do share their habits."""
    if isinstance(error, Failure):
        return error
    text = f"{type(error).__name__}: {error}".removesuffix(": ")
    cause: BaseException | None = error
    for _ in range(5):
        response = getattr(cause, "response", None)
        for holder, field in ((cause, "status_code"), (response, "status_code"), (cause, "code")):
            status = getattr(holder, field, None)
            if isinstance(status, int) and 400 <= status < 600:
                return http_failure(status, text, getattr(response, "headers", None))
        names = " ".join(kind.__name__ for kind in type(cause).__mro__)
        if "Timeout" in names:
            return Failure("timeout", text)
        if any(word in names for word in ("Connect", "TransportError", "ClientPayloadError")):
            return Failure("connection", text)
        cause = cause and cause.__cause__
    return Failure("unexpected", text)
