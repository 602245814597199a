"""The grammars of some traffic, and the rules that can be made of them."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ...core.values import JsonObject, digest
from ...rules.book import RuleBook
from ...rules.engine.template import escape
from ...rules.rule import Rule
from .frames import Frame, Intent, Signature
from .free_text import frequent_words, learn_limits
from .grammar import choice, learn_grammars
from .keys import Groups
from .nouns import as_verbs
from .phrasings import Phrasing, learn_phrasings
from .words import FILLERS, join

# Below any rule that a person wrote, and the more literal the higher.
WORD_FOR_WORD, KEY_WORDS, FREE_TEXT = -1, -2, -3


class Draft:
    """Writes rules in the words and values of some frames. `Induction` chooses which to keep."""

    def __init__(
        self, frames: Sequence[Frame], signatures: Mapping[str, Signature], with_names: set[Intent]
    ) -> None:
        self._with_names = with_names
        self.grammars, self.common, telling = learn_grammars(frames, signatures)
        self._signatures = signatures
        frequent = frequent_words(frames)
        self._limits = {i: learn_limits(g, frequent, telling) for i, g in self.grammars.items()}
        self._lists: JsonObject = {}
        phrases = {"common": self.common}
        for intent, grammar in self.grammars.items():
            self._lists |= grammar.lists()
            for name, limits in self._limits[intent].items():
                self._lists[f"{grammar.name}.{name}.text"] = limits.as_list(intent in with_names)
            phrases[f"{grammar.name}.words"] = grammar.words - self.common
            phrases[f"{grammar.name}.phrases"] = grammar.phrases
            phrases[f"{grammar.name}.unclear"] = grammar.unclear
        self._expansions = {
            name: " | ".join(map(escape, sorted(some))) for name, some in phrases.items() if some
        }

    def phrasings(self) -> Iterator[tuple[Intent, Phrasing]]:
        for intent, grammar in self.grammars.items():
            for phrasing in learn_phrasings(grammar, self._limits[intent]):
                yield intent, phrasing

    def keyword_rule(self, intent: Intent, groups: Groups, typos: bool = False) -> Rule | None:
        """`None` if the grammar cannot fill a parameter that the tool requires.

        With no groups, it is the widest rule that the grammar allows.
        """
        name, slots = self.grammars[intent].name, self.grammars[intent].slots()
        required = self._signatures[intent.tool].required - json.loads(intent.fixed).keys()
        if not required <= slots.keys():
            return None
        required |= {key[1:-1] for group in groups for key in group if key[0] == "{"}
        keywords = sorted(choice(map(escape, group)) for group in groups if min(group)[0] != "{")
        keywords += [slot if key in required else f"[{slot}]" for key, slot in slots.items()]
        keywords += [f"[{phrases}]" for phrases in self._named(f"{name}.phrases")]
        ignore = self._named("common", f"{name}.words")
        keywords = keywords or [f"[{words}]" for words in ignore]
        if not keywords:
            return None
        identity = sorted(map(sorted, groups))
        grammar = self.grammars[intent]
        # A verb among the keys settles the request, whatever stands before the nouns.
        words = [group - FILLERS for group in groups if min(group)[0] != "{"]
        has_verb = any(some and some.isdisjoint(grammar.nouns) for some in words)
        nouns = set() if has_verb else grammar.nouns & set[str]().union(*words)
        unless = [escape(join(pair)) for pair in as_verbs(nouns, grammar.frames)]
        return self._rule(
            intent, identity, KEY_WORDS, unless, keywords=keywords, ignore=ignore, typos=typos
        )

    def phrasing_rule(self, intent: Intent, phrasing: Phrasing) -> Rule:
        say = phrasing.template(self.grammars[intent])
        return self._rule(intent, phrasing.order, FREE_TEXT, say=say, open=phrasing.free)

    def repeat_rule(self, intent: Intent, frames: Sequence[Frame]) -> Rule:
        """For these requests alone, which all make the same call."""
        arguments = json.loads(intent.fixed)
        for said in frames[0].slots:
            arguments[said.parameter] = frames[0].example.arguments[said.parameter]
        return Rule(
            intent.tool,
            name=_name(intent, frames[0].call),
            say=[escape(join(frame.words)) for frame in frames],
            arguments=dict(sorted(arguments.items())),
            priority=WORD_FOR_WORD,
        )

    def _named(self, *names: str) -> list[str]:
        return [f"<{name}>" for name in names if name in self._expansions]

    def _rule(
        self,
        intent: Intent,
        identity: object,
        priority: int,
        unless: Sequence[str] = (),
        **options: Any,
    ) -> Rule:
        return Rule(
            intent.tool,
            name=_name(intent, identity),
            arguments=json.loads(intent.fixed),
            unless=[*self._named(f"{intent.name}.unclear"), *unless],
            capitals=intent in self._with_names,
            lists=self._lists,
            expansions=self._expansions,
            priority=priority,
            **options,
        )


def _name(intent: Intent, identity: object) -> str:
    return f"learned-{intent.name}-{digest(identity, size=6)}"


def book_of(rules: Iterable[Rule], signatures: Mapping[str, Signature]) -> RuleBook:
    tools = {name: signature.tool for name, signature in signatures.items()}
    return RuleBook(list(rules), tools.get, tools)
