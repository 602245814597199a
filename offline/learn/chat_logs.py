"""Examples from a log of requests to OpenAI's chat API, such as an agent loop makes."""

import json
from collections import Counter
from dataclasses import replace

from ...core.language import DEFAULT
from ...core.values import Json, JsonObject, clip, digest
from ...rules.engine.text import words_of
from .examples import Example

_ROLES = ("system", "developer", "user", "assistant", "tool", "function")


class ChatLog:
    """An example for each turn of a user. Each request repeats the turns before it, and a turn
    counts once."""

    def __init__(self) -> None:
        self._turns: dict[str, Example] = {}
        self._tokens: Counter[str] = Counter()

    @property
    def examples(self) -> list[Example]:
        return [replace(each, tokens=self._tokens[key]) for key, each in self._turns.items()]

    def add(self, line: Json) -> bool:
        """Returns false if this line is no chat request. Raises `ValueError` for a broken one."""
        if not isinstance(line, dict) or "text" in line:
            return False
        places = (line, line.get("request"), line.get("body"))
        request = next((p for p in places if isinstance(p, dict) and "messages" in p), None)
        if request is None:
            return False
        if "none" in (request.get("tool_choice"), request.get("function_call")):
            return True  # such as a chat client's request for a title
        try:
            # A request that failed may be logged with the error's text as its response.
            response = line["response"] if isinstance(line.get("response"), dict) else line
            response = response.get("body") or response
            replies = [choice["message"] for choice in (response.get("choices") or ())[:1]]
            user = request.get("safety_identifier") or request.get("user")
            last = self._add_turns([*request["messages"], *replies], user and str(user))
            usage = response.get("usage") or {}
            self._tokens[last] += int(usage.get("prompt_tokens") or 0)
            self._tokens[last] += int(usage.get("completion_tokens") or 0)
        except (AttributeError, LookupError, TypeError):
            raise ValueError(
                'its "messages" or its "response" are not as OpenAI\'s chat API has them'
            ) from None
        return True

    def _add_turns(self, messages: list[JsonObject], user: str | None) -> str:
        """Returns the key of the last."""
        if odd := [message["role"] for message in messages if message["role"] not in _ROLES]:
            role = json.dumps(clip(str(odd[0]), 60))
            raise ValueError(f"the role {role} is none of {', '.join(_ROLES)}")
        starts = [n for n, message in enumerate(messages) if message["role"] == "user"]
        earlier: list[str] = []
        key, caller = "", user
        for start, end in zip(starts, [*starts[1:], len(messages)], strict=False):
            text, turn = _text(messages[start]), messages[start + 1 : end]
            replies = [message for message in turn if message["role"] == "assistant"]
            if replies:
                # A call's id tells apart two people who said the same.
                ids = [call.get("id") for call in replies[0].get("tool_calls") or ()]
                key = digest(key, user, text, ids or _text(replies[0]), size=32)
                caller = caller or key  # a conversation is one person's
                example = _example(messages[start], replies, caller, earlier)
                if example.model_calls >= self._turns.get(key, example).model_calls:
                    self._turns[key] = example
            earlier += [text, *map(_text, turn)]
        return key


def _text(message: JsonObject) -> str:
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    if any(part["type"] in ("tool_use", "tool_result") for part in content):
        raise ValueError("its calls are in Anthropic's form. Only OpenAI's `tool_calls` are read")
    return "\n".join(part["text"] for part in content if part["type"] == "text")


def _calls(reply: JsonObject) -> list[JsonObject]:
    if older := reply.get("function_call"):
        return [older]
    return [call["function"] for call in reply.get("tool_calls") or ()]


def _example(
    request: JsonObject, replies: list[JsonObject], caller: str, earlier: list[str]
) -> Example:
    text, content = _text(request), request.get("content")
    calls = [call for reply in replies for call in _calls(reply)]
    arguments = (calls[0]["arguments"] or {}) if len(calls) == 1 else None
    try:
        arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
    except json.JSONDecodeError:  # the model's mistake, and not the log's
        arguments = None
    is_single = isinstance(arguments, dict)
    has_file = isinstance(content, list) and any(part["type"] != "text" for part in content)
    leans = bool(earlier) and (
        not DEFAULT.pronouns.isdisjoint(words_of(text)) or bool({"?", "？"} & set(earlier[-1]))
    )
    return Example(
        text,
        str(calls[0]["name"]) if is_single else None,
        arguments if isinstance(arguments, dict) else {},
        caller,
        # A call's result goes back to the model, though the log may end before that.
        len(replies) + bool(_calls(replies[-1])),
        context="\n".join(earlier),
        teaches=not (leans or has_file),
    )
