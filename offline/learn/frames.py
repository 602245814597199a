"""An example as words and slots: where in its text each argument was said."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property

from ...core import schemas
from ...core.secrets.names import is_secret_parameter
from ...core.spec import ToolSpec
from ...core.values import Json, JsonObject, as_whole, digest, dumps
from ...rules.engine.readers import Values
from ...rules.engine.slots import SlotParameter, Slots, Taker, fits
from ...rules.engine.text import Utterance, words_of
from ...rules.router.guards import is_reply, may_be_reply
from ...rules.router.reader import ToolSlots
from ...rules.router.terms import MAX_WORDS
from .examples import Example

NOT_IN_TEXT = "an argument is not in the text"
_NO_DAY = date(1, 6, 1)
"""Read against this day, "tomorrow" explains no argument: that value came from the clock."""
_PRIVATE = re.compile(r"\w@\w|://|\d{5}|\d(?:[ ().-]{0,2}\d){5}|[^\W\d][-_#]?\d{3}")


@dataclass(frozen=True, slots=True)
class SaidArgument:
    """An argument, where the text gives it."""

    parameter: str
    spelled: str
    words: str
    value: Json
    place: range = field(default=range(0), compare=False)
    """Among the utterance's words."""


@dataclass(frozen=True, slots=True, order=True)
class Intent:
    """A tool, with the arguments that the wording implies without saying them."""

    tool: str
    fixed: str = "{}"

    @property
    def name(self) -> str:
        """Fit for a list or an expansion."""
        name = re.sub(r"[^\w.-]", "_", self.tool)
        is_plain = name == self.tool and self.fixed == "{}"
        return name if is_plain else f"{name}-{digest(self.tool, self.fixed, size=4)}"


@dataclass(frozen=True)
class Frame:
    """An example, split into plain words and the arguments that it says."""

    example: Example
    caller: str
    words: tuple[str, ...]
    call: str
    """The right call, in a form to compare. Empty if no rule should match."""
    intent: Intent | None = None
    """`None` if nothing can be learned from it."""
    parts: tuple[str | SaidArgument, ...] = ()
    left_out: str = ""
    """Why nothing can be learned from it, if so."""

    @cached_property
    def split(self) -> list[str]:
        """Its words as rules see them."""
        return words_of(self.example.text)

    @cached_property
    def plain(self) -> list[str]:
        return [part for part in self.parts if isinstance(part, str)]

    @cached_property
    def slots(self) -> list[SaidArgument]:
        return [part for part in self.parts if isinstance(part, SaidArgument)]


class Signature(ToolSlots):
    """A tool's parameters, with their secrets and their defaults."""

    def __init__(self, tool: ToolSpec, slots: Slots) -> None:
        super().__init__(tool, slots)
        # By name too, since tools that are inferred from a log declare no secrets.
        self._secret_by_name = set(filter(is_secret_parameter, self.declared))
        self._defaults = {
            name: option["default"]
            for name, options in self.declared.items()
            for option in schemas.branches(options, tool.schema)
            if "default" in option
        }

    def needless(self, name: str, value: Json) -> bool:
        """Whether the call would be the same without this argument."""
        return name not in self.required and value == self._defaults.get(name)

    def is_secret(self, parameter: str) -> bool:
        return parameter in self._secret_by_name or self.tool.is_secret(parameter)

    def call(self, arguments: JsonObject) -> str:
        given = {k: as_whole(v) for k, v in arguments.items() if not self.needless(k, v)}
        return self.tool.name + dumps(given, sort=True)


def frame_of(example: Example, caller: str, signatures: Mapping[str, Signature]) -> Frame:
    utterance = Utterance(example.text)
    words = tuple(_units(utterance, 0, min(len(utterance.words), MAX_WORDS)))
    signature = signatures.get(example.tool or "")
    call = signature.call(example.arguments) if signature else ""
    if signature is None:
        why = "no such tool" if example.tool else "it was answered with no call, or with several"
    elif not example.teaches:
        why = "the model did not decide it from this text alone"
    elif any(map(signature.is_secret, example.arguments)):
        why = "it holds a secret"
    elif len(utterance.words) > MAX_WORDS:
        why = "too long"
    elif is_reply(words):
        why, call = "it refers to an earlier turn", ""
    elif may_be_reply(words):
        why = "it refers to an earlier turn"
    elif found := _find_arguments(utterance, example, signature):
        return Frame(example, caller, words, call, *found)
    else:
        why = NOT_IN_TEXT
    return Frame(example, caller, words, call, left_out=why)


def without_ids(frame: Frame) -> Frame:
    """Rules quote their requests, so one with an id or an address beside its values gives none."""
    text = frame.example.text
    for said in frame.slots:
        text = text.replace(said.spelled, " ")
    return replace(frame, intent=None, parts=()) if _PRIVATE.search(text) else frame


def _units(utterance: Utterance, start: int, end: int) -> list[str]:
    """Words as a person counts them: `don't` and `401k` are one each."""
    units: list[str] = []
    for at in range(start, end):
        if units and utterance.joined(at):
            units[-1] += utterance.words[at]
        else:
            units.append(utterance.words[at])
    return units


def _find_arguments(
    utterance: Utterance, example: Example, signature: Signature
) -> tuple[Intent, tuple[str | SaidArgument, ...]] | None:
    places: dict[int, tuple[int, SaidArgument]] = {}
    taken: set[int] = set()
    fixed = {}
    for name, given in sorted(example.arguments.items(), key=lambda a: (-len(str(a[1])), a[0])):
        parameter = signature.parameters.get(name)
        if parameter is None:
            return None
        single = parameter.is_array and isinstance(given, list) and len(given) == 1
        value = given[0] if single else given
        spans = _places(utterance, value, signature.takers[name]) if fits(parameter, value) else ()
        start, end = next((s for s in spans if taken.isdisjoint(range(*s))), (0, 0))
        if end and single == parameter.is_array:
            words = " ".join(utterance.words[start:end])
            spelled = utterance.spelled(start, end)
            places[start] = end, SaidArgument(name, spelled, words, value, range(start, end))
            taken.update(range(start, end))
        elif _is_implied(given, parameter, example) and not signature.needless(name, given):
            fixed[name] = given
        elif not signature.needless(name, given):
            return None
    if not signature.required - signature.asked <= example.arguments.keys():
        return None
    parts: list[str | SaidArgument] = []
    at = 0
    for start, (end, said) in sorted(places.items()):
        parts += [*_units(utterance, at, start), said]
        at = end
    parts += _units(utterance, at, len(utterance.words))
    return Intent(signature.tool.name, dumps(fixed, sort=True)), tuple(parts)


def _is_implied(value: Json, parameter: SlotParameter, example: Example) -> bool:
    """Only one of a few choices can follow from the wording, as "louder" gives `up`."""
    if parameter.is_array or not fits(parameter, value):
        return False
    if isinstance(value, bool):
        return dumps(value) not in example.context
    listed = any(value in o.get("enum", [o.get("const")]) for o in parameter.options)
    return listed and value is not None and str(value).casefold() not in example.context.casefold()


def _places(utterance: Utterance, value: Json, takers: list[Taker]) -> Iterator[tuple[int, int]]:
    """Where the text may say this value."""
    if isinstance(value, bool | list | dict | None):
        return
    words = utterance.words
    readers = [taker for taker in takers if not isinstance(taker, Values)]
    for reader in readers:
        for start in range(len(words)):
            for end in reversed(reader.ends(utterance, start)):
                if reader.read(utterance, start, end, _NO_DAY) == value:
                    yield start, end
    forms = [] if readers else [words_of(str(value))]
    if takers and not readers:
        forms.append(words_of(str(value).replace("_", " ").replace("-", " ")))
    for wanted in filter(None, forms):
        for start in range(len(words)):
            end = start + len(wanted)
            if words[start:end] == wanted and utterance.stands_alone(start, end):
                yield start, end
