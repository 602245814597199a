"""How shadow rules have done beside the model."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from ...core.runs import Record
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


def agreement_in(records: Iterable[Record]) -> dict[str, Agreement]:
    """By name, the agreement of each shadow rule that was compared in these `records`."""
    runs: dict[str, dict[str, bool]] = defaultdict(dict)
    for record in records:
        for step in record.steps:
            for verdict in step.verdicts:  # a run's last verdict stands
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


async def shadow_agreement(
    store: Store, query: Query | None = None, limit: int = 5_000
) -> dict[str, Agreement]:
    """`agreement_in` the latest `limit` runs in `store` that match `query` and used the model."""
    records = read_records(store, replace(query or Query(), path="smart"), limit)
    return agreement_in([r async for r in records if any(step.verdicts for step in r.steps)])
