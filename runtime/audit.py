"""Keeps learned rules and routers honest: a sample of their matches goes to the model instead."""

import logging
from collections import defaultdict, deque
from dataclasses import dataclass, field

from ..core.errors import ConfigError
from ..core.rates import at_most
from ..core.routing import Withheld
from ..core.runs import Run
from ..core.steps import Step
from ..rules.book import RuleBook
from ..rules.rule import Rule
from ..telemetry.logs import log
from ..telemetry.metrics import Metrics

IN_SERVICE = 0.02
"""The share that the service audits, unless the app sets one."""
_WINDOW = 1_000
_BY_CHANCE = 0.001
"""A rule is demoted once its errors are this unlikely at its rate. It is checked at each error."""


@dataclass
class Standing:
    """How one rule has done in this process."""

    verdicts: deque[bool] = field(default_factory=lambda: deque(maxlen=_WINDOW))
    demoted: bool = False
    matches: int = 0


class Auditor:
    def __init__(self, share: float | None, metrics: Metrics) -> None:
        if share is not None and not (type(share) in (int, float) and 0 <= share <= 1):
            raise ConfigError(f"audit is a share from 0 to 1, such as 0.02, not {share!r}.")
        self.share = share
        self._metrics = metrics
        self._standings: dict[object, Standing] = defaultdict(Standing)

    def standing(self, rule: Rule) -> Standing:
        """A rule that is learned anew starts afresh. One that is only loaded again does not."""
        version = rule.router and rule.router.version
        return self._standings[rule.name, rule.support, rule.min_agreement, version]

    def withholds(self, rules: RuleBook, name: str) -> Withheld | None:
        """Why this match of the rule `name` goes to the model, if it does."""
        if (rule := rules.audited.get(name)) is None:
            return None
        standing, share = self.standing(rule), self.share or 0
        if standing.demoted:
            return "demoted"
        standing.matches += 1
        # Evenly spaced, so that the share is exact and an app's own tests repeat.
        is_due = int(standing.matches * share) > int((standing.matches - 1) * share)
        return "sample" if is_due else None

    def note(self, rules: RuleBook, run: Run, step: Step) -> None:
        for verdict in step.verdicts:
            if rule := rules.audited.get(verdict.rule):
                standing = self.standing(rule)
                standing.verdicts.append(verdict.agreed)
                if not (verdict.agreed or standing.demoted) and _is_below(rule, standing):
                    standing.demoted = True
                    log(logging.WARNING, "rule_demoted", run, rule=verdict.rule)
                self._publish(verdict.rule, standing)

    def loaded(self, old: RuleBook, new: RuleBook) -> None:
        """Keep the metrics true to the rules in force."""
        for name in old.audited:
            self._metrics.audited(name, None, False)
        for name, rule in new.audited.items():
            self._publish(name, self.standing(rule))

    def _publish(self, name: str, standing: Standing) -> None:
        verdicts = standing.verdicts
        agreement = sum(verdicts) / len(verdicts) if verdicts else None
        self._metrics.audited(name, agreement, standing.demoted)


def _is_below(rule: Rule, standing: Standing) -> bool:
    wrong, total = standing.verdicts.count(False), len(standing.verdicts)
    return 1 - at_most(wrong - 1, total, rule.min_agreement or 0) < _BY_CHANCE
