"""What learning found, and how well it works."""

from collections.abc import Mapping
from dataclasses import dataclass

from ...rules.rule import Rule


@dataclass(frozen=True, slots=True)
class Point:
    """What the acting rules and the router do together, at one threshold."""

    threshold: float
    coverage: float
    agreement: float
    at_least: float
    """The lower bound of `agreement`, at 95% confidence."""
    routed: float
    """The router's own part of `coverage`."""


@dataclass(frozen=True)
class Report:
    """What `learn` found, and how well it works.

    The figures come from a trial: what is learned from four fifths of the requests is tried on the
    rest. Without a router, shadow rules count as if they acted. `rules` come from all requests.
    """

    rules: tuple[Rule, ...]
    """The learned rules, and last the router. Rules for side effects are in shadow mode."""
    requests: int
    """How many examples were given."""
    left_out: Mapping[str, int]
    """How many requests taught nothing, by the reason."""
    held_out: int
    """How many were set aside to measure on. For a router, several fifths are, in turn."""
    coverage: float
    """The share of the held-out requests that a rule or the router took."""
    agreement: float | None
    """The share of those with the right tool and arguments; `None` if none was taken."""
    model_calls_saved: int
    """Of those that were spent, the share that was saved on the held-out requests."""
    tokens_saved: int
    """Estimated in the same way. It is 0 if the traffic does not say what each request cost."""
    at_least: float | None = None
    """The lower bound of `agreement`, at 95% confidence."""
    router: Point | None = None
    """The router's threshold, and what it gives. `None` if there is no router."""
    curve: tuple[Point, ...] = ()
    """What other thresholds would give."""
    no_router: str | None = None
    """Why there is no router, if one was asked for."""
