"""Reads a reply to a question that code asked: a yes, a no, a value, or a question aside."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from ...core import wording
from ...core.language import Language
from ...core.values import Json, JsonObject
from ..engine.readers import Values
from ..engine.slots import Slots
from ..engine.text import Utterance, words_of


@dataclass(frozen=True, slots=True)
class Value:
    value: Json


@dataclass(frozen=True, slots=True)
class BadValue:
    reason: str


def yes_or_no(
    text: str, language: Language, asked: str = "", explicit: bool = False
) -> bool | None:
    return None if explicit and words_of(text) in (["ok"], ["okay"]) else wording.yes_or_no(text)


def is_aside(text: str, language: Language) -> bool:
    return bool(re.fullmatch(r"(?i)(what|how|when|where|why) (?!about)[^.?]*\?", text.strip()))


def is_never_mind(text: str, language: Language) -> bool:
    return yes_or_no(text, language) is False


def is_question(answer: str, language: Language) -> bool:
    return wording.is_question(answer) and "anything else" not in answer.lower()


def read_value(
    text: str,
    language: Language,
    *,
    name: str,
    schema: JsonObject,
    asked: str,
    choices: Sequence[tuple[Json, str]] = (),
    shown: bool = True,
    today: date,
) -> Value | BadValue | None:
    words = [word for word in words_of(text) if word not in ("the", "one", "please")]
    for (value, label), place in zip(
        choices, ("first", "second", "third", *[""] * len(choices)), strict=False
    ):
        if words in (words_of(label), words_of(str(value))) or (shown and words == [place]):
            return Value(value)
    slots, utterance = Slots(language), Utterance(text, language)
    parameter = slots.parameter([schema], schema, name=name)
    for taker in [] if choices else slots.by_schema(parameter) or [slots.free(parameter)]:
        if isinstance(taker, Values):
            found = taker.by_words.get(" ".join(words), [None])[0]
        else:
            found = taker.convert(utterance.body, today, language) if len(words) < 8 else None
        if found is not None:
            return Value(found)
    return BadValue("") if len(text.split()) == 1 else None


def with_referent(text: str, language: Language, value: str, name: str) -> list[str]:
    parts = re.split(r"(?i)\b(?:it|that one)\b", text)
    noun = name.removesuffix("_id").replace("_", " ")
    return [said.join(parts) for said in (value, f"{noun} {value}")] if len(parts) == 2 else []


def has_pronoun(text: str, language: Language) -> bool:
    return bool(with_referent(text, language, "", ""))
