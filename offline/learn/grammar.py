"""The words and slots in which each intent is asked for."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ...core.values import JsonObject
from ...rules.engine.template import escape
from .frames import Frame, Intent, SaidArgument, Signature
from .nouns import nouns_in
from .roles import SURE, settle_roles, value_usage
from .values import Takes, Tally, learn_takes
from .vocabulary import Vocabulary
from .words import FILLERS, join

MOSTLY = 0.5
CONFUSED = 0.8
"""A slot needs cue words if less than this share of what it would take is its own."""


class Mention(NamedTuple):
    """A value, and the words beside it. Each is empty at an end, or where another value stands."""

    said: SaidArgument
    before: str
    after: str
    caller: str


@dataclass
class Grammar:
    """The words and slots of one intent."""

    name: str
    frames: Sequence[Frame]
    words: set[str]
    """The words that may stand anywhere."""
    phrases: set[str]
    """Negations, numbers and conjunctions, each within the wording in which it was seen."""
    takes: dict[str, Takes] = field(default_factory=dict)
    cues: dict[str, tuple[set[str], set[str]]] = field(default_factory=dict)
    """By parameter: the words before its slot, and after, that tell it from another's."""
    unclear: set[str] = field(default_factory=set)
    """Phrases that are a value in some requests and not in others."""

    @cached_property
    def nouns(self) -> set[str]:
        return nouns_in(self.frames) - FILLERS

    @cached_property
    def places(self) -> dict[str, list[Mention]]:
        """By parameter."""
        places = defaultdict(list)
        for frame in self.frames:
            words = ["", *(part if isinstance(part, str) else "" for part in frame.parts), ""]
            for at, said in enumerate(frame.parts):
                if isinstance(said, SaidArgument):
                    places[said.parameter].append(
                        Mention(said, words[at], words[at + 2], frame.caller)
                    )
        return dict(places)

    def slot(self, parameter: str) -> str:
        takes, stem = self.takes[parameter], f"{self.name}.{parameter}"
        names = [stem] * bool(takes.values) + [f"{stem}.shape"] * bool(takes.pattern)
        return choice([f"{{{name}:{parameter}}}" for name in names] or [f"{{{parameter}}}"])

    def slots(self) -> dict[str, str]:
        """By parameter: a template that finds it wherever it stands."""
        slots = {name: self.slot(name) for name, takes in self.takes.items() if takes}
        for name in slots.keys() & self.cues:
            before, after = self.cues[name]
            options = [f"{choice(map(escape, before))} {slots[name]}"] if before else []
            options += [f"{slots[name]} {choice(map(escape, after))}"] if after else []
            slots[name] = choice(options)
        return slots

    def lists(self) -> JsonObject:
        lists = {}
        for parameter, takes in self.takes.items():
            if takes.values:
                lists[f"{self.name}.{parameter}"] = takes.listed()
            if takes.pattern:
                lists[f"{self.name}.{parameter}.shape"] = {"pattern": takes.pattern}
        return lists


def choice(options: Iterable[str]) -> str:
    """A template for any one of these. An empty one makes it optional."""
    ordered = sorted(set(options))
    if ordered[0] == "":
        return f"[{'|'.join(ordered[1:])}]" if ordered[1:] else ""
    return ordered[0] if len(ordered) == 1 else f"({'|'.join(ordered)})"


def learn_grammars(
    frames: Sequence[Frame], signatures: Mapping[str, Signature]
) -> tuple[dict[Intent, Grammar], set[str], set[str]]:
    """Each intent's grammar, the words that all of them ignore, and those that ask for one."""
    by_intent = defaultdict(list)
    for frame in frames:
        if frame.intent:
            by_intent[frame.intent].append(frame)
    vocabulary = Vocabulary(by_intent)
    said = Tally(((s.parameter, s.words), f.caller) for f in frames for s in f.slots)
    shared = said.shared()
    mostly_values = [key for key, usage in value_usage(frames).items() if usage.share > MOSTLY]
    grammars = {}
    for intent, own in sorted(by_intent.items()):
        grammar = Grammar(intent.name, own, vocabulary.words(intent), vocabulary.phrases(intent))
        _learn_values(grammar, signatures[intent.tool], shared)
        _learn_cues(grammar)
        grammar.unclear = settle_roles(own, grammar.words, grammar.takes, grammar.cues, said.counts)
        _keep_values(grammar, signatures[intent.tool], mostly_values)
        grammars[intent] = grammar
    common = vocabulary.common.intersection(*(g.words for g in grammars.values()))
    return grammars, common, vocabulary.telling


def _learn_values(grammar: Grammar, signature: Signature, shared: set[tuple[str, str]]) -> None:
    for name, places in sorted(grammar.places.items()):
        if by_schema := signature.takers[name]:
            takes = Takes(by_schema)
        else:
            takes = learn_takes([(place.said, place.caller) for place in places], shared)
        if re.fullmatch(r"[\w.-]+", name):  # else no template could name it
            grammar.takes[name] = takes


def _keep_values(grammar: Grammar, signature: Signature, values: Iterable[tuple[str, str]]) -> None:
    """Never ignore a phrase that is usually one of this tool's values: the value would be lost."""
    listed = "|".join(f" {words} " for takes in grammar.takes.values() for words in takes.values)
    for parameter, phrase in values:
        if parameter in signature.parameters:
            words = phrase.split()
            grammar.words.discard(join(words))
            if grammar.words.issuperset(words) and f" {phrase} " not in listed:
                grammar.unclear.add(join(words))


def _learn_cues(grammar: Grammar) -> None:
    """Give each slot the words that set it apart, where it would take another's values."""
    around = [place for places in grammar.places.values() for place in places]
    distinct = {place.said.spelled: place.said for place in around}
    for parameter, takes in grammar.takes.items():
        accepted = {spelled for spelled, said in distinct.items() if takes.accepts(said)}
        taken = [(s.parameter == parameter, a, b) for s, a, b, _ in around if s.spelled in accepted]
        if sum(is_own for is_own, *_ in taken) < (CONFUSED if takes.values else SURE) * len(taken):
            before = _cues([(is_own, w) for is_own, w, _ in taken], grammar.words)
            after = _cues([(is_own, w) for is_own, _, w in taken], grammar.words)
            if before or after:
                grammar.cues[parameter] = before, after


def _cues(seen: Sequence[tuple[bool, str]], known: set[str]) -> set[str]:
    total = Counter(word for _, word in seen if word in known)
    own = Counter(word for is_own, word in seen if is_own)
    return {word for word, count in total.items() if own[word] >= max(2, SURE * count)}
