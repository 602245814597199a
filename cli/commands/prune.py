"""`toolrail prune`"""

import time
from typing import Annotated

from ...core.errors import InputError
from ..deletion import DeletionOptions, delete_runs
from ..options import AppOptions, option, parse_time


def prune(
    older_than: Annotated[str, option("TIME", "An age (30d) or an ISO time.")],
    tenant: Annotated[str | None, option("NAME", "Only this tenant's.")] = None,
    *,
    how: DeletionOptions,
    options: AppOptions,
) -> None:
    """Delete old runs."""
    from ...store.base import Query
    from ..render.details import moment

    until = parse_time(older_than, "--older-than") or 0.0
    if until > time.time():
        raise InputError(f"--older-than {older_than} is in the future: it would delete every run.")
    delete_runs(
        Query(until=until, tenant=tenant), f"from before {moment(max(until, 0))}", how, options
    )
