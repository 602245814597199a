"""The words that tell what a rule is about, for text that does not fit the rule as a whole."""

import re
from functools import lru_cache

from ...core.language import DEFAULT, Language
from .compiler import Compiled
from .template import GAP, AnyOrder, OneOf, Slot, Template
from .text import has_unspaced, words_of

_REGEX_SYNTAX = re.compile(r"\\.|\[(?:\\.|[^]])*\]|\(\?P?<\w+>|\(\?\w*:?|\{[\d,]*\}")


@lru_cache(maxsize=64)
def fillers(language: Language) -> frozenset[str]:
    """Words that do not tell one request from another."""
    return language.fillers | language.matching_fillers | language.conjunctions


def is_telling(word: str, language: Language = DEFAULT) -> bool:
    """Whether the word helps to tell one request from another."""
    return word.isalpha() and word not in fillers(language)


def wordings(rule: Compiled) -> list[Template]:
    """The rule's templates, with one more for its key words and one for each regex's words."""
    loose = [rule.keywords] if rule.keywords else []
    for source in rule.rule.regex:
        runs = re.findall(r"[^\W\d_]+", _REGEX_SYNTAX.sub(" ", source))
        loose.append([tuple(words_of(run)) for run in runs])
    return [*rule.say, *rule.commands, *((AnyOrder(tuple(parts)),) for parts in loose)]


def openings(template: Template, language: Language) -> set[str]:
    """The first telling word of each way to say it. In Chinese that is up to two characters."""
    found: set[str] = set()
    return found | (_open(template, {""}, found, language) - {""})


def _open(template: Template, begun: set[str], found: set[str], language: Language) -> set[str]:
    """Adds to `found`, and returns the openings that are still incomplete."""
    for item in template:
        if not begun:
            break
        if isinstance(item, OneOf | AnyOrder):
            begun = set().union(*(_open(part, begun, found, language) for part in item.parts))
        elif isinstance(item, Slot):
            found |= begun - {""}
            begun = begun & {""}
        elif item != GAP:
            found.update(f"{first} {item}" for first in begun if first)
            starts, begun = "" in begun, set()
            if starts and not is_telling(item, language):
                begun = {""}
            elif starts:
                (begun if has_unspaced(item) else found).add(item)
    return begun


def coverage(template: Template, said: set[str]) -> int:
    """The template's telling words that were said, minus the others, for its closest wording."""
    total = 0
    for item in template:
        if isinstance(item, OneOf | AnyOrder):
            scores = [coverage(part, said) for part in item.parts]
            total += max(scores) if isinstance(item, OneOf) else sum(scores)
        elif isinstance(item, str) and is_telling(item):
            total += 1 if item in said else -1
    return total
