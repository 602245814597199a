"""What waits for a person: calls that need consent, and calls whose outcome was lost."""

import time

from fastapi import APIRouter, Response

from ...core import views
from ...core.caller import OPERATOR, Caller
from ...core.masking import masked
from ...core.runs import Record
from ...core.values import JsonObject
from ...execution.consent import may_decide
from ...store.base import Query
from ..auth import CurrentCaller
from ..responses import JsonResponse
from ..schemas import RunSummary
from ..service import Service

_RUNS = 50


def attach(routes: APIRouter, service: Service) -> None:
    @routes.get("/inbox")
    async def inbox(caller: CurrentCaller) -> Response:
        rail = service.rail
        paused = [result.run_id for result in await rail.apending(caller, _RUNS + 1)]
        lost = []
        if OPERATOR in caller.scopes:
            query = Query(tenant=caller.tenant, call_status="unknown")
            lost = [run.id for run in await rail.app.store.find(query, _RUNS + 1)]
        ids = dict.fromkeys(paused[:_RUNS] + lost[:_RUNS])
        records = [record for id in ids if (record := await rail.app.store.get(id))]
        asked = [q for each in records for q in questions(each, caller, each.run.id in lost)]
        return JsonResponse({"questions": asked, "more": max(len(paused), len(lost)) > _RUNS})


def questions(record: Record, caller: Caller, crashed: bool = False) -> list[JsonObject]:
    """Each call of this run that waits for somebody, and what this caller can do about it."""
    run, is_operator = record.run, OPERATOR in caller.scopes
    found = []
    for call in record.state.calls:
        asked = call.awaited if run.status == "paused" and run.parent is None else None
        if asked and asked.expires > time.time():
            question = {
                "kind": "consent",
                "scope": asked.scope,
                "expires": asked.expires,
                "can_answer": may_decide(asked, run.caller, caller),
                "can_cancel": is_operator or caller.is_same(run.caller),
            }
        elif call.status == "unknown" or (call.status == "running" and crashed):
            question = {"kind": "unknown", "can_answer": is_operator}
        else:
            continue
        found.append(
            question | {"run": RunSummary.of(run), "call": views.Call.of(masked(call, run.secrets))}
        )
    return found
