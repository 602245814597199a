"""Utterances that rules would match, made from the rules themselves."""

from collections import deque
from collections.abc import Iterator, Sequence
from random import Random

from .automaton import Automaton
from .compiler import Compiled
from .patterns import matching_texts
from .readers import Identifier
from .slots import Taker
from .template import GAP, AnyOrder, OneOf, Template

_TRIES = 12
_MAX_STATES = 50_000


def samples(rule: Compiled) -> Iterator[str]:
    """Some ways of saying each of the rule's templates and regexes. The same on every call."""
    yield from rule.rule.examples
    random = Random(0)
    keywords = tuple(item for keyword in rule.keywords for item in (*keyword, GAP))
    for template in filter(None, (*rule.say, *rule.commands, keywords)):
        for _ in range(_TRIES):
            yield " ".join(_say(template, rule, random).split())
    for regex, _ in rule.regexes:
        yield from matching_texts(regex.pattern)


def shared_samples(automaton: Automaton) -> Iterator[str]:
    """An utterance for each state in which several templates end, however rarely it is said."""
    seen = {automaton.root}
    waiting = deque([("", automaton.root)])
    while waiting and len(seen) < _MAX_STATES:
        text, state = waiting.popleft()
        automaton.enter(state)
        if len(state.labels) > 1:
            yield text.strip()
        steps = list(state.words.items())
        steps += [(value, to) for _, reader, to in state.readers for value in _values(reader)[:1]]
        for values, edges in state.lists.items():
            steps += [(value, to) for _, to in edges for value in values.examples[:1]]
        for said, target in steps:
            if target not in seen and len({node.label for node in target.nodes}) > 1:
                seen.add(target)
                waiting.append((f"{text} {said}", target))


def _say(template: Template, rule: Compiled, random: Random) -> str:
    said = []
    for item in template:
        if isinstance(item, str):
            said.append(item)
        elif isinstance(item, OneOf):
            said.append(_say(random.choice(item.parts), rule, random))
        elif isinstance(item, AnyOrder):
            parts = random.sample(item.parts, len(item.parts))
            said += [f" {_say(part, rule, random)} " for part in parts]
        else:
            values = [value for taker in rule.takers[item] for value in _values(taker)]
            said.append(f" {random.choice(values or [''])} ")
    return "".join(said)


def _values(taker: Taker) -> Sequence[str]:
    if isinstance(taker, Identifier) and taker.pattern and not taker.examples:
        taker.examples = list(matching_texts(taker.pattern))
    return taker.examples
