"""OpenAI's Chat Completions protocol, so that a chat client needs only a new base URL."""

import secrets
import time
from collections.abc import AsyncIterator
from dataclasses import replace
from functools import partial
from typing import Literal

import fastapi
from fastapi import FastAPI, Response
from pydantic import BaseModel, Field

from ...core.errors import InputError
from ...core.runs import Result, Token
from ...core.steps import state_after
from ...core.values import JsonObject
from ...core.views import result_json
from ...runs.request import Request
from ...runtime.session import Emit, Event
from .. import schemas as shapes
from ..middleware import CurrentCaller
from ..responses import HEARTBEAT, JsonResponse, error_body, event, event_stream
from ..service import Service
from .conversations import Conversation, Said
from .retries import is_retry

_HOLD_SECONDS = 0.5


class Part(BaseModel):
    type: str
    text: str = ""


class ChatMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[Part] | None = None

    @property
    def parts(self) -> list[Part]:
        content = self.content or []
        return [Part(type="text", text=content)] if isinstance(content, str) else content

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.parts if part.type == "text")


class StreamOptions(BaseModel):
    include_usage: bool | None = False


class Chat(BaseModel):
    """Other fields, such as `temperature` and `tools`, are the app's to choose, and are ignored."""

    messages: list[ChatMessage] = Field(min_length=1, max_length=10_000)
    model: str = ""
    stream: bool | None = False
    stream_options: StreamOptions | None = None
    n: Literal[1] | None = None
    user: str | None = Field(default=None, description="Keeps one key's users apart.")

    def read(self) -> tuple[str, list[Said], str]:
        """The instructions, the earlier turns, and what the user says now."""
        system = [m.text for m in self.messages if m.role in ("system", "developer")]
        spoken = [m for m in self.messages if m.role in ("user", "assistant")]
        if not spoken or spoken[-1].role != "user":
            raise InputError("The last message must be the user's.")
        if other := [part.type for part in spoken[-1].parts if part.type != "text"]:
            raise InputError(f"Only text can be read, not a part of the type {other[0]!r}.")
        earlier: list[Said] = []
        for message in spoken[:-1]:
            if message.role == "user":
                earlier.append(Said(message.text, ""))
            elif earlier and not earlier[-1].shown:
                earlier[-1] = Said(earlier[-1].text, message.text)
            elif message.text:
                earlier.append(Said("", message.text))
        return "\n\n".join(system), earlier, spoken[-1].text


class Speech:
    """Tokens for a protocol that cannot take one back.

    What a model says before a call, or before it fails, is withdrawn. So each reply is held for
    a moment. If it is withdrawn after that, what follows it starts a new paragraph.
    """

    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self.shown = ""
        self._begin()

    def _begin(self) -> None:
        self._held: list[str] = []
        self._heard = self._sent = ""
        self._since = 0.0

    def hear(self, event: Event) -> None:
        if not isinstance(event, Token):
            self._emit(event)
            return
        if event.reset:
            self._begin()
        if event.text:
            self._since = self._since or time.monotonic()
            self._heard += event.text
            self._held.append(event.text)
            if time.monotonic() - self._since >= _HOLD_SECONDS:
                self._release()

    def end(self, answer: str) -> None:
        if not answer.startswith(self._heard):
            self._begin()
        self._held.append(answer[len(self._heard) :])
        self._release()

    def _release(self) -> None:
        for text in filter(None, self._held):
            gap = "\n\n" if self.shown and not self._sent else ""
            self._sent += text
            self.shown += gap + text
            self._emit(Token(gap + text))
        self._held = []


async def _reply(
    conversation: Conversation, request: Request, retry: bool, emit: Emit | None = None
) -> Result:
    """The result, with its answer as the client is shown it."""
    speech = Speech(emit) if emit else None
    result = await conversation.answer(request, retry, speech.hear if speech else None)
    shown = result.answer + await conversation.reference(request.text, result)
    if speech:
        speech.end(shown)
        shown = speech.shown
    await conversation.file(Said(request.text, shown), result)
    return replace(result, answer=shown)


def attach(api: FastAPI, service: Service) -> None:
    rail, started = service.rail, int(time.time())
    model = {"id": rail.app.name, "object": "model", "created": started, "owned_by": "toolrail"}

    @api.get("/v1/models", tags=["chat"])
    async def list_models() -> Response:
        """One model: the app."""
        return JsonResponse({"object": "list", "data": [model]})

    @api.get("/v1/models/{name:path}", tags=["chat"])
    async def get_model(name: str) -> Response:
        """Any name is taken for the app, as in a completion."""
        return JsonResponse(model)

    @api.post(
        "/v1/chat/completions", tags=["chat"], responses=shapes.STREAMED, openapi_extra=shapes.KEYED
    )
    async def complete_chat(body: Chat, caller: CurrentCaller, http: fastapi.Request) -> Response:
        """The response's `toolrail` field holds the result."""
        app = rail.app
        instructions, earlier, text = body.read()
        if len(instructions) > (limit := app.limits.max_input_chars):
            raise InputError(
                f"The system messages are longer than the limit of {limit} characters."
            )
        request = Request(
            text, None, caller, http.headers.get(shapes.KEY), instructions=instructions
        )
        conversation = Conversation(app, caller, body.user or "", earlier)
        reply = partial(_reply, conversation, request, is_retry(http.headers))
        head = {
            "id": f"chatcmpl-{secrets.token_hex(12)}",
            "created": int(time.time()),
            "model": app.name,
        }
        if body.stream:
            usage = bool(body.stream_options and body.stream_options.include_usage)
            return event_stream(_chunks(await service.flights.stream(reply), head, usage))
        return JsonResponse(_completion(await service.flights.run(reply), head))


def _completion(result: Result, head: JsonObject) -> JsonObject:
    message = {"role": "assistant", "content": result.answer}
    return head | {
        "object": "chat.completion",
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": _usage(result),
        "toolrail": result_json(result),
    }


async def _chunks(
    events: AsyncIterator[Event | None], head: JsonObject, usage: bool
) -> AsyncIterator[bytes]:
    head = head | {"object": "chat.completion.chunk"}

    def chunk(delta: JsonObject, finish: str | None = None, **more: object) -> bytes:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return event(head | {"choices": [choice], **more})

    yield chunk({"role": "assistant", "content": ""})
    try:
        async for each in events:
            if each is None:
                yield HEARTBEAT
            elif isinstance(each, Token):
                yield chunk({"content": each.text})
            elif isinstance(each, Result):
                yield chunk({}, "stop", toolrail=result_json(each))
                if usage:
                    yield event(head | {"choices": [], "usage": _usage(each)})
    except Exception as error:  # the status has been sent
        yield event(error_body(error))
    yield b"data: [DONE]\n\n"


def _usage(result: Result) -> JsonObject:
    state = state_after(result.steps)
    return {
        "prompt_tokens": state.input_tokens,
        "completion_tokens": state.output_tokens,
        "total_tokens": result.tokens,
    }
