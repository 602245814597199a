"""Runs as a chat: what was said, what happened in between, and what each turn took."""

from collections.abc import Iterator, Sequence

from ...core.errors import ErrorType
from ...core.memory import HANDOFF
from ...core.runs import Record
from ...core.secrets import masked
from ...core.steps import Step, calls_in, state_after, usage_of
from ...core.values import JsonObject
from ...runs.transcript import lines_of
from .runs import is_refused

_DROPPED = (ErrorType.CANCELLED, ErrorType.EXPIRED)


def chat_of(records: Sequence[Record], with_state: bool) -> list[JsonObject]:
    """In order of time, since an aside comes between a question and its reply."""
    shown = (masked(record, record.run.secrets) for record in records)
    lines = [
        line | {"run_id": record.run.id}
        for record in shown
        for line in (*_events(record, with_state), *_messages(record))
    ]
    return sorted(lines, key=lambda line: line["at"])


def _end(step: Step) -> float:
    return step.started + step.ms / 1000


def _messages(record: Record) -> list[JsonObject]:
    """Each answer comes with its turn: the steps since the answer before it."""
    lines: list[JsonObject] = [
        {"kind": line.role, "text": line.text, "at": line.at, "author": line.author}
        for line in lines_of(record)
    ]
    if not record.run.is_request:
        return lines
    *earlier, last = [line for line in lines if line["kind"] == "assistant"] or lines[:1]
    first = 0
    for line in earlier:
        stop = sum(_end(step) <= line["at"] for step in record.steps)
        line["turn"], first = _turn(record, first, stop), stop
    status = "refused" if is_refused(record) else record.run.status
    ending = {"status": status, "feedback": record.run.feedback}
    last["turn"] = _turn(record, first, len(record.steps)) | ending
    return lines


def _turn(record: Record, first: int, stop: int) -> JsonObject:
    steps = record.steps[first:stop]
    return {
        "step": first,
        "path": state_after(record.steps[:stop]).path,
        "model_calls": sum(step.exchange is not None for step in steps),
        "usage": usage_of(steps),
        "calls": [{"tool": c.tool, "status": c.status} for c in calls_in(steps) if c.has_ended],
    }


def _events(record: Record, with_state: bool) -> Iterator[JsonObject]:
    decided: set[tuple[str, str | None]] = set()
    for step in record.steps:
        update, at = step.update, _end(step)
        for call in update.get("calls", ()):
            for consent in call.consents:
                if consent.by and (call.id, consent.scope) not in decided:
                    decided.add((call.id, consent.scope))
                    if "reply" not in update:  # a typed yes is a message already
                        yield {"kind": "decision", "at": at, "tool": call.tool, "consent": consent}
        changes = dict(update.get("changes", {}))
        handed_over = changes.pop(HANDOFF, None)
        if changes and with_state:
            yield {"kind": "state", "at": at, "changes": changes}
        if handed_over:
            yield {"kind": "handoff", "at": at}
        if record.run.kind == "release":
            yield {"kind": "release", "at": at, "author": record.run.author}
        if update.get("error") in _DROPPED:
            yield {"kind": update["error"], "at": at}
