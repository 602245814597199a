"""The route by LangChain's standard interface, for any chat model."""

import json
from collections.abc import Sequence
from contextvars import copy_context
from functools import partial
from typing import Any

from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
)
from langchain_core.messages.ai import add_ai_message_chunks
from pydantic_core import to_jsonable_python

from ...core.values import Json, JsonObject
from ...telemetry.untraced import untraced
from ..parsing.text import text_of
from .backend import NATIVE, Backend, ModelFailure, ModelRequest, OnText
from .clients import Clients

_FINISH_KEYS = ("finish_reason", "stop_reason", "stopReason", "done_reason")
_OUT_OF_TOKENS = ("length", "max_tokens", "max_output_tokens", "model_context_window_exceeded")
_KEPT_METADATA = ("model_provider", "output_version", "id")
_PARSED = ("tool_calls", "function_call", "parsed", "refusal")


class Standard(Backend):
    """A LangChain chat model. A `ChatOpenAI` is given `clients` to use in place of its own."""

    def __init__(
        self,
        name: str,
        model: Any,
        bound: JsonObject,
        config: JsonObject,
        clients: Clients[Any] | None = None,
    ) -> None:
        self.name, self.clients = name, clients
        self._model = self._at_zero = model
        self._bound, self._config = bound, config
        has_temperature = "temperature" in getattr(type(model), "model_fields", ())
        if has_temperature and "temperature" not in bound:
            chosen = "temperature" in model.model_fields_set and model.temperature is not None
            self._at_zero = model if chosen else model.model_copy(update={"temperature": 0})

    async def complete(self, request: ModelRequest, on_text: OnText) -> Json:
        model = self._at_zero if request.zero_temperature else self._model
        if self.clients:
            client = await self.clients.get()
            changes = {"root_async_client": client, "async_client": client.chat.completions}
            changes["stream_usage"] = model.stream_usage and request.stream_usage
            model = model.model_copy(update=changes)
        # Whoever gets the text still sees the surrounding graph and its tracers.
        outer: Any = copy_context()
        on_text = partial(outer.run, on_text) if on_text else None
        own = (getattr(model, "callbacks", None), self._config.get("callbacks"))
        return self._reply(await untraced(partial(self._invoke, model, request, on_text), own))

    async def _invoke(self, model: Any, request: ModelRequest, on_text: OnText) -> Any:
        # Inside `ainvoke`, a model with `streaming` would complete arguments that were cut off.
        streams = on_text is not None or getattr(model, "streaming", False) is True
        settings = request.usable(self._bound)
        if request.tools:
            model = model.bind_tools(list(request.tools))
            if request.tool_choice and self.clients:
                settings["tool_choice"] = request.tool_choice
        messages = _to_langchain(request.messages, self.name)
        if not streams:
            return await model.ainvoke(messages, self._config, **settings)
        chunks = []
        async for chunk in model.astream(messages, self._config, **settings):
            chunks.append(chunk)
            if on_text and (text := text_of(chunk.content)):
                on_text(text)
        message = add_ai_message_chunks(*chunks) if len(chunks) > 1 else chunks[0]
        if self._must_finish(message) and not _finish_reason(message):
            raise ModelFailure("connection", "The stream ended before the reply did.")
        return message

    def _must_finish(self, message: AIMessage) -> bool:
        """Whether a whole stream has a finish reason. A home-made model may never give one."""
        from_provider = "model_provider" in message.response_metadata
        calling = isinstance(message, AIMessageChunk) and bool(message.tool_call_chunks)
        return self.clients is not None or (from_provider and calling)

    def _reply(self, message: AIMessage) -> JsonObject:
        streamed = isinstance(message, AIMessageChunk)
        finish = _finish_reason(message) or ("incomplete" if streamed else "stop")
        calls = _calls(message, cut=finish == "length")
        body: JsonObject = {"role": "assistant", "content": text_of(message.content)}
        if calls:
            body["tool_calls"] = calls
        for key in ("refusal", "function_call"):
            if message.additional_kwargs.get(key):
                body[key] = message.additional_kwargs[key]
        if native := _native(message):
            body[NATIVE] = {"model": self.name, "ids": [call["id"] for call in calls], **native}
        usage: Any = message.usage_metadata or {}
        prompt, output = (usage.get(f"{side}_token_details", {}) for side in ("input", "output"))
        return {
            "model": self.name,
            "choices": [{"index": 0, "message": body, "finish_reason": finish}],
            "usage": {
                "prompt_tokens": usage.get("input_tokens", 0),
                "completion_tokens": usage.get("output_tokens", 0),
                "prompt_tokens_details": {
                    "cached_tokens": prompt.get("cache_read", 0),
                    "cache_write_tokens": prompt.get("cache_creation", 0),
                },
                "completion_tokens_details": {"reasoning_tokens": output.get("reasoning", 0)},
            },
        }


def _finish_reason(message: AIMessage) -> str:
    metadata = message.response_metadata
    reason = next((str(metadata[key]).lower() for key in _FINISH_KEYS if metadata.get(key)), "")
    return "length" if reason in _OUT_OF_TOKENS else reason


def _calls(message: AIMessage, *, cut: bool) -> list[JsonObject]:
    """The calls with their arguments as the model wrote them, wherever that text survives."""
    parsed: list[Any] = [*message.tool_calls, *message.invalid_tool_calls]
    raw = message.additional_kwargs.get("tool_calls") or ()
    if isinstance(message, AIMessageChunk) and message.tool_call_chunks:
        found = [(c["id"], c["name"], c["args"]) for c in message.tool_call_chunks]
    elif raw and all(isinstance(c, dict) and isinstance(c.get("function"), dict) for c in raw):
        found = [
            (c.get("id"), c["function"].get("name"), c["function"].get("arguments")) for c in raw
        ]
    else:
        found = [(c["id"], c["name"], _as_text(c["args"])) for c in parsed]
        if cut and found and not message.invalid_tool_calls:
            # The tokens ran out, so a parser may have completed these arguments. Removing the
            # last brace makes them read as cut off.
            id, name, arguments = found.pop()
            found.append((id, name, (arguments or "").removesuffix("}")))
    return [
        {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
        for id, name, arguments in found
    ]


def _as_text(arguments: Json) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(arguments, default=str)


def _native(message: AIMessage) -> JsonObject:
    """What the provider wants to see again, such as signed thinking blocks."""
    fields = {
        k: v for k, v in message.additional_kwargs.items() if k not in _PARSED and v is not None
    }
    if isinstance(message.content, str) and not fields:
        return {}
    metadata = {k: v for k, v in message.response_metadata.items() if k in _KEPT_METADATA}
    native = {
        "content": message.content,
        "additional_kwargs": fields,
        "response_metadata": metadata,
    }
    kept: JsonObject = to_jsonable_python(native, bytes_mode="base64", fallback=str)
    return kept


def _to_langchain(messages: Sequence[JsonObject], model: str) -> list[BaseMessage]:
    converted: list[BaseMessage] = []
    ids: dict[str, str] = {}
    for message in messages:
        if message["role"] == "assistant":
            converted.append(_assistant(message, model, ids))
        elif message["role"] == "tool":
            id = message["tool_call_id"]
            converted.append(ToolMessage(message["content"], tool_call_id=ids.get(id, id)))
        else:
            kind = SystemMessage if message["role"] == "system" else HumanMessage
            converted.append(kind(message["content"]))
    return converted


def _assistant(message: JsonObject, model: str, ids: dict[str, str]) -> AIMessage:
    """A model gets its own blocks back. They hold its own call ids, which are added to `ids`."""
    sent = message.get("tool_calls", ())
    native = message.get(NATIVE, {})
    theirs = native.get("ids", ())
    has_distinct_ids = len(set(filter(None, theirs))) == len(theirs) == len(sent)
    usable = native.get("model") == model and has_distinct_ids
    if usable:
        ids.update(zip((call["id"] for call in sent), theirs, strict=True))
    calls = [
        {
            "id": ids.get(call["id"], call["id"]),
            "name": call["function"]["name"],
            "args": json.loads(call["function"]["arguments"]),
        }
        for call in sent
    ]
    if not usable:
        return AIMessage(message["content"] or "", tool_calls=calls)
    content = native["content"]
    if isinstance(content, list) and calls:
        content = [_with_repairs(block, {call["id"]: call for call in calls}) for block in content]
    else:
        content = message["content"] or ""  # code may have changed an answer since
    return AIMessage(
        content,
        tool_calls=calls,
        additional_kwargs=native["additional_kwargs"],
        response_metadata=native["response_metadata"],
    )


def _with_repairs(block: Json, calls: dict[str, JsonObject]) -> Json:
    """A block that repeats a call gets the repaired name and arguments, which are valid JSON."""
    call = (
        calls.get(block.get("call_id") or block.get("id", "")) if isinstance(block, dict) else None
    )
    if call is None:
        return block
    read = {
        "name": call["name"],
        "input": call["args"],
        "args": call["args"],
        "arguments": json.dumps(call["args"]),
    }
    return {key: read.get(key, value) for key, value in block.items() if key != "partial_json"}
