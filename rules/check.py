"""Everything that is wrong with a set of rules, not only the first thing."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from ..core.language import DEFAULT, Language
from ..core.routing import Hit
from ..core.values import dumps
from .book import RuleBook
from .engine.compiler import Compiled, FindTool, compile_rules
from .engine.samples import samples, shared_samples
from .rule import Rule

Severity = Literal["error", "warning"]
_PLACE = re.compile(r"(.+?):(\d+): (.*)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Finding:
    """One error or warning of `toolrail check`."""

    severity: Severity
    message: str
    file: str | None = None
    line: int | None = None
    example: str | None = None
    """An utterance that shows it."""

    @classmethod
    def of(cls, severity: Severity, problem: object, example: str | None = None) -> "Finding":
        """From an error or a text, which may start with its `file:line`."""
        if found := _PLACE.fullmatch(str(problem)):
            return cls(severity, found[3], found[1], int(found[2]), example)
        return cls(severity, str(problem), example=example)

    def __str__(self) -> str:
        where = ":".join(str(part) for part in (self.file, self.line) if part)
        return f"{where}: " * bool(where) + f"{self.severity}: {self.message}"


def check_rules(
    rules: Sequence[Rule],
    find_tool: FindTool,
    tool_names: Collection[str],
    language: Language = DEFAULT,
) -> list[Finding]:
    """Errors stop the rules from loading. Warnings are about rules that load, and will miss."""
    compiled = list(compile_rules(rules, find_tool, tool_names, language))
    findings = [Finding.of("error", problem) for each in compiled for problem in each.problems]
    book = RuleBook(
        [each.rule for each in compiled if not each.problems], find_tool, tool_names, language
    )
    findings += [*_unmatched_examples(book), *_overlaps(book)]
    return in_order(findings)


def in_order(findings: list[Finding]) -> list[Finding]:
    return sorted(dict.fromkeys(findings), key=lambda found: (found.file or "", found.line or 0))


def _unmatched_examples(book: RuleBook) -> Iterator[Finding]:
    for index, rule in enumerate(book.rules):
        for example in rule.examples:
            if index not in book.calls_for(example):
                problem = rule.error(f"it does not match its example {example!r}.", example)
                yield Finding.of("warning", problem, example)


def _overlaps(book: RuleBook) -> Iterator[Finding]:
    """One finding for each pair of rules of equal priority that disagree about an utterance."""
    tried = [text for each in book.compiled for text in samples(each)]
    reported = set()
    for text in dict.fromkeys([*shared_samples(book.templates), *tried]):
        calls = [(n, hit) for n, hits in book.calls_for(text).items() for hit in hits]
        top = max((book.rules[n].priority for n, _ in calls), default=0)
        calls = [(n, hit) for n, hit in calls if book.rules[n].priority == top]
        for index, hit in calls[1:]:
            first, other = calls[0]
            if (first, index) not in reported and _call(hit) != _call(other):
                reported.add((first, index))
                yield _overlap(book.compiled[index], book.compiled[first], text, hit, other)


def _overlap(rule: Compiled, earlier: Compiled, text: str, hit: Hit, other: Hit) -> Finding:
    both = f"{text!r} gives both {_call(other)} and {_call(hit)}"
    if rule is earlier:
        problem = f"it is ambiguous: {both}, so it matches neither."
    else:
        where = f" ({earlier.rule.source})" if earlier.rule.source else ""
        problem = (
            f"it overlaps rule {earlier.name!r}{where}: {both}, so neither wins. "
            "Narrow one, or give it a higher priority."
        )
    return Finding.of("warning", rule.rule.error(problem), text)


def _call(hit: Hit) -> str:
    if hit.is_fixed_reply:
        return f"the reply {hit.reply!r}"
    return f"{hit.tool}({dumps(hit.arguments, sort=True) if hit.arguments else ''})"
