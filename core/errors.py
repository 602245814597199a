"""Errors, grouped by who must act."""

from typing import Literal


class ToolrailError(Exception):
    """The base of every error that toolrail raises. Its message is fit to show."""


# The developer must act.


class ConfigError(ToolrailError, ValueError):
    """A tool, rule, workflow or app file is wrong."""


class StoreError(ToolrailError):
    """The store cannot be opened, read or written."""


class LeaseLost(StoreError):
    """Another holder took over the run, so this one may write nothing more."""


# The caller must act.


class InputError(ToolrailError, ValueError):
    """A request is empty, too large or malformed."""


class NotFound(ToolrailError, LookupError):
    """There is no such run or call, or none that this caller may see."""


class Forbidden(ToolrailError, PermissionError):
    """This caller may not do that."""


class Conflict(ToolrailError):
    """The request contradicts what is recorded, or its thread stayed busy."""


# Raised by users' code, and read by the model and the user.


class ToolError(ToolrailError):
    """A tool's failure, in words that the model and the user may read.

    `outcome` says what became of a side effect: it `failed`, it was `not_started` (so even a
    write may be retried), or it is `unknown`. Left out, it is `failed`, unless the error was
    raised over a timeout or a lost connection.
    """

    def __init__(
        self,
        message: str,
        retryable: bool = False,
        *,
        retry_after: float | None = None,
        outcome: Literal["failed", "not_started", "unknown"] | None = None,
    ) -> None:
        super().__init__(message)
        self.retryable = retryable
        self.retry_after = retry_after
        self.outcome = outcome


class Refusal(ToolrailError):
    """Raised by a check to refuse an input, a call or a result."""
