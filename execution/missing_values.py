"""Asking the user for a value that a call lacks."""

from collections.abc import Mapping
from dataclasses import replace

from ..core.calls import Call, Choice, Wanted
from ..core.errors import ErrorType
from ..core.hooks import parameters_of
from ..core.spec import Ask
from ..core.templates import fill, in_language, inline
from ..core.values import Json
from ..runtime.session import Session
from ..tools.calling.results import as_json
from ..tools.tool import Tool
from .checks import after_failed_hook

_SHOWN_CHOICES = 10


async def with_question(session: Session, tool: Tool, call: Call, problem: str = "") -> Call:
    """The call, waiting for the first value that it lacks; or ended, if none can be given."""
    name = tool.lacks(call.arguments)[0]
    given = tool.ask[name]
    ask = given if isinstance(given, Ask) else Ask(given)
    try:
        choices = await session.choices(call, name, lambda: _choices(session, call, ask))
    except Exception as error:
        return after_failed_hook(session, call, error, ErrorType.CONTEXT)
    if ask.choices is not None and not choices:
        return call.ended(ErrorType.NO_CHOICES, f"There is no {name} to choose from.")
    template = in_language(ask.text, session.language)
    wanted = Wanted(
        name,
        fill(template, call.arguments) or template,
        session.now() + session.app.limits.consent_ttl,
        choices,
        listed=0 < len(choices) <= _SHOWN_CHOICES,
        problem=problem,
    )
    return replace(call, wanted=wanted)


async def _choices(session: Session, call: Call, ask: Ask) -> tuple[Choice, ...]:
    found: Json = ask.choices or ()
    if callable(find := found):
        # Whatever its parameter is called, it gets the `Context`.
        takes_one = parameters_of(find).others != () or parameters_of(find).context
        found = await session.hook((lambda ctx: find(ctx)) if takes_one else find, call=call) or ()
    if isinstance(found, Mapping):
        return tuple(Choice(as_json(value), str(label)) for value, label in found.items())
    return tuple(Choice(value, inline(value)) for value in as_json(list(found)))


def without_last_answer(call: Call) -> Call:
    """A call that its user's last answer made invalid, ready to ask for that value again."""
    *kept, last = call.answered
    return replace(
        call,
        status="pending",
        error=None,
        error_type=None,
        blamed=None,
        arguments={name: value for name, value in call.arguments.items() if name != last},
        answered={name: call.answered[name] for name in kept},
    )
