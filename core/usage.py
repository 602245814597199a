"""Tokens, and what they cost."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Usage:
    """What model calls took, as their providers report it. Usages add up with `+`."""

    input_tokens: int = 0
    """All of the prompts, with their cached tokens."""
    cached_tokens: int = 0
    """The input tokens that were read from the provider's cache."""
    output_tokens: int = 0
    """All of the replies, with their reasoning."""
    cost: float | None = 0.0
    """At the app's `prices` of the time, or `None` if a model had no price."""

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.cached_tokens + other.cached_tokens,
            self.output_tokens + other.output_tokens,
            None if self.cost is None or other.cost is None else self.cost + other.cost,
        )
