"""Descriptions that would leave a model guessing."""

from collections.abc import Sequence

from ...core.spec import ToolSpec
from .words import FILLER, stem, words

_PLACEHOLDERS: tuple[list[str], ...] = ([], ["todo"], ["tbd"], ["fixme"], ["none"], ["description"])
_NEGATIONS = frozenset(["no", "not", "nor", "t", "non", "without", "except", "不"])
_DIRECTIONS = frozenset(["to", "into"])
_PADDING = (FILLER | {"tool", "function", "given", "specified", "specific", "up"}) - _NEGATIONS
_SAME_VERB = {
    stem(word): group[0]
    for group in (
        ["get", "fetch", "retrieve", "return", "look", "lookup", "find", "show", "obtain"],
        ["delete", "remove"],
        ["update", "modify", "edit", "change"],
    )
    for word in group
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
        if words(spec.description) in _PLACEHOLDERS:
            problems.append((spec.name, "It has no description. Say what it does and when."))
            continue
        alike = (first.get(key, spec.name) for key in _alike_keys(spec.name, gist))
        # Versions of one tool share a name, and are never offered together.
        if other := next((name for name in alike if name != spec.name), None):
            message = f"Its description is too like that of {other!r}. Say when to use which."
            problems.append((spec.name, message))
    return list(dict.fromkeys(problems))


def _gist(description: str) -> frozenset[str]:
    """Word order counts only as direction ("miles to metres"). Plurals count, except the verb's."""
    gist: set[str] = set()
    towards = False
    for word in words(description.replace("的", "")):  # it would change its neighbours' pairs
        if word in _PADDING:
            towards = towards or (word in _DIRECTIONS and bool(gist))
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
