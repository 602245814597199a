"""One configured model, however it is reached, and the ways in which it can fail."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from ...core.failures import causes, http_status, io_error
from ...core.resilience import Blame, retry_after
from ...core.values import Json, JsonObject, dumps
from .clients import Clients

ErrorType: TypeAlias = Literal[
    "auth",
    "rate_limit",
    "timeout",
    "connection",
    "server",
    "bad_request",
    "context_too_long",
    "circuit_open",
    "unexpected",
]
OnText: TypeAlias = Callable[[str], None] | None
ONLY_WITH_TOOLS = ("tool_choice", "parallel_tool_calls")
NATIVE = "langchain"
"""The field of a message where a LangChain model keeps its own data, such as thinking blocks."""
NEEDS_RESPONSES = re.compile(r"^gpt-6|^gpt-5[.\d]*-(pro|sol)|codex")
"""The models that langchain-openai sends to the Responses API. It has no public way to ask."""
_PLACEHOLDER_KEY = re.compile(r".{,5}|ollama|unused|lm-studio|not[-_ ]needed", re.IGNORECASE)
_BY_STATUS: dict[int, ErrorType] = {
    401: "auth", 402: "auth", 403: "auth", 408: "timeout", 409: "server", 429: "rate_limit"
}  # fmt: skip
# Some servers report these with a 429 or a 5xx, though the service is up and waiting cannot help.
_BY_TEXT: dict[ErrorType, str] = {
    "context_too_long": r"(request|prompt|input|message)s?[ _](is |was )?too[ _](large|long)"
    r"|context[ _](length|size|window|limit)|input token count.*exceeds|too many input tokens",
    "bad_request": r"content[ _](filter|policy|management)|flagged",
}


@dataclass(frozen=True, slots=True)
class ModelRequest:
    """What a model is asked, in the Chat Completions format."""

    messages: Sequence[JsonObject]
    tools: Sequence[JsonObject]
    tool_choice: Literal["none"] | None = None
    """With `none`, the model sees the tools and may not call them."""
    cache_key: str = ""
    """The same for requests that share a prefix. Some providers route by it."""
    zero_temperature: bool = True
    """Whether to send a temperature of 0, if the user set none."""
    stream_usage: bool = True

    def usable(self, settings: JsonObject) -> JsonObject:
        """A copy of the user's settings, without those that are refused when no tool is offered."""
        refused = () if self.tools else ONLY_WITH_TOOLS
        return {key: value for key, value in settings.items() if key not in refused}


class Backend(ABC):
    """A route to one model: `Completions` for OpenAI's protocol, or LangChain's `Standard`."""

    name: str
    provider: str = "openai"
    secrets: tuple[str, ...] = ()
    timeout: float | None = None
    retries: int | None = None
    """The model's own `timeout` and `retries` override the app's limits."""
    clients: Clients[Any] | None = None
    """The HTTP clients that were opened for this model."""

    @abstractmethod
    async def complete(self, request: ModelRequest, on_text: OnText) -> Json:
        """One try: the reply in the Chat Completions format. It streams if `on_text` is given."""


def credentials(*values: str | None) -> tuple[str, ...]:
    """The real keys among these. Masking a placeholder such as `none` would spoil plain text."""
    return tuple(value for value in values if value and not _PLACEHOLDER_KEY.fullmatch(value))


class ModelFailure(Exception):
    """Why an attempt to ask a model failed."""

    def __init__(self, kind: ErrorType, text: str, wait: float | None = None) -> None:
        super().__init__(text)
        self.kind: ErrorType = kind
        self.wait = wait
        """What `Retry-After` asked for."""

    @property
    def blame(self) -> Blame:
        """Only after a failure of the service may the same request succeed later."""
        temporary = self.kind in ("rate_limit", "timeout", "connection", "server")
        return "service" if temporary else "nobody"


def http_failure(status: int, text: str, headers: Json = None) -> ModelFailure:
    """The failure that an HTTP error response stands for."""
    kind = _BY_STATUS.get(status, "server" if status >= 500 else "bad_request")
    if status == 400 and "API key not valid" in text:  # Gemini
        kind = "auth"
    elif kind != "auth":
        kind = _named_in(text) or kind
    wait = retry_after(headers.get("retry-after")) if headers else None
    return ModelFailure(kind, f"HTTP {status}: {text}", wait)


def reported_failure(error: Json) -> ModelFailure:
    """An `error` in a body or a stream whose status was 200, as gateways send it."""
    code = str(error.get("code") or error.get("status")) if isinstance(error, dict) else ""
    if len(code) == 3 and code.isdecimal() and code >= "400":
        return http_failure(int(code), dumps(error))
    text = dumps(error)
    return ModelFailure(_named_in(text) or "server", text)


def _named_in(text: str) -> ErrorType | None:
    return next((kind for kind, words in _BY_TEXT.items() if re.search(words, text, re.I)), None)


def failure_of(error: BaseException) -> ModelFailure:
    """The failure that an exception from any provider's library stands for."""
    if isinstance(error, ModelFailure):
        return error
    text = f"{type(error).__name__}: {error}".removesuffix(": ")
    for cause in causes(error):
        if status := http_status(cause, "code"):  # Google's libraries call it `code`
            headers = getattr(getattr(cause, "response", None), "headers", None)
            return http_failure(status, text, headers)
        if (kind := io_error(cause)) in ("timeout", "unreachable", "connection_lost"):
            return ModelFailure("timeout" if kind == "timeout" else "connection", text)
    return ModelFailure("unexpected", text)
