"""A conversation that a chat client resends whole, and what this service knows of its answers.

The client's copy of an answer is only text, and may be forged. So nothing is taken from it:

- An answer that ends a run is filed in the store, under the words that were exchanged.
- An answer that pauses a run ends in a reference to that pause, which cannot be guessed.
"""

import asyncio
import hmac
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce

from ...core.caller import Caller
from ...core.errors import Conflict, ErrorType, InputError, NotFound, StoreError
from ...core.memory import NO_MEMORY, Memory
from ...core.messages import Message, Turn
from ...core.questions import Question, questions_in
from ...core.runs import Record, Result
from ...core.secrets import Substitutes, masked
from ...core.steps import state_after
from ...core.values import digest
from ...llm.history import placed, turns_to_recall
from ...rules.replies import is_question
from ...runs import commands
from ...runs.failure_notices import failures_of
from ...runs.lease import holding
from ...runs.request import Request, new_run
from ...runs.start import start
from ...runs.threads import memory_after, turn_of
from ...runtime.app import App
from ...runtime.session import Emit, Session
from ...store.base import Commit, Query
from .retries import first_try

_REFERENCE = re.compile(r"\(ref ([0-9a-f]{24})-([0-9a-f]{8})\)$")
_RECENT = 200
"""How many of a caller's runs are searched for the secrets that a request quotes."""
_ALIKE = 8
"""How many turns with the same words are read."""
_MANY = 200


@dataclass(frozen=True, slots=True)
class Said:
    """What the user said, and what they were shown."""

    text: str
    shown: str


@dataclass(frozen=True, slots=True)
class _Pause:
    record: Record
    question: Question
    """As the user was shown it. The run may have gone on since."""


class Conversation:
    def __init__(self, app: App, caller: Caller, earlier: Sequence[Said]) -> None:
        self._app = app
        self._caller = caller
        self._user = caller.user
        self._earlier = earlier
        self._chain = [""]
        """Before each turn, a digest of all that came before it."""
        for said in earlier:
            self._chain.append(digest(self._chain[-1], self._thread(said), size=32))

    async def answer(self, request: Request, retry: bool, emit: Emit | None) -> Result:
        """The words may be a reply to the question that the last answer ended in."""
        may_reply = self._earlier and not request.no_tools  # a yes would run a tool
        pause = await self._pause(self._earlier[-1]) if may_reply else None
        before = self._before(-1)
        before += "-no-tools" if request.no_tools else ""  # so that a retry joins only its like
        request = replace(
            request,
            history=await self._history(),
            conversation=before,
            memory=await self._memory(),
            question=pause.question.id if pause else None,
            secrets=await self._secrets_in(request.text) if request.no_tools else (),
        )
        if request.idempotency_key is not None:
            return await start(self._app, request, emit)
        mark = self._caller.key("chat", before, request.text, *map(repr, request.attachments))
        async with first_try(self._app, self._caller, mark, retry) as run_id:
            if run_id:
                return await commands.resume(self._app, run_id, None, self._caller, emit)
            return await start(self._app, replace(request, marks=(mark,)), emit)

    async def notices(self, request: Request) -> str:
        """What the answer must begin with: side effects that failed, and that no answer told."""
        if request.no_tools or request.output:
            return ""
        recent = range(len(self._earlier))[-_RECENT:]
        records = await asyncio.gather(*map(self._unfinished, recent))
        answers, wording = [_words(self._earlier[at].shown) for at in recent], self._app.wording
        seen, notices = set[str](), ""
        for at, record in enumerate(records):
            if record is None or record.run.id in seen or record.run.status == "running":
                continue
            seen.add(record.run.id)
            if not (text := failures_of(self._app, record)):
                continue
            answers = masked(answers, record.run.secrets)
            told = next((n for n in range(at, len(answers)) if _words(text) in answers[n]), None)
            if told is None:
                language = wording.code_for(request.text, request.language)
                notices += wording.say("earlier", language, failures=text) + "\n\n"
            else:  # another run may fail with the same words
                answers[told] = answers[told].replace(_words(text), "", 1)
        return notices

    async def _unfinished(self, position: int) -> Record | None:
        """The run of a turn that ended in a question, or whose answer never arrived."""
        said = self._earlier[position]
        if said.shown:
            return pause.record if (pause := await self._pause(said)) else None
        mark = self._caller.key("chat", self._before(position), said.text)
        runs = await self._app.store.find(
            Query(tenant=self._caller.tenant, mark=mark, forks=False), 1
        )
        return await self._app.store.get(runs[0].id) if runs else None

    def _before(self, position: int) -> str:
        return digest(self._user, self._chain[position], size=32)

    async def _secrets_in(self, text: str) -> tuple[str, ...]:
        """A client's request for a title quotes a chat, and does not say which."""
        query = Query(tenant=self._caller.tenant, caller=self._caller.id, forks=False)
        runs = await self._app.store.find(query, _RECENT)
        known = {secret for run in runs if run.caller.user == self._user for secret in run.secrets}
        return tuple(sorted(Substitutes.masks(known).found_in(text)))

    async def _memory(self) -> Memory:
        """Only from a turn that is surely this conversation's, or a login could be borrowed."""
        for position in reversed(range(len(self._earlier))[-_ALIKE:]):
            said = self._earlier[position]
            if pause := await self._pause(said):
                return pause.record.state.memory.handed_on(pause.record.run.id)
            if memories := await self._memories(said, position):
                return reduce(Memory.shared_with, memories.values())
        return NO_MEMORY

    async def _memories(self, said: Said, position: int) -> dict[str, Memory]:
        """By run, what the conversations that read the same up to here have left."""
        alike = await self._app.store.turns(self._caller.key("thread", self._thread(said)), _MANY)
        ids = [turn.run_id for turn in alike if turn.reply_key == self._chain[position]]
        return {id: await memory_after(self._app, id, self._caller) for id in ids[::-1][:_ALIKE]}

    async def _own_mark(self, text: str, result: Result) -> str:
        """Where two conversations read the same and their states differ, the later gets a mark."""
        if not any(call.changes for call in result.calls):
            return ""
        others = await self._memories(Said(text, result.answer), len(self._earlier))
        own = state_after(result.steps).memory.values
        if all(id == result.run_id or other.values == own for id, other in others.items()):
            return ""
        return f"\n\n(ref {result.run_id.removeprefix('run_')}-{digest(text, size=8)})"

    # Answers that pause a run.

    async def reference(self, text: str, result: Result) -> str:
        """What must follow the answer, so that the next request can be traced to it."""
        if result.question is None:
            return await self._own_mark(text, result)
        record = await commands.load(self._app, result.question.run_id, self._caller)
        proof = self._proof(record, text, result.question)
        return f"\n\n(ref {record.run.id.removeprefix('run_')}-{proof})"

    def _proof(self, record: Record, text: str, question: Question) -> str:
        return digest(record.run.seed, question.step, self._user, _words(text), size=8)

    async def _pause(self, said: Said) -> _Pause | None:
        shown = _words(said.shown)
        found = _REFERENCE.search(shown)
        record = await self._app.store.get(f"run_{found[1]}") if found else None
        if not (found and record and record.run.caller.is_same(self._caller)):
            return None
        for question in questions_in(record.run.id, record.steps):
            proven = hmac.compare_digest(self._proof(record, said.text, question), found[2])
            if proven and shown[: found.start()].rstrip().endswith(_words(question.text)):
                return _Pause(record, question)
        return None

    # Answers that end a run.

    def _thread(self, said: Said) -> str:
        return f"chat-{digest(self._user, _words(said.text), _words(said.shown), size=24)}"

    async def file(self, said: Said, result: Result) -> None:
        """Put an ended run on the thread that these words name. Unfiled, they are only text."""
        has_ended = bool(result.steps) and result.steps[-1].next == "end"
        if not has_ended or result.error == ErrorType.REFUSED:
            return
        app = self._app
        with suppress(StoreError, Conflict, NotFound):
            run = (await commands.load(app, result.run_id, self._caller)).run
            async with holding(app, run) as hold:
                record = await commands.load(app, run.id, self._caller)
                turn = turn_of(Session(app, record))
                filed = replace(record.run, thread=self._thread(said), filed=True)
                turn = replace(turn, reply_key=self._chain[-1])
                await app.store.commit(Commit(filed, (), hold.lease, turn, release=True))
                hold.released()

    # The history.

    async def _history(self) -> list[Turn]:
        limits = self._app.limits
        turns = await turns_to_recall(self._turns, limits, farthest=2 * limits.history_turns)
        return [turn for turn in turns if turn.messages]

    async def _turns(self, limit: int, before: float | None) -> list[Turn]:
        end = len(self._earlier) if before is None else math.ceil(before)
        positions = range(max(end - limit, 0), end)
        turns = []
        for at, turn in zip(
            positions, await asyncio.gather(*map(self._recalled, positions)), strict=True
        ):
            if not turn.messages:
                turn = replace(turn, run_id="", messages=await self._as_text(self._earlier[at]))
            turns.append(placed(turn, at))
        return turns

    async def _recalled(self, position: int) -> Turn:
        """What is known of a turn. It has no messages unless they are surely this one's."""
        said = self._earlier[position]
        if pause := await self._pause(said):
            return turn_of(Session(self._app, pause.record))  # as the run now stands
        key = self._caller.key("thread", self._thread(said))
        alike = await self._app.store.turns(key, _ALIKE)
        ours = [turn for turn in alike if turn.reply_key == self._chain[position]]
        ours = ours or alike  # the client has trimmed or edited what came before
        if not ours:
            # With no record of the turn, it may hold untrusted text. A chat's opening greeting,
            # which follows no text of the user's, does not count as a question.
            untrusted = bool(said.shown) and any(tool.untrusted for tool in self._app.catalog)
            language = self._app.wording.language(self._app.wording.code_for(said.shown))
            asked = bool(said.text) and is_question(said.shown, language)
            return Turn("", 0, (), asked=asked, untrusted=untrusted)
        if len(alike) < _ALIKE and len({turn.run_id for turn in ours}) == 1:
            return ours[-1]
        agree = all(turn.referents == ours[-1].referents for turn in ours)
        return replace(
            ours[-1],
            messages=(),
            referents=ours[-1].referents if agree else {},
            forgets=any(turn.forgets for turn in ours),
            untrusted=any(turn.untrusted for turn in ours),
            secrets=tuple({secret for turn in alike for secret in turn.secrets}),
        )

    async def _as_text(self, said: Said) -> tuple[Message, ...]:
        """The client's copy, after the input checks that it may never have passed."""
        text = said.text[: self._app.limits.max_input_chars] or "[The conversation begins]"
        try:
            checked = await new_run(self._app, Request(text, caller=self._caller))
        except InputError:
            return ()
        if checked.refusal is not None:
            return ()
        shown = _REFERENCE.sub("", said.shown.rstrip()).rstrip()  # or a model would imitate it
        return Message("user", checked.text), *([Message("assistant", shown)] if shown else ())


def _words(text: str) -> str:
    """Clients trim text, and change its line ends."""
    return " ".join(text.split())
