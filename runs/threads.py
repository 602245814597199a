"""What a run adds to its thread, each time that it ends or pauses."""

import time
from collections.abc import Sequence

from ..core.messages import Message, Turn
from ..core.steps import State
from ..core.values import dumps
from ..execution.feedback import note_of
from ..runtime.app import App
from ..runtime.session import Session

NOTE_CHARS = 2_000
LATEST = 3
"""How many turns back a question is still open."""


def turn_of(session: Session, shown: bool = True) -> Turn:
    """The whole run as it stands. In the history it takes the place of the run's earlier turns."""
    state, text = session.state, session.run.text
    exchanged = _complete(state.messages)
    ended = [call for call in state.planned if call.settled]
    untold = state.path == "fast" or len(exchanged) < len(state.messages)
    if untold or any(call.settled_by for call in ended):
        text += note_of(ended, NOTE_CHARS)
    messages = (Message("user", text), *exchanged, Message("assistant", state.answer))
    said = (
        dumps([(m.content, [p.arguments for p in m.proposals]) for m in messages])
        if session.secrets
        else ""
    )
    return Turn(
        session.run.id,
        time.time(),
        messages,
        state.tools,
        asked=state.asked,
        confirming=bool(state.to_confirm),
        menu=state.menu,
        untrusted=holds_untrusted(session.app, state),
        secrets=tuple(sorted(s for s in session.secrets if s in said or dumps(s)[1:-1] in said)),
        reply_key=session.run.reply_key,
        shown=shown,
    )


def holds_untrusted(app: App, state: State) -> bool:
    """Also of a run that stopped before the model read the text, which the history still holds."""
    tools = (app.catalog.of(call) for call in state.calls if call.attempts)
    return state.untrusted or any(tool and tool.untrusted for tool in tools)


def last_shown(turns: Sequence[Turn]) -> Turn | None:
    """What the user's next words follow on."""
    return next((turn for turn in reversed(turns) if turn.shown), None)


def awaiting_confirmation(turns: Sequence[Turn]) -> str | None:
    """The id of the run that a yes or no is meant for: the one that asked last, or else, unless
    the model has asked something, one whose question the user has yet to see."""
    shown = last_shown(turns)
    if shown and shown.confirming:
        return shown.run_id
    latest = {turn.run_id: turn for turn in turns}
    unseen = (turn for turn in reversed(latest.values()) if turn.confirming and not turn.shown)
    return None if shown and shown.asked else next((turn.run_id for turn in unseen), None)


def _complete(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    """Providers refuse a call that has no result."""
    return messages[:-1] if messages and messages[-1].proposals else messages
