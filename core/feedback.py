"""What a person thought of a run."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Rating: TypeAlias = Literal["good", "bad"]
GOOD = 0.5
"""The lowest good score. So 1 or -1, 1 or 0, and fractions of 1 all mean what they seem to."""


@dataclass(frozen=True, slots=True)
class Feedback:
    """A verdict on a run."""

    score: float
    """From -1 to 1."""
    comment: str = ""
    """What the person said."""
    by: str = ""
    """The id of the caller who gave it, or empty if the application did."""
    at: float = 0.0
    """When, in Unix time."""

    @property
    def rating(self) -> Rating:
        """`good` from a score of 0.5 up, and otherwise `bad`."""
        return "good" if self.score >= GOOD else "bad"
