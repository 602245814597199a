"""What a fitted model makes of a request, before anyone asks whether that is sure enough."""

import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from ...core import schemas
from ...core.spec import ToolSpec
from ...core.values import Json, JsonObject
from ..engine.clauses import joiners
from ..engine.gist import fillers
from ..engine.readers import Values
from ..engine.slots import Slots
from ..engine.text import Utterance
from . import guards
from .classifier import Classifier, Meanings
from .tagger import Floats, Tagger, ValueSpan
from .terms import MAX_WORDS, UNKNOWN, cues, known, pairs, valued, words_in
from .usage import WordUsage

_ABBREVIATION = re.compile(r"\.[A-Za-z]\.")
"""The end of "6 P.M.", whose last full stop belongs to the value."""


class ToolSlots:
    """What a tool's schema says about each of its parameters."""

    def __init__(self, tool: ToolSpec, slots: Slots) -> None:
        self.tool, self._slots = tool, slots
        self.declared = schemas.properties(schemas.branches([tool.schema], tool.schema))
        self.parameters = {
            name: slots.parameter(options, tool.schema, name=name)
            for name, options in self.declared.items()
        }
        self.takers = {name: slots.by_schema(p) for name, p in self.parameters.items()}
        self.required = set(tool.schema.get("required", ()))
        self.asked = self.required & tool.ask.keys()

    def read(self, utterance: Utterance, span: ValueSpan, today: date | None) -> Json:
        """The value of these words, by the readers that rules use. `None` unless there is one."""
        name, start, end = span
        if name not in self.parameters or not utterance.stands_alone(start, end):
            return None
        found = []
        first, last = utterance.spans[start][0], utterance.spans[end - 1][1]
        if not self.takers[name] and _ABBREVIATION.match(utterance.plain, max(first, last - 2)):
            found.append(utterance.text[first : last + 1])
        for taker in self.takers[name] or (
            [] if found else [self._slots.free(self.parameters[name])]
        ):
            if isinstance(taker, Values):
                found += taker.by_words.get(" ".join(utterance.words[start:end]), ())
            elif (value := taker.read(utterance, start, end, today)) is not None:
                found.append(value)
        if not found or any(value != found[0] for value in found):
            return None
        return found[:1] if self.parameters[name].is_array else found[0]


@dataclass(frozen=True, slots=True)
class Guess:
    """The call that a request most likely asks for, and the evidence to score it by."""

    tool: str
    runner_up: str
    arguments: JsonObject
    signs: Mapping[str, float]
    """What speaks for or against the tool."""
    doubt: float
    """How unsure the tagger is of the values, from 0 to 1."""
    marks: list[str]
    """Each parameter that got a value, and whether that value's words are new to it."""
    can_ask: bool
    """The tool asks for each of its parameters, so the call loses nothing without its values."""
    objection: str
    """Why it must go to the model, if so."""


@dataclass(frozen=True, eq=False)
class IntentReader:
    """The classifier, which picks a request's intent, and the taggers, which find its values."""

    intents: Sequence[tuple[str, str]]
    """A tool, and as JSON the arguments that the wording implies. The tool "" is the model."""
    classifier: Classifier
    usage: WordUsage
    taggers: Mapping[str, Tagger]
    """By tool, for those whose requests gave values."""
    meanings: Meanings | None = None

    def read(
        self,
        utterance: Utterance,
        find_tool: Callable[[str], ToolSlots | None],
        vector: Floats | None = None,
        today: date | None = None,
    ) -> Guess | None:
        """`None` if the request is for no tool that `find_tool` gives."""
        if not 0 < len(utterance.words) <= MAX_WORDS:
            return None
        words = words_in(utterance)
        scores = self.classifier.scores(words)
        second, intent = scores.whole.argsort()[-2:].tolist()
        name, implied = self.intents[intent]
        if (tool := find_tool(name)) is None:
            return None
        familiar = known(words, self.classifier.rows)
        tagger = self.taggers.get(name)
        spans, sure = tagger.tag(cues(utterance, words, familiar)) if tagger else ([], 1.0)
        in_values = {at for span in spans for at in range(span.start, span.end)}
        plain = [at for at in range(len(words)) if at not in in_values]
        seen = self.usage.seen_with(intent)
        new = {at for at in plain if words[at] not in seen}
        language, size, paired = utterance.language, max(len(plain), 1), pairs(familiar)
        strange = sum(words[at].isalnum() and words[at] not in fillers(language) for at in new)
        top, runner_up = float(scores.whole[intent]), float(scores.whole[second])
        signs = {
            "top": top,
            "low top": min(top, 0.5),
            "runner-up": runner_up,
            "margin": min(top - runner_up, 1),
            "strange": strange / size,
            "strange words": min(strange, 3),
            "unknown": sum(familiar[at] == UNKNOWN for at in plain) / size,
            "two intents": float(scores.weaker[scores.differ].max(initial=-1)),
            "joints": min(sum(words[at] in joiners(language) for at in plain), 2),
            "length": math.log(len(words)),
            "in values": len(in_values) / len(words),
            **self.usage.signs([words[at] for at in plain], [paired[at] for at in plain], intent),
        }
        if self.meanings and vector is not None:
            distances = self.meanings.distances(vector).tolist()
            own = distances.pop(intent)
            lead = 5 * (min(distances) - own)
            signs |= {"distance": 3 * own, "lead": min(lead, 3), "low lead": min(lead, 0.5)}

        telling = (word for word in words if word not in fillers(language))
        arguments, objection = _arguments(utterance, spans, tool, implied, today)
        if top < -0.5 or strange > size / 2:
            objection = "it is far from the router's traffic"
        elif any(
            f(words, language) for f in (guards.is_reply, guards.may_be_reply, guards.goes_on)
        ):
            objection = "it may lean on an earlier turn"
        elif any(
            term not in seen and not (at in in_values and _in_title(utterance, at, spans))
            for at, term in guards.negations(words, language)
        ):
            objection = "it has a negation that the router has not seen there"
        elif not (spans or new or any(self.usage.marks(word, intent) for word in telling)):
            objection = "none of its words tells one tool from another"
        elif any(guards.may_reverse(words[at], seen) for at in new):
            objection = "it has a word that may be the negation of one that the router knows"
        elif guards.has_two_requests(utterance, scores, intent, in_values, new):
            objection = "it may hold two requests"
        elif tool.parameters and any(
            words[at].isdecimal() or words[at] in language.number_words for at in new
        ):
            objection = "it has a number that is no argument"
        elif any(guards.asks_otherwise(words, at, language) for at in new):
            objection = "it asks a question that the router has not seen there"
        elif any(guards.names_other(utterance, at, seen) for at in new):
            objection = "it names someone or something that is no argument"
        marks = []
        for span in spans:
            places = range(span.start, span.end)
            unseen = {at for at in places if valued(span.parameter, words[at]) not in seen}
            how = "new" if len(unseen) == len(places) else "part" if unseen else "known"
            marks.append(f"{name} {span.parameter} {how}")
            is_free = not tool.takers.get(span.parameter)
            if is_free and guards.has_unclear_edge(utterance, span, unseen, new):
                objection = objection or "it is unclear where a value starts or ends"
        can_ask = tool.asked == tool.parameters.keys()
        other = self.intents[second][0]
        return Guess(name, other, arguments, signs, 1 - sure, marks, can_ask, objection)


def _in_title(utterance: Utterance, at: int, spans: list[ValueSpan]) -> bool:
    """Whether this word follows a capital of its value, as in "play Don't Look Back"."""
    start = max(span.start for span in spans if span.start <= at)
    return any(utterance.names >> n & 1 for n in range(start, at + 1))


def _arguments(
    utterance: Utterance, spans: list[ValueSpan], tool: ToolSlots, implied: str, today: date | None
) -> tuple[JsonObject, str]:
    """The arguments, and an objection or "". An unreadable value is left out if the tool can
    ask for it."""
    arguments: JsonObject = json.loads(implied)
    names = [span.parameter for span in spans]
    if len(set(names)) < len(names):
        return arguments, "it gives one parameter two values"
    for span in spans:
        value = tool.read(utterance, span, today)
        if " ".join(utterance.words[span.start :]) in utterance.language.pronouns:
            return arguments, "it may lean on an earlier turn"
        if value is not None:
            arguments[span.parameter] = value
        elif span.parameter not in tool.asked:
            return arguments, "a value cannot be read"
    is_whole = tool.required - tool.asked <= arguments.keys()
    return arguments, "" if is_whole else "a value is missing"
