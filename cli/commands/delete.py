"""`toolrail delete`"""

from typing import Annotated

from ...core.errors import InputError
from ..deletion import DeletionOptions, delete_runs
from ..options import AppOptions, option


def delete(
    thread: Annotated[str | None, option("NAME", "One thread of the caller.")] = None,
    caller: Annotated[str | None, option("ID", "One caller of the tenant.")] = None,
    tenant: Annotated[str | None, option("NAME", "The caller's tenant, or all of it.")] = None,
    *,
    how: DeletionOptions,
    options: AppOptions,
) -> None:
    """Delete the runs of a thread, a caller or a tenant."""
    from ...core.caller import ANONYMOUS
    from ...store.base import Query

    if not (thread or caller or tenant) or "" in (thread, caller):
        raise InputError("Say whose runs to delete: --thread, --caller or --tenant.")
    # As in `run`, a thread with no caller is the anonymous caller's, not everybody's.
    caller = caller or (ANONYMOUS.id if thread else None)
    named = {"thread": thread, "caller": caller, "tenant": tenant}
    which = ", ".join(f"{kind} {name!r}" for kind, name in named.items() if name)
    delete_runs(
        Query(thread=thread, caller=caller, tenant=tenant or ""), f"of {which}", how, options
    )
