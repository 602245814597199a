"""What the page of one run shows."""

from collections.abc import Sequence
from dataclasses import asdict

from fastapi import APIRouter, Response

from ...core.caller import OPERATOR
from ...core.calls import PlannedCall
from ...core.masking import masked
from ...core.runs import Record
from ...core.steps import State
from ...core.values import JsonObject
from ...plans.expressions import ExpressionError
from ...plans.references import needs
from ...plans.workflow import Workflow
from ...runs import commands
from ...runtime.app import App
from ...store.base import Query
from ...tools.catalog import Catalog
from ..auth import CurrentCaller
from ..responses import JsonResponse
from ..schemas import RunSummary, record_json
from ..service import Service
from .inbox import questions


def attach(routes: APIRouter, service: Service) -> None:
    @routes.get("/runs/{id:path}")
    async def get_run(id: str, caller: CurrentCaller) -> Response:
        app = service.rail.app
        record = await commands.load(app, id, caller)
        shown = record_json(record, caller) | {"questions": questions(record, caller)}
        if OPERATOR in caller.scopes:
            shown |= await _for_operators(app, record)
        return JsonResponse(shown)


async def _for_operators(app: App, record: Record) -> JsonObject:
    run, steps = record.run, record.steps
    versions = {version for step in steps if step.exchange for version in step.exchange.tools}
    forks = await app.store.find(Query(tenant=run.caller.tenant, parent=run.id), 20)
    plans = {
        step.index: diagram(step.update["plan"].calls, app.catalog)
        for step in steps
        if "plan" in step.update
    }
    return {
        "direct": run.call is not None,
        "initial": asdict(State()),
        "definitions": await app.store.definitions(versions),
        "plans": masked(plans, run.secrets),
        "forks": [RunSummary.of(fork) for fork in forks],
    }


def diagram(plan: Sequence[PlannedCall], catalog: Catalog) -> list[JsonObject]:
    """Each step with those that it waits for. A workflow has the steps that it has today."""
    ids = {call.id for call in plan}
    return [
        {
            "id": call.id,
            "tool": call.tool,
            "arguments": call.arguments,
            "needs": sorted(_needs(call) & ids),
            "when": call.when,
            "for_each": call.for_each,
            "fallback": call.fallback and call.fallback.tool,
            "problem": call.problem,
            "steps": (
                diagram(tool.plan, catalog)
                if isinstance(tool := catalog.find(call.tool), Workflow)
                else []
            ),
        }
        for call in plan
    ]


def _needs(call: PlannedCall) -> set[str]:
    try:
        return needs(call)
    except ExpressionError:  # an unsound plan is recorded too
        return set(call.after)
