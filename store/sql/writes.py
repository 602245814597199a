"""Committing and deleting runs in SQL."""

from dataclasses import replace
from typing import Any

from sqlalchemy import Table, bindparam, delete, insert, select, update

from ...core.codec import decode, encode
from ...core.feedback import Feedback
from ...core.runs import Run
from ..base import Commit
from ..commits import Stored, is_listed, is_open, unstored
from ..deleting import recall_in
from ..overview import Totals, is_traffic
from ..threads import is_state_key, rows_of, without_overwritten
from . import leases
from .database import Database, SqlSession
from .erasing import without_deleted
from .reads import state_row
from .search import request_key, searchable, tag, tags_of
from .tables import calls, definitions, escape, key, runs, steps, tags, turns, unescape
from .tables import leases as lease_table


def _given(table: Table, *but: str) -> dict[str, Any]:
    return {c.name: bindparam(c.name) for c in table.columns if c.name not in but}


def _locking(*columns: str) -> Any:
    """Reads these columns of the run with an `id`, and keeps other writers from it."""
    return select(*runs.c[columns]).where(runs.c.id == bindparam("id")).with_for_update()


_THIS_RUN = runs.c.number == bindparam("run")
_ITS_CALLS = (calls.c.started == bindparam("started")) & (calls.c.run == bindparam("run"))
_STORED = _locking(
    "number", "started", "tags", "seed", "lease", "last_step", "updated", "status", "feedback"
)
_CALLS = select(*calls.c["id", "status", "open_effect"]).where(_ITS_CALLS)
_ADD_RUN = insert(runs).values(_given(runs, "number")).returning(runs.c.number)
_SET_RUN = update(runs).where(_THIS_RUN).values(_given(runs, "number", "id", "started"))
_LOCK_BODY = _locking("number", "started", "tags", "body")
_SET_FEEDBACK = (
    update(runs)
    .where(_THIS_RUN)
    .values({name: bindparam(name) for name in ("tags", "body", "feedback", "good", "bad")})
)
_ADD_STEP = insert(steps)
_ADD_TAG = insert(tags)
_DROP_TAG = delete(tags).where(*(column == bindparam(column.name) for column in tags.columns))
_LOCK_RUN = _locking("number", "started", "tags", "finished", "lease_key", "lease")
_DROP_RUN = (
    delete(runs).where(_THIS_RUN),
    delete(steps).where(steps.c.run == bindparam("run")),
    delete(turns).where(turns.c.run == bindparam("run")),
    delete(calls).where(_ITS_CALLS),
    # Without its lease, a holder cannot write the run back.
    delete(lease_table).where(
        lease_table.c.key == bindparam("lease_key"), lease_table.c.number == bindparam("lease")
    ),
)
_THREADS_OF = select(turns.c.thread).where(turns.c.run == bindparam("run"))
_CHANGES = (
    select(*turns.c["run", "body"])
    .where(turns.c.thread == bindparam("name"))
    .order_by(turns.c.number)
)
_SET_TURN = (
    update(turns)
    .where(turns.c.run == bindparam("of"), turns.c.at == bindparam("when"))
    .values(body=bindparam("new"))
)


def _set_call(database: Database) -> Any:
    new = database.insert(calls)
    changes = {c.name: new.excluded[c.name] for c in calls.columns if not c.primary_key}
    return new.on_conflict_do_update(index_elements=list(calls.primary_key), set_=changes)


def _add_turn(database: Database) -> Any:
    return database.insert(turns).values(_given(turns, "number")).inline().on_conflict_do_nothing()


def _add_definition(database: Database) -> Any:
    return database.insert(definitions).on_conflict_do_nothing()


def write(session: SqlSession, commit: Commit, search: bytes) -> None:
    """`search` is made beforehand, since masking takes a while with many secrets."""
    fence = leases.release if commit.release else leases.hold
    held = commit.lease is not None and fence(session, commit.lease)
    number, started, old_tags, stored = None, commit.run.started, set(), None
    feedback = None
    if rows := session.run(_STORED, id=key(commit.run.id)):
        number, started, joined, seed, *rest, verdict = rows[0]
        feedback = decode(Feedback, verdict) if verdict else None
        old_tags, stored = set(joined.split()), Stored(unescape(seed), *rest)
    if (new := unstored(commit, stored, held)) is None:
        return
    if new.run.feedback != feedback:
        new = replace(new, run=replace(new.run, feedback=feedback))
    new = without_deleted(session, new, number)

    old_calls = session.run(_CALLS, started=started, run=number) if stored else []
    new_calls = call_rows(new, {unescape(id) for id, _, effect in old_calls if effect is not None})
    latest = {id: (status, effect) for id, status, effect in old_calls}
    latest |= {row["id"]: (row["status"], row["open_effect"]) for row in new_calls}
    row = run_row(new, stored.last_step if stored else -1, list(latest.values()), search)
    # These tags link the runs of a conversation that has no thread.
    links = {name for name in old_tags if name.startswith(tag("recalls"))}
    if new.run.conversation is None and new.run.parent is None:
        links.update(tag("recalls", id) for id in recall_in(new.steps).runs if id)
    row["tags"] = " ".join([row["tags"], *links])
    if stored:
        session.run(_SET_RUN, **row, run=number)
    else:
        [(number,)] = session.run(_ADD_RUN, **row)

    of_run = {"started": started, "run": number}
    _retag(session, of_run, old_tags, set(row["tags"].split()))
    session.run_each(_set_call, (call | of_run for call in new_calls))
    session.run_each(
        _ADD_STEP, ({"run": number, "position": s.index, "body": encode(s)} for s in new.steps)
    )
    # In one order, or two commits could each wait for the other.
    unsent = sorted(new.definitions.keys() - session.definitions)
    session.run_each(
        _add_definition, ({"version": key(v), "body": encode(new.definitions[v])} for v in unsent)
    )
    session.definitions.update(unsent)
    for thread, each in rows_of(new):
        session.run(_add_turn, thread=thread, run=number, at=each.at, body=encode(each))


def _retag(session: SqlSession, of_run: dict[str, Any], old: set[str], new: set[str]) -> None:
    session.run_each(_DROP_TAG, ({"tag": tag, **of_run} for tag in old - new))
    session.run_each(_ADD_TAG, ({"tag": tag, **of_run} for tag in new - old))


def set_feedback(session: SqlSession, id: str, feedback: Feedback) -> bool:
    for number, started, joined, body in session.run(_LOCK_BODY, id=key(id)):
        run, old = replace(decode(Run, body), feedback=feedback), set(joined.split())
        new = {name for name in old if not name.startswith(tag("feedback"))}
        new.add(tag("feedback", feedback.rating))
        _retag(session, {"started": started, "run": number}, old, new)
        totals = Totals.of(run)
        row = {"tags": " ".join(new), "body": encode(run), "feedback": encode(feedback)}
        session.run(_SET_FEEDBACK, run=number, good=totals.good, bad=totals.bad, **row)
        return True
    return False


def run_row(
    commit: Commit, last_step: int, calls: list[tuple[str, str | None]], search: bytes | None = None
) -> dict[str, Any]:
    """`calls` holds the status and open effect of each of the run's calls."""
    run, lease = commit.run, commit.lease
    statuses = {status for status, effect in calls if is_listed(status, effect is not None)}
    search = searchable(run) if search is None else search
    figures = Totals.of(run)._asdict()
    del figures["runs"]
    return figures | {
        "id": key(run.id),
        "started": run.started,
        "updated": run.updated,
        "seed": escape(run.seed),
        "status": run.status,
        "finished": run.status in ("done", "failed") and all(effect is None for _, effect in calls),
        "fork": run.parent is not None,
        "background": run.background,
        "last_step": commit.steps[-1].index if commit.steps else last_step,
        "lease_key": key(lease.key) if lease else None,
        "lease": lease.number if lease else None,
        "search": search,
        "tags": " ".join(tags_of(run, statuses)),
        "body": encode(run),
        "traffic": is_traffic(run),
        "tenant": key(run.caller.tenant),
        "path": run.path,
        "request": request_key(search),
        "feedback": encode(run.feedback) if run.feedback else None,
    }


def call_rows(commit: Commit, open_ids: set[str]) -> list[dict[str, Any]]:
    return [
        {
            "id": key(call.id),
            "tenant": key(commit.run.caller.tenant),
            "fork": commit.run.parent is not None,
            "tool": escape(call.tool),
            "status": call.status,
            "ms": call.ms,
            "open_effect": key(call.effect or "") if is_open(call, commit, open_ids) else None,
        }
        for call in commit.calls
    ]


def delete_runs(session: SqlSession, ids: list[str], unfinished: bool) -> int:
    doomed = [
        {"run": number, "started": started, "tags": joined, "lease_key": name, "lease": lease}
        for id in ids
        for number, started, joined, finished, name, lease in session.run(_LOCK_RUN, id=id)
        if finished or unfinished
    ]
    _drop_overwritten(session, {each["run"] for each in doomed})
    session.run_each(_DROP_TAG, (r | {"tag": tag} for r in doomed for tag in r["tags"].split()))
    for statement in _DROP_RUN:
        session.run_each(statement, doomed)
    return len(doomed)


def _drop_overwritten(session: SqlSession, numbers: set[int]) -> None:
    named = {name for number in numbers for (name,) in session.run(_THREADS_OF, run=number)}
    for name in filter(is_state_key, named):
        rows = [(run, state_row(body)) for run, body in session.run(_CHANGES, name=name)]
        number_of = {row.run_id: run for run, row in rows}
        deleted = {id for id, run in number_of.items() if run in numbers}
        for row in without_overwritten((row for _, row in rows), deleted):
            session.run(_SET_TURN, of=number_of[row.run_id], when=row.at, new=encode(row))
