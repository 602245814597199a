"""Descriptions that would leave a model guessing."""

import re
from collections.abc import Sequence

from ...core.language import DEFAULT, any_of
from ...core.spec import ToolSpec
from .words import FILLERS, stem, words

_PLACEHOLDERS = DEFAULT.placeholders | {""}
_NEGATIONS = DEFAULT.negations | DEFAULT.description_negations
_PADDING = (FILLERS | DEFAULT.description_fillers) - _NEGATIONS
_PARTICLES = re.compile(any_of(DEFAULT.particles))
_SAME_VERB = {
    stem(word): verb for verb, same in DEFAULT.same_verbs.items() for word in (verb, *same)
}
_FEWEST_SHARED = 3


def check_descriptions(specs: Sequence[ToolSpec]) -> list[tuple[str, str]]:
    """A tool's name and a message, for each description that is missing or like another.

    Two are alike if they have the same telling words, or one has a single word more that its
    tool's name does not bear out. One word in place of another ("open", "close") tells them apart.
    """
    gists = [_gist(spec.description) for spec in specs]
    first: dict[int, str] = {}
    for spec, gist in zip(specs, gists, strict=True):
        first.setdefault(_key(gist), spec.name)

    problems = []
    for spec, gist in zip(specs, gists, strict=True):
        if " ".join(words(spec.description)) in _PLACEHOLDERS:
            problems.append((spec.name, "It has no description. Say what it does and when."))
            continue
        alike = (first.get(key, spec.name) for key in _alike_keys(spec.name, gist))
        # Versions of one tool share a name, and are never offered together.
        if other := next((name for name in alike if name != spec.name), None):
            message = f"Its description is too like that of {other!r}. Say when to use which."
            problems.append((spec.name, message))
    return list(dict.fromkeys(problems))


def _gist(description: str) -> frozenset[str]:
    """The telling words. Only the verb is stemmed, and ">" marks a target ("miles to metres")."""
    gist: set[str] = set()
    towards = False
    for word in words(_PARTICLES.sub("", description)):
        if word in _PADDING:
            towards = towards or (word in DEFAULT.directions and bool(gist))
            continue
        gist.add(">" * towards + word if gist else _SAME_VERB.get(stem(word), stem(word)))
        towards = False
    return frozenset(gist)


def _key(gist: frozenset[str]) -> int:
    """A sum, so that the key without one word takes one subtraction."""
    return sum(map(hash, gist))


def _alike_keys(name: str, gist: frozenset[str]) -> list[int]:
    key = _key(gist)
    if len(gist) <= _FEWEST_SHARED:
        return [key] if gist else []
    named = tuple(stem(word) for word in words(name) if len(word) > 2)  # "org" is "organization"
    spare = (w for w in sorted(gist - _NEGATIONS) if w.isalpha() and not w.startswith(named))
    return [key, *(key - hash(word) for word in spare)]
