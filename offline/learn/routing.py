"""A router for some traffic, and the rules that are best kept beside it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...core.rates import DOUBT
from ...rules.router.classifier import embedded
from ...rules.router.router import Router
from .fitting import Sample, with_sample_vector
from .frames import Frame, Signature
from .report import Point
from .threshold import Curve, Ruled
from .trials import STEPS, Trials

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings

__all__ = ["STEPS", "Routed", "Ruled", "fit_router"]

_WORTH_RULES = 0.02
"""Only the router is tried on strays, so rules must save this share of the remaining model runs."""


@dataclass(frozen=True)
class Routed:
    """A fitted router with its threshold, or `why_not` if there is none."""

    router: Router | None = None
    point: Point | None = None
    strength: float = 0
    """The key of the rules to keep."""
    curve: Sequence[Point] = ()
    why_not: str | None = None
    held_out: int = 0


def fit_router(
    frames: Sequence[Frame],
    tools: Mapping[str, Signature],
    rules: Mapping[float, Ruled],
    agreement: float,
    embeddings: "Embeddings | None",
    tick: Callable[[], None],
) -> Routed:
    """`tools` are those that it may call. `rules` are sets to choose from, the largest first."""
    needed = math.ceil(math.log(DOUBT) / math.log(agreement))
    usable = sum(bool(frame.intent and frame.intent.tool in tools) for frame in frames)
    if not tools:
        return Routed(why_not="the traffic calls no tool that is read-only or always confirmed")
    if usable < needed:
        return Routed(
            why_not=f"too little traffic. To show {agreement * 100:g}% takes at least {needed:,} "
            f"requests for tools that a router may call, and there are {usable:,}"
        )
    vectors = embedded(embeddings, [frame.example.text for frame in frames]) if embeddings else None
    taught = {frame.intent.tool for frame in frames if frame.intent}
    samples = [
        Sample.of(frame, taught, None if vectors is None else vectors[n])
        for n, frame in enumerate(frames)
    ]
    if len({sample.intent for sample in samples if sample.teaches}) < 2:
        return Routed(why_not="every request is for one tool, so there is nothing to tell it from")
    trials = Trials(samples, tools, tick)
    curves = {key: Curve(trials, ruled, usable / len(frames)) for key, ruled in rules.items()}
    points = {key: point for key, curve in curves.items() if (point := curve.best(agreement))}
    # Rules alone, with no router, are the mark to beat.
    most = max((point.coverage for point in points.values()), default=0)
    by_rules = max(ruled.share for ruled in rules.values())
    if by_rules >= 1 - _WORTH_RULES and most <= by_rules + 1e-9:
        return Routed(why_not="the rules leave next to nothing for it to take")
    if most <= by_rules:
        return Routed(
            curve=curves[max(curves)].points(),
            why_not=f"at {agreement * 100:g}%, no threshold can be shown to add to the rules. "
            "That takes more traffic, or a lower agreement",
        )
    enough = most - _WORTH_RULES * max(1 - most, 0)
    strength, point = next(each for each in reversed(points.items()) if each[1].coverage >= enough)
    reader = with_sample_vector(trials.reader, embeddings) if embeddings else trials.reader
    router = Router(reader, trials.gate, point.threshold, sorted(tools))
    return Routed(router, point, strength, curves[strength].points(), held_out=len(trials.asked))
