"""One run while it is under way."""

import asyncio
import sys
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, TypeAlias

from ..core.caller import Context
from ..core.calls import Call
from ..core.copies import copied
from ..core.messages import Exchange, Recall, Turn
from ..core.routing import Miss, Verdict
from ..core.runs import Record, Result, Run, Token
from ..core.secrets import values_at
from ..core.steps import Next, Node, Step, StepKind, Update
from ..core.templates import language_of
from ..core.values import JsonObject
from ..llm.definitions import Definition
from ..llm.history import recall_of
from ..store.base import Query
from ..tools.tool import Tool
from .app import App, secret_parameters
from .checks import ask
from .journal import Journal
from .leases import Hold

Event: TypeAlias = Step | Token | Result
Emit: TypeAlias = Callable[[Event], None]

_UNSET: Any = object()


@dataclass(frozen=True, slots=True)
class Reader:
    """The requester, waiting for the answer."""

    emit: Emit | None = None
    connected: Callable[[], Awaitable[bool]] | None = None
    """Whether they are still there, if they can leave without stopping the run."""

    async def is_there(self) -> bool:
        return self.connected is None or await self.connected()


@dataclass(slots=True)
class Move:
    """What a node decided. With its timing, it becomes a step."""

    next: Next
    reason: str
    update: Update = field(default_factory=Update)
    miss: Miss | None = None
    scores: Mapping[str, float] | None = None
    exchange: Exchange | None = None
    verdicts: tuple[Verdict, ...] = ()
    detail: str | None = None
    kind: StepKind = "visit"


class Session:
    def __init__(
        self, app: App, record: Record, hold: Hold | None = None, reader: Reader | None = None
    ) -> None:
        self.app = app
        self.run = record.run
        self.state = record.state
        self.steps = list(record.steps)
        self.language = language_of(self.run.text)
        self.deadline = time.monotonic() + app.limits.deadline
        self.journal = Journal(app, self.run.id, hold, len(self.steps))
        self.secrets = set(self.run.secrets)
        self.given_turns: Sequence[Turn] | None = None
        """The history, if someone else owns it."""
        self.noted: dict[str, Call] = {}
        """Calls that changed since the last step."""
        self.validated: dict[str, Call] = {}
        """Calls whose arguments were final in `validate`, which `execute` need not check again."""
        self.outcome_unsaved = False
        self.streamed = ""
        self.timeout: asyncio.Timeout | None = None
        self.stopped_by = "deadline"
        self.reader = reader
        """`None` if the answer goes to somebody else, such as an approver or a worker."""
        self.emit = reader.emit if reader else None
        self._loop = asyncio.get_running_loop()
        self._app_objects = _UNSET
        self._born = self._mark = time.perf_counter()

    # The record.

    @property
    def next(self) -> Next:
        return self.steps[-1].next if self.steps else "rule_match"

    def begin_step(self) -> float:
        """Returns `seconds`."""
        self._mark = time.perf_counter()
        return self._mark - self._born

    def add_step(self, node: Node, move: Move) -> Step:
        now, update = time.perf_counter(), move.update
        if self.noted:
            self.noted.update((call.id, call) for call in update.get("calls", ()))
            update["calls"], self.noted = tuple(self.noted.values()), {}
        seconds, self._mark = now - self._mark, now
        step = Step(
            len(self.steps),
            node,
            move.next,
            move.reason,
            update,
            time.time() - seconds,
            seconds * 1000,
            move.kind,
            self.app.versions,
            move.miss,
            move.scores,
            move.exchange,
            move.verdicts,
            move.detail,
        )
        self.steps.append(step)
        self.state = self.state.merge(update)
        self.app.observer.stepped(self.run, step)
        if self.emit:
            self.emit(copied(step))
        return step

    def keep_secret(self, tool: Tool, call: Call) -> None:
        for path in tool.secret_paths:
            both = {"arguments": call.arguments, "result": call.result}
            self.secrets.update(values_at(both, path.split(".")))
        if (names := tool.arguments.names) is not None and any(secret_parameters(tool)):
            misnamed = [value for name, value in call.arguments.items() if name not in names]
            self.secrets.update(values_at(misnamed, []))  # it may be one, under another name

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._born

    def summary(self) -> Run:
        state = self.state
        return replace(
            self.run,
            status=state.status,
            path=state.path,
            answer=state.answer,
            tools=state.tools,
            model_calls=state.model_calls,
            tokens=state.input_tokens + state.output_tokens,
            latency_ms=self.run.latency_ms + self.seconds * 1000,
            updated=time.time(),
            expires=state.expires if state.status == "paused" else None,
            secrets=tuple(sorted(self.secrets)),
        )

    async def save(self, durable: bool = False) -> None:
        self.outcome_unsaved = False
        await self.journal.save(self.summary(), self.steps, durable=durable)

    def say(self, key: str, **values: object) -> str:
        return self.app.wording.say(key, self.language, **values)

    def scrubbed(self, text: str) -> str:
        return self.app.runner.scrubbed(text, Context(self.run.caller))

    def stop(self, why: str) -> None:
        """Interrupt the run, from any thread."""

        def expire() -> None:
            if self.timeout and not self.timeout.expired():
                self.stopped_by = why
                self.timeout.reschedule(0)

        self._loop.call_soon_threadsafe(expire)

    # The outside world. A replay answers these from a recording.

    @property
    def today(self) -> date:
        run = self.run
        return date.fromisoformat(run.today) if run.today else date.fromtimestamp(run.started)

    def now(self) -> float:
        return time.time()

    async def recall(self) -> Recall:
        key, limits, turns = self.run.thread_key, self.app.limits, self.given_turns
        if turns is None:
            turns = await self.app.store.turns(key, limits.history_turns) if key else ()
        turns = turns[max(len(turns) - limits.history_turns, 0) :]
        self.secrets.update(secret for turn in turns for secret in turn.secrets)
        return recall_of(turns, limits.history_tokens)

    async def ask_model(
        self, messages: Sequence[JsonObject], tools: Sequence[Definition]
    ) -> Exchange:
        self.journal.definitions.update((tool.version, tool.json) for tool in tools)
        on_token = self.send_token if self.emit else None
        return await self.app.models.ask(
            messages, tools, deadline=self.deadline, on_token=on_token, caller=self.run.caller.key()
        )

    def send_token(self, token: Token) -> None:
        self.streamed = token.text if token.reset else self.streamed + token.text
        if self.emit:
            self.emit(token)

    async def context(self, call: Call) -> Context:
        run, make = self.run, self.app.context
        if self._app_objects is _UNSET:
            self._app_objects = asyncio.ensure_future(ask(make, run.caller)) if make else None
        # One task, so that parallel calls share what the function makes.
        objects = self._app_objects and await self._app_objects
        return Context(run.caller, call.id, run.id, run.thread, objects, call.key or call.id)

    async def run_tool(self, tool: Tool, call: Call, context: Context) -> Call:
        return await self.app.runner.run(tool, call, context, self.deadline)

    async def lost_twin(self, call: Call) -> Call | None:
        """The same call by this caller whose outcome is lost, if there is one."""
        while True:
            twins = await self.app.store.open_effects(call.effect or "")
            twins = [twin for twin in twins if twin.call_id != call.id]
            for twin in twins:
                if twin.lost and (record := await self.app.store.get(twin.run_id)):
                    return next(c for c in record.state.calls if c.id == twin.call_id)
            # One that runs in another process may have died with it: its lease will tell.
            if all(twin.run_id in self.app.leases.running for twin in twins):
                return None
            await asyncio.sleep(0.05)

    async def is_half_done(self, workflow: Call) -> bool:
        """Whether this caller's same workflow stopped at a step in doubt, and would repeat an
        effect if it started again."""
        store, caller = self.app.store, self.run.caller
        in_doubt = Query(tenant=caller.tenant, caller=caller.id, call_status="unknown")
        for run in await store.find(in_doubt, sys.maxsize):
            if run.id != self.run.id and (record := await store.get(run.id)):
                steps = [call for call in record.state.calls if call.within == workflow.effect]
                lost = [call for call in steps if call.status in ("unknown", "running")]
                tools = map(self.app.catalog.of, lost)
                repeatable = all(tool and tool.idempotent for tool in tools)
                if lost and (not repeatable or any(call.status == "ok" for call in steps)):
                    return True
        return False
