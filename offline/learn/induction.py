"""From frames to rules.

Each part of the traffic is matched by the widest rules that the other parts allow. The rules that
are kept are narrower: they match only where those did well.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeAlias

from ...core.values import JsonObject
from ...rules.rule import Rule
from . import phrasings
from .draft import Draft, book_of
from .evidence import Evidence, together
from .frames import Frame, Intent, Signature
from .keys import Index, KeySearch, Trial
from .phrasings import Gap, Phrasing
from .roles import FEW, ROLE, value_usage
from .values import is_id
from .vocabulary import has_many_typos, intents_with_names, with_compounds

FOLDS = 6
STEPS = FOLDS + 2
_PLENTY = 12_000
"""With this many frames, half as many folds are enough, and take less time."""
_LAST_CHECK = 0.95
"""A finished rule that agrees with less of all the traffic is dropped."""

Learned: TypeAlias = tuple[Rule, Evidence]


class Induction:
    def __init__(self, frames: Sequence[Frame], signatures: Mapping[str, Signature]) -> None:
        self._frames, self._signatures = with_compounds(frames), signatures
        self._folds = FOLDS if len(frames) < _PLENTY else FOLDS // 2
        self._with_names = intents_with_names(frames)
        self._trials: dict[Intent, Trial] = defaultdict(Trial)
        self._gaps: dict[tuple[Intent, tuple[str, ...]], dict[Gap, Evidence]] = defaultdict(dict)

    def rules(self, tick: Callable[[], None]) -> list[Learned]:
        """`tick` is called `STEPS` times."""
        for fold in range(FOLDS):
            if fold < self._folds:
                self._try(fold)
            tick()
        draft = Draft(self._frames, self._signatures, self._with_names)
        found = list(self._keyword_rules(draft))
        found += self._phrasing_rules(draft, together(evidence for _, evidence in found))
        tick()
        found, covered = self._checked(found)
        found += self._repeat_rules(draft, covered)
        tick()
        return found

    def _try(self, fold: int) -> None:
        others = [frame for index, frame in enumerate(self._frames) if index % self._folds != fold]
        draft = Draft(others, self._signatures, self._with_names)
        tried: list[tuple[Rule, Intent, Phrasing | None]] = []
        for intent in draft.grammars:
            if rule := draft.keyword_rule(intent, frozenset()):
                tried.append((rule, intent, None))
        tried += [(draft.phrasing_rule(*found), *found) for found in draft.phrasings()]
        book = book_of((rule for rule, *_ in tried), self._signatures)
        for index in range(fold, len(self._frames), self._folds):
            for number, hits in book.calls_for(self._frames[index].example.text).items():
                if len(hits) == 1:
                    self._note(index, *tried[number][1:], hits[0].arguments)

    def _note(
        self, index: int, intent: Intent, phrasing: Phrasing | None, arguments: JsonObject
    ) -> None:
        frame = self._frames[index]
        is_right = self._signatures[intent.tool].call(arguments) == frame.call
        if is_right and frame.intent is None:
            return  # it may speak against a rule, but never for one
        evidence = Evidence.of(index, is_right)
        if phrasing:
            by_gap = self._gaps[intent, phrasing.order]
            for gap in phrasing.gaps_in(frame.example.text, arguments):
                by_gap[gap] = by_gap.get(gap, Evidence()) | evidence
        else:
            self._trials[intent].evidence |= evidence
            for name in arguments:
                self._trials[intent].filled[f"{{{name}}}"] |= 1 << index

    def _keyword_rules(self, draft: Draft) -> Iterator[Learned]:
        typos, having = has_many_typos(self._frames), Index(self._frames)
        own: dict[Intent | None, int] = defaultdict(int)
        for index, frame in enumerate(self._frames):
            own[frame.intent] |= 1 << index
        for intent, grammar in draft.grammars.items():
            trial = self._trials[intent]
            search = KeySearch(self._frames, having, grammar, trial, own[intent], draft.common)
            for groups, evidence in search.rules().items():
                if rule := draft.keyword_rule(intent, groups, typos):
                    yield rule, evidence

    def _phrasing_rules(self, draft: Draft, settled: Evidence) -> Iterator[Learned]:
        for intent, widest in draft.phrasings():
            by_gap = self._gaps[intent, widest.order]
            phrasing, evidence = widest.pruned({g: e - settled for g, e in by_gap.items()})
            if (
                phrasing.is_usable()
                and evidence.support >= phrasings.MIN_SUPPORT
                and evidence.agreement >= phrasings.MIN_AGREEMENT
                and evidence.is_shared(self._frames)
            ):
                yield draft.phrasing_rule(intent, phrasing), evidence

    def _checked(self, found: list[Learned]) -> tuple[list[Learned], int]:
        """The rules that hold up together, as they will be run, and the requests they get right."""
        book = book_of((rule for rule, _ in found), self._signatures)
        acted: dict[str | None, Evidence] = defaultdict(Evidence)
        for index, frame in enumerate(self._frames):
            if hit := book.match(frame.example.text).hit:
                call = self._signatures[hit.tool].call(hit.arguments)
                acted[hit.rule] |= Evidence.of(index, call == frame.call)
        kept = [each for each in found if acted[each[0].name].agreement >= _LAST_CHECK]
        return kept, sum(acted[rule.name].right for rule, _ in kept)

    def _repeat_rules(self, draft: Draft, covered: int) -> Iterator[Learned]:
        """For what several callers said word for word, always with the same outcome.

        The first time builds the rule, and the others check it.
        """
        by_words = defaultdict(list)
        for index, frame in enumerate(self._frames):
            by_words[frame.words].append(index)
        by_call, usage = defaultdict(list), value_usage(self._frames)
        doubted = {key for key, (times, share) in usage.items() if times <= FEW and share < ROLE}
        for _, indexes in sorted(by_words.items()):
            teaching = [index for index in indexes if self._frames[index].intent]
            if len(teaching) < 2 or len({self._frames[index].call for index in indexes}) > 1:
                continue
            frame = self._frames[teaching[0]]
            # Two sayings do not settle a rare value that is also read another way.
            if len(teaching) == 2 and any((s.parameter, s.words) in doubted for s in frame.slots):
                continue
            evidence = Evidence(right=sum(1 << index for index in teaching))
            private = any(is_id(said.value) or is_id(said.spelled) for said in frame.slots)
            if evidence.right & ~covered and evidence.is_shared(self._frames) and not private:
                by_call[frame.intent, frame.call].append((frame, evidence & ~(1 << teaching[0])))
        for (intent, _), repeats in by_call.items():
            if intent:
                rule = draft.repeat_rule(intent, [frame for frame, _ in repeats])
                yield rule, together(evidence for _, evidence in repeats)
