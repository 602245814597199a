"""What an eval found: as values, as text and as JUnit XML."""

import re
from dataclasses import asdict, dataclass
from xml.etree import ElementTree

from ...core.errors import InputError
from ...core.values import JsonObject
from .cases import Case
from .observing import Observed

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True, slots=True)
class Mismatch:
    turn: int | None
    """Counted from 1. `None` for what was expected of the whole conversation."""
    where: str
    differences: tuple[str, ...]
    run_id: str | None
    """The last run that was made, which is in the app's store."""

    def __str__(self) -> str:
        head = f"{f'turn {self.turn}' if self.turn else 'over all turns'} ({self.where})"
        link = [f"see: toolrail show {self.run_id}"] if self.run_id else []
        return "\n  ".join([head, *self.differences, *link])


@dataclass(frozen=True, slots=True)
class Play:
    """One play of a case, with secrets masked."""

    turns: tuple[Observed, ...]
    failure: Mismatch | None
    seconds: float


@dataclass(frozen=True, slots=True)
class Outcome:
    case: Case
    attempts: tuple[Play, ...]

    @property
    def failures(self) -> list[Mismatch]:
        return [attempt.failure for attempt in self.attempts if attempt.failure]

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def total(self) -> Observed:
        return Observed.over([turn for attempt in self.attempts for turn in attempt.turns])

    def __str__(self) -> str:
        if self.passed:
            return f"{self.case.name}: passed"
        often = f" {len(self.failures)} of {len(self.attempts)} times" * (len(self.attempts) > 1)
        return f"{self.case.name}: failed{often}, {self.failures[0]}"


@dataclass(frozen=True, slots=True)
class Report:
    outcomes: tuple[Outcome, ...]

    @property
    def failed(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if not outcome.passed]

    @property
    def pass_rate(self) -> float:
        """The share of cases that passed every time."""
        return (len(self.outcomes) - len(self.failed)) / len(self.outcomes)

    def passes(self, min_pass: float = 1.0) -> bool:
        if not 0 <= min_pass <= 1:
            raise InputError(f"min_pass is a share from 0 to 1, such as 0.9, not {min_pass}.")
        return self.pass_rate >= min_pass

    @property
    def summary(self) -> str:
        cases, times = len(self.outcomes), len(self.outcomes[0].attempts)
        total = Observed.over([outcome.total for outcome in self.outcomes])
        tokens, cost = total.usage.input_tokens + total.usage.output_tokens, total.usage.cost
        return (
            f"{cases - len(self.failed)} of {cases} cases passed"
            + f" all {times} times" * (times > 1)
            + f" ({self.pass_rate:.1%}). Model calls: {total.model_calls}, tokens: {tokens:,}"
            + (f", cost: {cost:.4g}." if cost else ".")
        )

    def __str__(self) -> str:
        return "\n".join([*map(str, self.failed), self.summary])

    def to_json(self) -> JsonObject:
        cases = [
            {
                "name": outcome.case.name,
                "passed": outcome.passed,
                "attempts": len(outcome.attempts),
                "model_calls": (total := outcome.total).model_calls,
                "cost": total.usage.cost,
                "planned": total.planned,
                "failures": [asdict(failure) for failure in outcome.failures],
            }
            for outcome in self.outcomes
        ]
        return {"pass_rate": self.pass_rate, "cases": cases}

    def junit(self) -> str:
        root = ElementTree.Element("testsuites")
        counts = {"tests": str(len(self.outcomes)), "failures": str(len(self.failed))}
        suite = ElementTree.SubElement(root, "testsuite", counts, name="toolrail eval", errors="0")
        for outcome in self.outcomes:
            file, _, line = outcome.case.where.rpartition(":")
            seconds = f"{sum(attempt.seconds for attempt in outcome.attempts):.3f}"
            about = {"name": outcome.case.name, "classname": file, "file": file, "line": line}
            test = ElementTree.SubElement(suite, "testcase", about, time=seconds)
            if failures := outcome.failures:
                message = failures[0].differences[0]
                ElementTree.SubElement(test, "failure", message=message).text = str(outcome)
        return _NOT_XML.sub("\ufffd", ElementTree.tostring(root, "unicode")) + "\n"
