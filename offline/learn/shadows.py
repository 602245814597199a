"""How shadow rules have done beside the model."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date

from ...core.runs import Record
from ...rules.rule import Rule
from ...runtime.app import App
from ...store.base import Query, Store
from .examples import read_records

_SHOWN = 5


@dataclass(frozen=True, slots=True)
class Agreement:
    """How often a shadow rule would have made the call that the model made."""

    rule: str
    """The rule's name."""
    compared: int
    """The runs that it matched and that the model decided."""
    agreed: int
    """Those in which both made the same call."""
    disagreements: tuple[str, ...]
    """The ids of the first few runs in which the model decided otherwise."""

    @property
    def share(self) -> float:
        """`agreed` as a share of `compared`."""
        return self.agreed / self.compared


def agreement_in(records: Iterable[Record], app: App | None = None) -> dict[str, Agreement]:
    """By name, the agreement of each shadow rule that was compared in these `records`.

    With `app`, a run counts only if the rule as it is there makes the call that was compared.
    """
    runs: dict[str, dict[str, bool]] = defaultdict(dict)
    for record in records:
        unchanged = _unchanged(record, app) if app else None
        for step in record.steps:
            for verdict in step.verdicts:  # a run's last verdict stands
                if unchanged is None or verdict.rule in unchanged:
                    runs[verdict.rule][record.run.id] = verdict.agreed
    return {
        rule: Agreement(
            rule,
            len(verdicts),
            sum(verdicts.values()),
            tuple(run for run, agreed in verdicts.items() if not agreed)[:_SHOWN],
        )
        for rule, verdicts in sorted(runs.items())
    }


def _unchanged(record: Record, app: App) -> set[str]:
    """The names of the rules that make of this run's text what they made of it then."""
    run = record.run
    today = date.fromisoformat(run.today) if run.today else None
    language = app.wording.language(run.language)
    routing = app.rules.decide(
        run.text, commands_only=run.after_question, today=today, language=language
    )
    now = filter(None, (routing.hit, *routing.shadows))
    then = [(hit.rule, hit.tool, hit.arguments) for hit in record.state.shadows]
    return {hit.rule for hit in now if (hit.rule, hit.tool, hit.arguments) in then}


async def shadow_agreement(
    store: Store, query: Query | None = None, limit: int = 5_000, app: App | None = None
) -> dict[str, Agreement]:
    """`agreement_in` the latest `limit` runs in `store` that match `query` and used the model."""
    records = read_records(store, replace(query or Query(), path="smart"), limit)
    return agreement_in([r async for r in records if any(s.verdicts for s in r.steps)], app)


def keep_promoted(learned: Iterable[Rule], in_force: Iterable[Rule]) -> tuple[Rule, ...]:
    """The `learned` rules, out of shadow where one of that name and tool acts already."""
    acting = {(rule.name, rule.tool_name) for rule in in_force if not rule.shadow}
    return tuple(
        replace(rule, shadow=False) if (rule.name, rule.tool_name) in acting else rule
        for rule in learned
    )
