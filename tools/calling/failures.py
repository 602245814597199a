"""What a tool's exception means: for the reader, for a retry, and for its side effect."""

import traceback
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from ...core.errors import ToolError


@dataclass(frozen=True, slots=True)
class Failure:
    type: str
    message: str
    """What the model and the user may read."""
    outcome: Literal["failed", "not_started", "unknown"] = "failed"
    retry: Literal["never", "if_asked", "by_default"] = "never"
    retry_after: float | None = None
    detail: str | None = None
    """For the record alone."""


BUSY = Failure("busy", "The tool is too busy.", "not_started")
CIRCUIT_OPEN = Failure(
    "circuit_open", "The tool keeps failing, so it is switched off for a while.", "not_started"
)
DEADLINE = Failure("deadline", "The run's time was up.", "not_started")

# Even a refused connection leaves doubt: the tool may have acted before it tried that one.
_UNREACHABLE = Failure(
    "unreachable", "The tool could not reach its service.", "unknown", "by_default"
)
_TIMEOUT = Failure("timeout", "The tool timed out.", "unknown", "if_asked")
_LOST = Failure("connection_lost", "The tool lost its connection.", "unknown", "by_default")
_BROKEN = Failure("io_error", "The tool could not read or write something.", "unknown", "if_asked")

# By parts of class names, so that no HTTP or database client needs to be imported.
_IO_ERRORS = (
    (_UNREACHABLE, "ConnectionRefused ConnectError ConnectTimeout ClientConnector gaierror"),
    (_TIMEOUT, "Timeout TimedOut DeadlineExceeded"),
    (_LOST, "Connection Disconnect Network ProtocolError Incomplete ChunkedEncoding ClientPayload"),
    (_LOST, "CancelledError EOFError EndOfStream BrokenResource ClosedResource"),
    (_BROKEN, "OSError TransportError RpcError ServiceUnavailable DecodingError JSONDecodeError"),
    (_BROKEN, "OperationalError InterfaceError SubprocessError BrokenExecutor HTTPException"),
)


def failure_of(error: BaseException) -> Failure:
    grouped = False
    while isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:
        error, grouped = error.exceptions[0], True
    doubts = list(_doubts(error, set()))
    if isinstance(error, ToolError):
        outcome = error.outcome or ("unknown" if {_TIMEOUT, _LOST} & {*doubts} else "failed")
        if grouped and outcome == "not_started":  # one task cannot vouch for the others
            outcome = "failed"
        kind = _LOST.type if outcome == "unknown" and error.retryable else "tool_error"
        retry: Literal["by_default", "never"] = "by_default" if error.retryable else "never"
        cause = _traceback(error.__cause__) if error.__cause__ else None
        return Failure(kind, str(error), outcome, retry, error.retry_after, cause)
    detail = _traceback(error)
    if doubts:
        telling = next((doubt for doubt in doubts if doubt is not _BROKEN), _BROKEN)
        return replace(telling, detail=detail)
    message = f"The tool met an unexpected error ({type(error).__name__})."
    return Failure("exception", message, "failed", "if_asked", detail=detail)


def _traceback(error: BaseException) -> str:
    return "".join(traceback.format_exception(error, limit=-5, chain=False))


def _doubts(error: BaseException | None, seen: set[int]) -> Iterator[Failure]:
    """The I/O errors in an exception's chain and group, outermost first."""
    if error is None or id(error) in seen:
        return
    seen.add(id(error))
    if isinstance(error, ToolError) and error.outcome:  # the tool vouches for what lies beneath
        yield from [_LOST] if error.outcome == "unknown" else []
        return
    if doubt := _as_io_error(error):
        yield doubt
    members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    # urllib and requests hand on what went wrong as an argument.
    wrapped = (each for each in error.args if isinstance(each, BaseException))
    for inner in (*members, *wrapped, error.__cause__, error.__context__):
        yield from _doubts(inner, seen)


def _as_io_error(error: BaseException) -> Failure | None:
    if status := _http_status(error):  # a 4xx is the service's own word that it did nothing
        return _TIMEOUT if status in (408, 504) else _BROKEN if status >= 500 else None
    names = " ".join(kind.__name__ for kind in type(error).__mro__)
    return next((f for f, parts in _IO_ERRORS if any(p in names for p in parts.split())), None)


def _http_status(error: BaseException) -> int | None:
    holders = (error, getattr(error, "response", None))
    found = (getattr(each, name, None) for each in holders for name in ("status_code", "status"))
    return next((status for status in found if type(status) is int and 400 <= status < 600), None)
