"""Errors, grouped by who must act."""

from enum import StrEnum, auto
from typing import Literal


class ErrorType(StrEnum):
    """A stable code for why a call did not end `ok`, or a run failed. It equals its text."""

    # The call is `invalid`.
    UNKNOWN_TOOL = auto()
    INVALID_ARGUMENTS = auto()
    UNREADABLE_ARGUMENTS = auto()
    INVALID_PLAN = auto()
    BAD_REFERENCE = auto()
    TOO_MANY_CALLS = auto()
    # It is `denied`.
    FORBIDDEN = auto()
    REFUSED = auto()
    REQUIRES = auto()
    UNSETTLED = auto()
    DECLINED = auto()
    REJECTED = auto()
    EXPIRED = auto()
    STEP_REFUSED = auto()
    # It is `skipped`.
    CONDITION = auto()
    DEPENDENCY = auto()
    NOT_REACHED = auto()
    AFTER_FAILED = auto()
    AFTER_REFUSED = auto()
    REPEATED = auto()
    REPEATED_FAILURE = auto()
    STOPPED = auto()
    NO_CHOICES = auto()
    GUESSED = auto()
    # It is an `error`, or `unknown` if a side effect is in doubt.
    TOOL_ERROR = auto()
    EXCEPTION = auto()
    UNREACHABLE = auto()
    TIMEOUT = auto()
    CONNECTION_LOST = auto()
    IO_ERROR = auto()
    BUSY = auto()
    CIRCUIT_OPEN = auto()
    CONTEXT = auto()
    WITHHELD = auto()
    STEP_FAILED = auto()
    DID_NOT_HAPPEN = auto()
    NOT_RECORDED = auto()
    # The run was stopped, and with it any call under way.
    DEADLINE = auto()
    CANCELLED = auto()
    INTERRUPTED = auto()
    STORE_ERROR = auto()
    LEASE_LOST = auto()
    INTERNAL = auto()
    NO_MODEL = auto()
    MODEL_DOWN = auto()
    MODEL_AUTH = auto()
    MODEL_REFUSED = auto()
    MODEL_UNUSABLE = auto()
    MODEL_BUDGET = auto()
    NO_OUTPUT = auto()

    __repr__ = str.__repr__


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

    Args:
        message: What went wrong.
        retryable: Whether another try may succeed.
        retry_after: Seconds to wait before that try.
        outcome: What became of a side effect: it `failed`, it was `not_started` (so even a write
            may be retried), or it is `unknown`. Left out, it is `failed`, unless the error was
            raised over an I/O error.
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


class Handoff(ToolrailError):
    """Raised by a tool to give the conversation to a person.

    Args:
        message: What the user is told. By default, that a person takes over.
    """

    def __init__(self, message: str = "") -> None:
        super().__init__(message)
