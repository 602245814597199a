"""Side effects that failed in a result that the requester never got, as after an approval.

Each stays on the thread, and leads the requester's answers until one of them has been delivered.
"""

import time
from contextlib import suppress
from dataclasses import replace

from ..core.errors import ErrorType, StoreError
from ..core.messages import FailureNotice
from ..core.runs import Record, Run
from ..core.secrets import masked
from ..core.values import digest
from ..execution.answers import report
from ..execution.outcomes import failed_effects
from ..runtime.app import App
from ..runtime.leases import Hold
from ..runtime.session import Session
from ..store.base import Query


def failures_of(app: App, record: Record) -> str:
    """In words. Nothing of the run may be under way, so a call that still runs is in doubt."""
    state = record.state
    lost = (
        c.ended(ErrorType.INTERRUPTED, "", in_doubt=True)
        for c in state.calls
        if c.status == "running"
    )
    state = state.merge({"calls": tuple(lost)})
    if not (failed := failed_effects(state.calls)):
        return ""
    return masked(report(state, Session(app, record), failed), record.run.secrets)


def notices_for(session: Session) -> dict[str, str]:
    """What the run's answer must begin with, by the id of the run that it is about."""
    run, hold = session.run, session.journal.hold
    if not (hold and run.thread and (session.requester or run.background)):
        return {}
    # A program reads a direct call or a typed output, and an approver may read this answer too.
    has_approver = any(each.scope for call in session.state.calls for each in call.consents)
    if run.call or run.output or has_approver:
        return {}
    others = (each for each in _untold(hold).items() if each[0] != run.id)
    return {id: session.say("earlier", failures=text) for id, text in others}


def notice_of(session: Session, run: Run, shown: bool) -> FailureNotice | None:
    """What to store with the run's answer: its own failures, and all that the answer reports.

    `None` if that would add nothing.
    """
    if not (run.thread and (hold := session.journal.hold)):
        return None
    untold = _untold(hold)
    has_failed = any(call.effect and call.status != "ok" for call in session.state.calls)
    own = failures_of(session.app, Record(run, tuple(session.steps))) if has_failed else ""
    said = {id: text for id, text in untold.items() if shown and text in run.notices.get(id, "")}
    # If the requester got the answer and the run has ended, its failure needs no later notice.
    is_over = shown and session.next == "end"
    if not ((own and not is_over) or run.id in untold or said):
        return None
    # A question that is asked again leaves out what was said before it.
    answer = masked(run.answer, run.secrets)
    if shown and (run.status != "paused" or all(line in answer for line in own.split("\n"))):
        said[run.id] = own
    return FailureNotice(run.id, time.time(), own, tuple(digest(*each) for each in said.items()))


def is_untold(hold: Hold, run: Run) -> bool:
    """Whether the run's answer tells of a failure that its requester has yet to read."""
    return any(
        id == run.id or text in run.notices.get(id, "") for id, text in _untold(hold).items()
    )


def _untold(hold: Hold) -> dict[str, str]:
    """By run id, the failures that the thread's user has yet to read."""
    notices = sorted((*hold.lease.notices, *hold.crashes), key=lambda notice: notice.at)
    told = {each for notice in notices for each in notice.told}
    latest = {notice.run_id: notice.failures for notice in notices}
    return {id: text for id, text in latest.items() if text and digest(id, text) not in told}


async def crashes_on(app: App, run: Run) -> tuple[FailureNotice, ...]:
    """A process that died recorded no failure. A worker goes on with a background run."""
    query = Query(tenant=run.caller.tenant, caller=run.caller.id, thread=run.thread, forks=False)
    with suppress(StoreError):
        runs = await app.store.find(replace(query, abandoned=True, background=False))
        ids = [other.id for other in runs if other.thread_key == run.thread_key]
        records = await app.store.get_many(ids, prompts=False)
        found = (FailureNotice(r.run.id, r.run.updated, failures_of(app, r)) for r in records)
        return tuple(notice for notice in found if notice.failures)
    return ()
