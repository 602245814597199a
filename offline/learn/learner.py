"""Rules from examples, with an honest estimate of what they are worth."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count, cycle, islice
from typing import TYPE_CHECKING, Any

from ...core.errors import ConfigError, InputError
from ...core.rates import AGREEMENT, lower_bound
from ...core.spec import ToolSpec
from ...core.values import digest
from ...rules.book import RuleBook
from ...rules.engine.automaton import members
from ...rules.engine.slots import Slots
from ...rules.router.router import may_guess
from ...rules.rule import Rule
from ...tools.selection.embeddings import embeddings_for
from ...tools.tool import Tool
from .draft import book_of
from .evidence import Evidence
from .examples import Example, infer_tools
from .frames import Frame, SaidArgument, Signature, frame_of, without_ids
from .induction import STEPS, Induction, Learned
from .report import Point, Report
from .values import Tally, is_id
from .words import join

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings

ROUTER = "learned-router"
_HELD_OUT = 5
_EXAMPLES = 3
_STRENGTHS = (0, 10, 20, 50, 100, 200, 400, math.inf)
"""The minimum strengths to try. A rule's strength is its matches for each wrong match."""


def learn(
    examples: Iterable[Example],
    tools: Iterable[ToolSpec] | None = None,
    *,
    agreement: float = AGREEMENT,
    router: bool = False,
    embeddings: "Embeddings | str | bool | None" = None,
    progress: Callable[[int, int], object] | None = None,
) -> Report:
    """Learn rules from `examples`, and measure them on examples that were set aside.

    Args:
        examples: The traffic.
        tools: Without them, they are inferred from the examples, and taken to have side effects.
        agreement: The share of what is taken that must get the right call.
        router: Also fit a router. It needs the extra `router`.
        embeddings: For the router, as for a `Rail`. The rail that uses it needs the same.
        progress: Called with the steps done and the steps in all.
    """
    if not 0.5 <= agreement < 1:
        raise InputError(f"The agreement is a share from 0.5 to below 1, not {agreement!r}.")
    routing = _routing() if router else None
    frames, signatures = _framed(examples, tools)
    done, steps = count(1), 2 * STEPS + (routing.STEPS if routing else 0)

    def tick() -> None:
        if progress:
            progress(next(done), steps)

    quotable = [without_ids(frame) for frame in frames]
    rest = [frame for index, frame in enumerate(quotable) if index % _HELD_OUT]
    trial, held_out = Induction(rest, signatures).rules(tick), frames[::_HELD_OUT]
    tried = (
        (n, _matched(book, enumerate(held_out), signatures))
        for n, book in _books(trial, signatures)
    )
    strength, matched = next((n, m) for n, m in tried if sum(m.values()) >= agreement * len(m))
    right = [held_out[n].example for n, is_right in matched.items() if is_right]

    def saved(cost: Callable[[Example], int]) -> int:
        """As a share of what was spent: requests that a rule answered cost nothing."""
        spent, tried = (sum(cost(frame.example) for frame in some) for some in (frames, held_out))
        return round(spent * sum(map(cost, right)) / max(tried, 1))

    report = Report(
        rules=(),
        requests=len(frames),
        left_out=dict(Counter(frame.left_out for frame in frames if frame.left_out).most_common()),
        held_out=len(held_out),
        coverage=len(matched) / max(len(held_out), 1),
        agreement=len(right) / len(matched) if matched else None,
        model_calls_saved=saved(lambda example: example.model_calls),
        tokens_saved=saved(lambda example: example.tokens),
        at_least=lower_bound(len(right), len(matched)) if matched else None,
    )
    acting, last = strength, []
    if routing:
        # With inferred tools, the figures say what would be saved once the tools are declared safe.
        safe = {n: s for n, s in signatures.items() if tools is None or may_guess(s.tool)}
        ahead = [e for e in trial if tools is None or signatures[e[0].tool_name].tool.read_only]
        choices, fitting = {}, None
        for least, book in _books(ahead, signatures, strength):
            if fitting is None:  # each book is part of the first, so nothing else can match it
                fitting = {n: f for n, f in enumerate(frames) if book.calls_for(f.example.text)}
            matched = _matched(book, fitting.items(), signatures)
            new = [is_right for n, is_right in matched.items() if n % _HELD_OUT == 0]
            if sum(new) >= agreement * len(new):
                share = len(new) / max(len(held_out), 1)
                choices[least] = routing.Ruled(matched, share, sum(new), new.count(False))
        model = embeddings_for(embeddings) if embeddings else None
        routed = routing.fit_router(frames, safe, choices, agreement, model, tick)
        report = replace(report, curve=tuple(routed.curve), no_router=routed.why_not)
        if point := routed.point:
            acting = routed.strength
            report = replace(_with_router(report, point, frames), held_out=routed.held_out)
            support = round(point.routed * len(frames))
            last = [Rule(name=ROUTER, router=routed.router, support=support)]
    found = [
        (rule, evidence)
        for rule, evidence in Induction(quotable, signatures).rules(tick)
        if _strength(evidence)
        >= (acting if signatures[rule.tool_name].tool.read_only else strength)
    ]
    rules = [*_finished(found, frames, signatures), *last]
    return replace(report, rules=tuple(replace(rule, min_agreement=agreement) for rule in rules))


def _routing() -> Any:
    try:
        from . import routing
    except ImportError as error:
        raise ConfigError(
            f"Fitting a router needs {error.name}: install 'toolrail[router]'."
        ) from None
    return routing


def _framed(
    examples: Iterable[Example], tools: Iterable[ToolSpec] | None
) -> tuple[list[Frame], dict[str, Signature]]:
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
    return [frames[n] for n in sorted(range(len(frames)), key=digest)], signatures


def _strength(evidence: Evidence) -> float:
    return evidence.support / (1 + evidence.wrong.bit_count())


def _books(
    found: Sequence[Learned], signatures: Mapping[str, Signature], start: float = 0
) -> Iterator[tuple[float, RuleBook]]:
    """Rule books with a rising minimum strength, each with that minimum. The last is empty."""
    size = None
    for least in (each for each in _STRENGTHS if each >= start):
        kept = [rule for rule, evidence in found if _strength(evidence) >= least]
        if len(kept) != size:
            size = len(kept)
            yield least if kept or size == len(found) else math.inf, book_of(kept, signatures)


def _with_router(report: Report, point: Point, frames: Sequence[Frame]) -> Report:
    # Requests that teach nothing, which may have cost the most, are not among those saved.
    taught = [frame.example for frame in frames if frame.intent]
    scale = min(point.coverage * point.agreement * len(frames) / len(taught), 1)
    return replace(
        report,
        coverage=point.coverage,
        agreement=point.agreement,
        at_least=point.at_least,
        model_calls_saved=round(scale * sum(example.model_calls for example in taught)),
        tokens_saved=round(scale * sum(example.tokens for example in taught)),
        router=point,
    )


def _repaired(example: Example, tool: Tool | None) -> Example:
    """With the arguments as the tool would have got them: a log may have "3" for 3."""
    if tool and (checked := tool.arguments.check(example.arguments, {})).repairs:
        return replace(example, arguments=checked.arguments)
    return example


def _matched(
    book: RuleBook, frames: Iterable[tuple[int, Frame]], signatures: Mapping[str, Signature]
) -> dict[int, bool]:
    """By index, the frames that a rule matches, and whether it is right."""
    hits = ((n, frame, book.match(frame.example.text).hit) for n, frame in frames if book.rules)
    return {n: signatures[h.tool].call(h.arguments) == frame.call for n, frame, h in hits if h}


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

    def shown(said: SaidArgument) -> str:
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
