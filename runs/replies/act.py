"""What a reply does to the run whose question it follows."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from ...core.calls import Call
from ...core.errors import ErrorType
from ...core.messages import Turn
from ...core.questions import Question
from ...core.runs import Record, Result, Run, Token
from ...core.steps import state_after
from ...execution.question_text import asking
from ...runtime.app import App
from ...runtime.leases import Hold
from ...runtime.session import Requester, Session
from ..delivery import ask_again
from ..lease import holding
from ..resume import end_early, resume_run
from .read import Reply, read_reply

_MAX_ASIDES = 2


@dataclass(frozen=True, slots=True)
class UserWords:
    """What the user typed, and how to run it if it turns out to be a request of its own."""

    run: Run
    requester: Requester | None
    as_request: Callable[[Run], Awaitable[Result]]

    @property
    def key(self) -> str:
        """Its idempotency key. A reply has no run of its own, so the answered run keeps this."""
        return f"{self.run.id}:{self.run.input_digest}" if self.run.input_digest else ""


def has_key_of(turn: Turn, run: Run) -> bool:
    """Whether the reply that led to this turn had the same idempotency key, whatever its input."""
    return turn.reply_key.partition(":")[0] == run.id


async def answer(app: App, record: Record, hold: Hold, said: UserWords, reply: Reply) -> Result:
    """Act on a reply to the open question of `record`, which its user has been shown."""
    question = record.question
    request = replace(said.run, secrets=(*said.run.secrets, *reply.secrets))
    if question is None or reply.kind == "request":
        with hold.lent():
            await end_early(app, record, hold)
        return await said.as_request(request)
    if reply.kind == "aside":
        return await _after_aside(app, record, hold, replace(said, run=request))
    secrets = tuple(sorted({*record.run.secrets, *reply.secrets}))
    run = replace(record.run, secrets=secrets, reply_key=said.key or record.run.reply_key)
    record = replace(record, run=run)
    if reply.kind == "unclear":
        session = Session(app, record, hold, said.requester)
        preface = session.say(reply.message, reason=reply.reason) + "\n" if reply.message else ""
        return await ask_again(session, said.run.text, preface + _bare_question(session))
    decided = question.kind in ("confirmation", "approval")
    return await resume_run(
        app,
        record,
        hold,
        decisions={call.id: reply.yes for call in question.calls if decided},
        answered=None if decided else _answered(question.calls[0], reply),
        reply=said.run.text,
        caller=said.run.caller,
        requester=said.requester,
    )


async def answer_named(
    app: App, run: Run, question: Question, said: UserWords, button: bool = False
) -> Result:
    """For a reply that names its question, so that one sent twice cannot answer the next."""
    async with holding(app, run) as hold:
        record = await app.store.get(run.id)
        now = record.question if record else None
        if record and now and now.id == question.id and now.is_for_requester:
            return await answer(
                app, record, hold, said, read_reply(app, now, said.run, named=button)
            )
        # The requester cannot answer an approval. If the run now asks them something, show that.
        stands = question.is_for_requester or (now and now.is_for_requester)
        if record and stands and read_reply(app, question, said.run, named=button).is_answer:
            return await resume_run(
                app, record, hold, caller=said.run.caller, requester=said.requester
            )
    return await said.as_request(said.run)


def _answered(call: Call, reply: Reply) -> Call:
    if reply.kind != "value" or call.wanted is None:
        return call.ended(ErrorType.DECLINED, "The user does not want it any more.")
    given = {call.wanted.parameter: reply.value}
    arguments, answered = call.arguments | given, call.answered | given
    return replace(call, arguments=arguments, answered=answered, wanted=None)


async def _after_aside(app: App, record: Record, hold: Hold, said: UserWords) -> Result:
    """Answer the aside, and ask again unless the conversation has moved on."""
    with hold.lent():
        aside = await said.as_request(said.run)
    state, asides = state_after(aside.steps), record.state.asides
    moved_on = state.acted or state.asked or state.question_pending or state.changed_memory
    if moved_on or asides >= _MAX_ASIDES:
        await end_early(app, record, hold)
        return aside
    session = Session(app, record, hold, said.requester and replace(said.requester, emit=None))
    again = await ask_again(session, None, _bare_question(session), asides + 1)
    gap = "\n\n" if aside.answer else ""
    if said.requester and said.requester.emit:
        said.requester.emit(Token(gap + again.answer))
    text = aside.answer + gap + again.answer
    return replace(aside, answer=text, status="paused", question=again.question)


def _bare_question(session: Session) -> str:
    """Without what was said before it the first time."""
    calls = (
        replace(c, wanted=replace(c.wanted, problem="")) for c in session.state.calls if c.wanted
    )
    return asking(session.state.merge({"calls": tuple(calls)}), session)["answer"]
