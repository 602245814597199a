"""`toolrail shadows`"""

from dataclasses import asdict

from ..loading import wait
from ..options import AppOptions, RecentRuns, RunLimit, query_of
from ..render.output import print_json


def shadows(*, recent: RecentRuns, limit: RunLimit = 5_000, options: AppOptions) -> None:
    """Show how often each shadow or learned rule agreed with the model."""
    from ...offline.learn import Agreement, shadow_agreement
    from ..render.learning import show_agreement

    query = query_of(recent)
    with options.load_rail() as rail:
        compared = wait(shadow_agreement(rail.app.store, query, limit, rail.app))
    names = [c.name for c in rail.app.rules.compiled if c.rule.shadow or c.rule.min_agreement]
    found = [compared.get(name) or Agreement(name, 0, 0, ()) for name in names]
    if options.as_json:
        print_json([asdict(each) for each in found])
    else:
        show_agreement(found)
