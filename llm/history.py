"""How much of a thread the model sees."""

from collections.abc import Iterable, Sequence

from ..core.messages import NO_RECALL, Message, Recall, Turn
from ..core.values import clip, dumps, estimate_tokens

_RECENT_TURNS = 4
_RECENT_CHARS = 500


def recall_of(turns: Sequence[Turn], tokens: int) -> Recall:
    """What a run gets to know of a thread's earlier turns, within about `tokens`."""
    if not turns:
        return NO_RECALL
    # Only the last turn of a run that paused is kept, or the model would imitate code's question.
    last = {turn.run_id: turn for turn in turns}
    turns = [turn for turn in turns if not turn.run_id or last[turn.run_id] is turn]
    latest = turns[-_RECENT_TURNS:]
    said = (message for turn in latest for message in (turn.messages[0], turn.messages[-1]))
    history = _within(turns, tokens)
    taken = max(sum(message.role == "user" for message in history), len(latest))
    return Recall(
        history,
        tuple(message.content[:_RECENT_CHARS] for message in said),
        tuple(name for turn in latest for name in turn.tools),
        # Turns that did not fit count too, since later answers may quote them. The run marks its
        # own turn in the same way, so the mark stays while any such turn is left.
        any(turn.untrusted for turn in turns),
        tuple(turn.run_id for turn in turns[-taken:]),  # one for each turn, in order
    )


def _within(turns: Sequence[Turn], tokens: int) -> tuple[Message, ...]:
    """The latest turns that fit. A call and its results are kept or dropped together."""
    kept: list[Message] = []
    for turn in reversed(turns):
        for messages in _shrinking(turn.messages, tokens, latest=not kept):
            if (cost := sum(map(_tokens, messages))) <= tokens:
                kept[:0] = messages
                tokens -= cost
                break
        else:
            break
    return tuple(kept)


def _shrinking(
    messages: Sequence[Message], tokens: int, latest: bool
) -> Iterable[Sequence[Message]]:
    yield messages
    if latest:  # a request may refer to the last turn, so that turn is cut and never dropped
        size = tokens // (len(messages) + 2)
        for chars in (size * 3, size):
            yield [_clipped(message, chars) for message in messages]
    spoken = [m for m in messages if m.role != "tool" and not m.proposals]
    yield [_clipped(message, tokens // 3) for message in spoken] if latest else spoken


def _clipped(message: Message, chars: int) -> Message:
    content = clip(message.content, chars)
    return Message(message.role, content, message.proposals, message.answers, message.extra)


def _tokens(message: Message) -> int:
    tokens = estimate_tokens(message.content) + 4
    if message.proposals or message.extra:
        tokens += estimate_tokens(dumps([message.extra, [p.arguments for p in message.proposals]]))
    return tokens
