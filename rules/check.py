"""Everything that is wrong with a set of rules, not only the first thing."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Literal

from ..core.errors import ConfigError
from ..core.language import DEFAULT, Language
from ..core.routing import Hit
from ..core.values import dumps
from ..core.yaml_file import read_yaml
from .book import RuleBook
from .engine.compiler import Compiled, FindTool, compile_rules
from .engine.samples import samples, shared_samples
from .files import read_rules
from .rule import Rule

_PLACE = re.compile(r"(.+?):(\d+): (.*)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Finding:
    severity: Literal["error", "warning"]
    message: str
    file: str | None = None
    line: int | None = None
    example: str | None = None
    """An utterance that shows it."""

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
    findings = [_finding("error", problem) for each in compiled for problem in each.problems]
    book = RuleBook(
        [each.rule for each in compiled if not each.problems], find_tool, tool_names, language
    )
    findings += [*_unmatched_examples(book), *_overlaps(book)]
    return _in_order(findings)


def check_file(
    path: str | PathLike[str], find_tool: FindTool, tool_names: Collection[str]
) -> list[Finding]:
    """The same for a file, with the rules that cannot even be read."""
    try:
        found = list(read_rules(read_yaml(path), f"{path}:1"))
    except ConfigError as error:
        return [_finding("error", error)]
    unread = [_finding("error", each) for each in found if isinstance(each, ConfigError)]
    rules = [each for each in found if isinstance(each, Rule)]
    return _in_order(unread + check_rules(rules, find_tool, tool_names))


def _in_order(findings: list[Finding]) -> list[Finding]:
    return sorted(dict.fromkeys(findings), key=lambda found: (found.file or "", found.line or 0))


def _finding(
    severity: Literal["error", "warning"], error: ConfigError, example: str | None = None
) -> Finding:
    if found := _PLACE.fullmatch(str(error)):
        return Finding(severity, found[3], found[1], int(found[2]), example)
    return Finding(severity, str(error), example=example)


def _unmatched_examples(book: RuleBook) -> Iterator[Finding]:
    for index, rule in enumerate(book.rules):
        for example in rule.examples:
            if index not in book.calls_for(example):
                problem = rule.error(f"it does not match its example {example!r}.", example)
                yield _finding("warning", problem, example)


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
    return _finding("warning", rule.rule.error(problem), text)


def _call(hit: Hit) -> str:
    if not hit.tool:
        return f"the reply {hit.reply!r}"
    return f"{hit.tool}({dumps(hit.arguments, sort=True) if hit.arguments else ''})"
