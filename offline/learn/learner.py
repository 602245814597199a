"""Rules from examples, with an honest estimate of what they are worth."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count, cycle, islice

from ...core.spec import ToolSpec
from ...core.values import digest
from ...rules.book import RuleBook
from ...rules.engine.slots import Slots
from ...rules.rule import Rule
from ...tools.tool import Tool
from .draft import book_of
from .evidence import Evidence, members
from .examples import Example, infer_tools
from .frames import Frame, Said, Signature, frame_of
from .induction import STEPS, Induction
from .values import Tally, is_id
from .words import join

_HELD_OUT = 5
_EXAMPLES = 3


@dataclass(frozen=True)
class Report:
    """What `learn` found, and how well it works.

    The figures come from a trial: rules learned from four fifths of the requests are matched
    against the rest. Shadow rules count as if they acted. `rules` are learned from all requests.
    """

    rules: tuple[Rule, ...]
    """The learned rules. Those for tools with side effects are in shadow mode."""
    requests: int
    """How many examples were given."""
    left_out: Mapping[str, int]
    """How many requests taught nothing, by the reason."""
    held_out: int
    """How many were set aside to measure on."""
    coverage: float
    """The share of the held-out requests that a rule matched."""
    agreement: float | None
    """The share of those with the right tool and arguments; `None` if none matched."""
    model_calls_saved: int
    """Of those that were spent, the share that was saved on the held-out requests."""
    tokens_saved: int
    """Estimated in the same way. It is 0 if the traffic does not say what each request cost."""


def learn(
    examples: Iterable[Example],
    tools: Iterable[ToolSpec] | None = None,
    *,
    progress: Callable[[int, int], object] | None = None,
) -> Report:
    """Learn rules from `examples`, and measure them on examples that were set aside.

    Without `tools`, they are inferred from the examples, and taken to have side effects.
    `progress` is called with the steps done and the steps in all.
    """
    if tools is not None:
        tools = list(tools)
        by_name = {tool.name: tool for tool in tools if isinstance(tool, Tool)}
        examples = (_repaired(each, by_name.get(each.tool or "")) for each in examples)
    # Sorting by a digest shuffles the examples, in the same way whatever order they came in.
    ordered = sorted(examples, key=lambda e: (digest(e.text, e.caller), repr(e), e.context))
    slots = Slots()
    called = {example.tool for example in ordered}
    known = infer_tools(ordered) if tools is None else tools
    signatures = {tool.name: Signature(tool, slots) for tool in known if tool.name in called}
    frames = [frame_of(e, e.caller or f"#{n}", signatures) for n, e in enumerate(ordered)]
    frames = [frames[n] for n in sorted(range(len(frames)), key=digest)]
    done = count(1)

    def tick() -> None:
        if progress:
            progress(next(done), 2 * STEPS)

    held_out = frames[::_HELD_OUT]
    rest = [frame for index, frame in enumerate(frames) if index % _HELD_OUT]
    trial = book_of((rule for rule, _ in Induction(rest, signatures).rules(tick)), signatures)
    matched = list(_matched(trial, held_out, signatures))
    right = [frame.example for frame, is_right in matched if is_right]

    def saved(cost: Callable[[Example], int]) -> int:
        """As a share of what was spent: requests that a rule answered cost nothing."""
        spent, tried = (sum(cost(frame.example) for frame in some) for some in (frames, held_out))
        return round(spent * sum(map(cost, right)) / max(tried, 1))

    return Report(
        rules=_finished(Induction(frames, signatures).rules(tick), frames, signatures),
        requests=len(frames),
        left_out=dict(Counter(frame.left_out for frame in frames if frame.left_out).most_common()),
        held_out=len(held_out),
        coverage=len(matched) / max(len(held_out), 1),
        agreement=len(right) / len(matched) if matched else None,
        model_calls_saved=saved(lambda example: example.model_calls),
        tokens_saved=saved(lambda example: example.tokens),
    )


def _repaired(example: Example, tool: Tool | None) -> Example:
    """With the arguments as the tool would have got them: a log may have "3" for 3."""
    if tool and (checked := tool.arguments.check(example.arguments, {})).repairs:
        return replace(example, arguments=checked.arguments)
    return example


def _matched(
    book: RuleBook, frames: Sequence[Frame], signatures: Mapping[str, Signature]
) -> Iterator[tuple[Frame, bool]]:
    for frame in frames:
        if hit := book.match(frame.example.text).hit:
            yield frame, signatures[hit.tool].call(hit.arguments) == frame.call


def _finished(
    found: Sequence[tuple[Rule, Evidence]],
    frames: Sequence[Frame],
    signatures: Mapping[str, Signature],
) -> tuple[Rule, ...]:
    book = book_of((rule for rule, _ in found), signatures)
    shared = Tally((s.words, f.caller) for f in frames for s in f.slots if not is_id(s.spelled))
    starts = Tally((_start(s.spelled), f.caller) for f in frames for s in f.slots)
    public = shared.shared() | starts.shared()
    rules = []
    for index, (rule, evidence) in enumerate(found):
        texts = (_without_private(frames[n], public, rule) for n in members(evidence.right))
        fitting = (
            text for text in dict.fromkeys(islice(texts, 20)) if index in book.calls_for(text)
        )
        rules.append(
            replace(
                rule,
                shadow=not signatures[rule.tool_name].tool.read_only,
                support=evidence.support,
                agreement=round(evidence.agreement, 3),
                examples=list(islice(fitting, _EXAMPLES)),
            )
        )
    return tuple(sorted(rules, key=lambda r: (r.tool_name, -(r.support or 0), r.name)))


def _without_private(frame: Frame, public: set[str], rule: Rule) -> str:
    """The request, with a made-up value in place of any that may be one caller's own."""

    def shown(said: Said) -> str:
        if said.words in public:
            return said.spelled
        if said.parameter in rule.open:
            return "xyz"
        return _made_up(said.spelled, public)

    return join([part if isinstance(part, str) else shown(part) for part in frame.parts])


def _start(value: str) -> str:
    """Such as the `ORD-` of `ORD-17`."""
    return found[0] if (found := re.match(r"[A-Za-z]{1,4}[-_#]?(?=\d)", value)) else ""


def _made_up(value: str, public: set[str]) -> str:
    """Of the same shape, and with the same start if that is public."""
    if "@" in value:
        return "someone@example.com"
    if re.fullmatch(r"\d{4}-\d\d-\d\d", value):
        return "2026-08-27"
    start = _start(value) if _start(value) in public else ""
    digits = cycle("1234567890")
    return start + "".join(
        next(digits) if c.isdigit() else "A" if c.isupper() else "a" if c.isalpha() else c
        for c in value[len(start) :]
    )
