"""The messages of a request, in the Chat Completions format."""

from collections.abc import Sequence

from ..core.limits import Limits
from ..core.messages import Message, Proposal
from ..core.values import JsonObject, clip, dumps
from .definitions import Definitions

_MARKER_CHARS = 48
_GLIMPSE_CHARS = 200


def build_messages(
    system: str, messages: Sequence[Message], definitions: Definitions, limits: Limits
) -> tuple[JsonObject, ...]:
    """The system prompt and the messages, with tool results cut to fit `results_chars`."""
    results = iter(_capped_results(messages, limits))
    built: list[JsonObject] = [{"role": "system", "content": system}] if system else []
    for message in messages:
        entry = {**message.extra, "role": message.role, "content": message.content}
        if message.role == "tool":
            entry.update(tool_call_id=message.answers, content=next(results))
        elif message.proposals:
            calls = [_call(proposal, definitions) for proposal in message.proposals]
            entry.update(content=message.content or None, tool_calls=calls)
        built.append(entry)
    return tuple(built)


def _call(proposal: Proposal, definitions: Definitions) -> JsonObject:
    function = {
        "name": definitions.wire_name(proposal.tool),
        "arguments": dumps(proposal.arguments),
    }
    return {**proposal.extra, "id": proposal.id, "type": "function", "function": function}


def _capped_results(messages: Sequence[Message], limits: Limits) -> list[str]:
    """Each result keeps its start. The room left goes to the newest round of calls first."""
    texts: list[str] = []
    rounds: list[list[int]] = [[]]
    for message in messages:
        if message.role == "tool":
            rounds[-1].append(len(texts))
            texts.append(message.content)
        elif rounds[-1]:
            rounds.append([])
    wanted = [len(text) for text in texts]
    if sum(wanted) <= limits.results_chars:
        return texts
    glimpse = min(_GLIMPSE_CHARS, limits.results_chars // len(texts))
    given = [min(size, glimpse) for size in wanted]
    room = limits.results_chars - sum(given)
    for indexes in reversed(rounds):
        for served, index in enumerate(sorted(indexes, key=wanted.__getitem__)):
            more = min(wanted[index] - given[index], room // (len(indexes) - served))
            given[index] += more
            room -= more
    return [_within(text, size) for text, size in zip(texts, given, strict=True)]


def _within(text: str, size: int) -> str:
    """At most `size` characters, marker included. It also counts what an earlier cut left out."""
    return text if len(text) <= size else clip(text, max(0, size - _MARKER_CHARS), "total")
