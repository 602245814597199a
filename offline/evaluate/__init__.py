"""Running conversations as tests, and making such a case of a recorded thread."""

from .cases import Case
from .reading import read_cases
from .report import Outcome, Play, Report
from .running import evaluate
from .threads import case_of_thread, replay_thread, requests_of
from .writing import add_case, cases_text

__all__ = [
    "Case",
    "Outcome",
    "Play",
    "Report",
    "add_case",
    "case_of_thread",
    "cases_text",
    "evaluate",
    "read_cases",
    "replay_thread",
    "requests_of",
]
