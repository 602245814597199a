"""For testing an app: a strict scripted model, exported runs, and cases."""

import json
import os
import re
from collections.abc import AsyncIterator, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from threading import Lock
from typing import Any, Self, TypeAlias

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.messages.tool import tool_call_chunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import PrivateAttr

from .core.loops import bridge
from .llm.providers.failures import ModelFailure
from .offline import evaluate as evals
from .offline.replay import Export
from .rail import Rail

__all__ = ["ScriptedModel", "assert_passes", "assert_replays", "call", "plan", "read_cases"]


@dataclass(frozen=True, slots=True)
class ScriptedCall:
    """A tool call in a script, as `call` and `plan` make it."""

    tool: str
    arguments: Mapping[str, Any]


Reply: TypeAlias = str | ScriptedCall | Sequence[ScriptedCall] | Exception


@dataclass(frozen=True, slots=True)
class ModelRequest:
    """What the model was sent."""

    messages: list[BaseMessage]
    tools: list[str]
    """The names of the tools on offer."""


def call(tool: str, /, **arguments: Any) -> ScriptedCall:
    """A reply that calls the tool named `tool` with these `arguments`."""
    return ScriptedCall(tool, arguments)


def plan(*steps: Mapping[str, Any]) -> ScriptedCall:
    """A reply that calls `create_plan`. Each of `steps` has `id`, `tool` and `arguments`."""
    return call("create_plan", steps=list(steps))


class ScriptedModel(BaseChatModel):
    """A chat model that gives the replies of a script, in order.

    A failing model never raises out of a run, so use it in a `with`, or call `assert_done`.

    Args:
        *replies: One for each request: a text, a call, a list of calls, or an exception to raise.
        **fields: The fields of a LangChain chat model, such as `model_name`.
    """

    model_name: str = "scripted"
    _replies: tuple[Reply, ...] = PrivateAttr()
    _requests: list[ModelRequest] = PrivateAttr(default_factory=list)
    _lock: Lock = PrivateAttr(default_factory=Lock)

    def __init__(self, *replies: Reply, **fields: Any) -> None:
        super().__init__(**fields)
        for reply in replies:
            calls = reply if isinstance(reply, list | tuple) else [reply]
            if not isinstance(reply, str | Exception) and not all(
                isinstance(c, ScriptedCall) for c in calls
            ):
                raise TypeError(
                    f"A reply is a text, call(...), a list of calls or an exception, not {reply!r}."
                )
        self._replies = replies

    @property
    def requests(self) -> list[ModelRequest]:
        """What the model was sent so far, oldest first."""
        return self._requests

    def assert_done(self) -> None:
        """Fail unless the model was asked exactly as often as it has replies."""
        asked, scripted = len(self._requests), len(self._replies)
        if asked > scripted:
            last = self._requests[scripted].messages[-1].text
            raise AssertionError(f"Request {scripted + 1} had no reply in the script: {last!r}")
        if asked < scripted:
            raise AssertionError(f"Replies were left unused: {list(self._replies[asked:])!r}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self.assert_done()

    def bind_tools(self, tools: Sequence[Any], **_: Any) -> Runnable[LanguageModelInput, AIMessage]:
        """Note the names of `tools` in each request. They do not change the replies."""
        return self.bind(offered=[convert_to_openai_tool(t)["function"]["name"] for t in tools])

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def _next(self, messages: list[BaseMessage], offered: Sequence[str]) -> AIMessage:
        with self._lock:
            turn = len(self._requests)
            self._requests.append(ModelRequest(messages, list(offered)))
        if turn >= len(self._replies):
            raise ModelFailure("script_ended", f"Request {turn + 1} has no reply in the script.")
        reply = self._replies[turn]
        if isinstance(reply, Exception):
            raise reply
        if isinstance(reply, str):
            return AIMessage(reply, response_metadata={"finish_reason": "stop"})
        calls = [
            {"id": f"call_{turn}_{n}", "name": each.tool, "args": dict(each.arguments)}
            for n, each in enumerate([reply] if isinstance(reply, ScriptedCall) else reply)
        ]
        return AIMessage("", tool_calls=calls, response_metadata={"finish_reason": "tool_calls"})

    def _generate(self, messages: list[BaseMessage], *_: Any, **kwargs: Any) -> ChatResult:
        message = self._next(messages, kwargs.get("offered", ()))
        return ChatResult(generations=[ChatGeneration(message=message)])

    def _stream(
        self, messages: list[BaseMessage], *_: Any, **kwargs: Any
    ) -> Iterator[ChatGenerationChunk]:
        message = self._next(messages, kwargs.get("offered", ()))
        for word in re.findall(r"\s*\S+|\s+", message.text):
            yield ChatGenerationChunk(message=AIMessageChunk(content=word))
        calls = [
            tool_call_chunk(
                name=c["name"], args=json.dumps(c["args"], default=str), id=c["id"], index=n
            )
            for n, c in enumerate(message.tool_calls)
        ]
        last = AIMessageChunk(
            content="", tool_call_chunks=calls, response_metadata=message.response_metadata
        )
        yield ChatGenerationChunk(message=last)

    # Without these, LangChain would run the two methods above on a thread.

    async def _agenerate(self, messages: list[BaseMessage], *_: Any, **kwargs: Any) -> ChatResult:
        return self._generate(messages, **kwargs)

    async def _astream(
        self, messages: list[BaseMessage], *_: Any, **kwargs: Any
    ) -> AsyncIterator[ChatGenerationChunk]:
        for chunk in self._stream(messages, **kwargs):
            yield chunk


def assert_replays(rail: Rail, path: str | os.PathLike[str]) -> None:
    """Fail, naming the first step that differs, unless an exported run replays as recorded.

    Args:
        rail: The app to replay it on. No model is asked, and no tool runs.
        path: A file that `toolrail export` wrote.
    """
    __tracebackhide__ = True
    compared = bridge.run(Export.read(path).replay(rail.app))
    if not compared.same:
        raise AssertionError(f"{os.fspath(path)} {compared}")


def read_cases(rail: Rail, path: str | os.PathLike[str]) -> list[evals.Case]:
    """The cases in the file at `path`, checked against the tools of `rail`."""
    return evals.read_cases(path, rail.app.catalog)


def assert_passes(
    rail: Rail,
    cases: str | os.PathLike[str] | evals.Case,
    *,
    repeat: int = 1,
    min_pass: float = 1.0,
    live: bool | Collection[str] = False,
) -> None:
    """Fail, naming each turn that differs, unless the cases pass.

    Args:
        rail: The app to run them on, with its model.
        cases: A cases file, or one case from `read_cases`.
        repeat: How often each case must pass.
        min_pass: The share of cases that must pass.
        live: The tools that really run, side effects included; or `True` for all.
    """
    __tracebackhide__ = True
    chosen = [cases] if isinstance(cases, evals.Case) else cases
    report = rail.evaluate(chosen, repeat=repeat, live=live)
    if not report.passes(min_pass):
        raise AssertionError(str(report))
