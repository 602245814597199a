"""What the console's pages about tools show."""

import time
from collections import Counter
from typing import Annotated

import fastapi
from fastapi import APIRouter, Response

from ...core.caller import OPERATOR, Caller
from ...core.errors import NotFound
from ...core.values import JsonObject
from ...plans.workflow import Workflow
from ...rules.engine.compiler import Compiled
from ...runtime.app import App
from ...tools.tool import Tool
from ..auth import CurrentCaller, CurrentOperator
from ..responses import JsonResponse
from ..service import Service
from .run import diagram


def attach(routes: APIRouter, service: Service) -> None:
    rail = service.rail

    @routes.get("/tools")
    async def list_tools(caller: CurrentCaller) -> Response:
        rules = Counter(_tool_of(rule) for rule in _rules(rail.app, caller))
        tools = (tool for tool in rail.tools if _may_see(tool, caller))
        return JsonResponse({"tools": [_summary(t) | {"rules": rules[t.name]} for t in tools]})

    @routes.get("/tool")
    async def get_tool(name: str, caller: CurrentCaller) -> Response:
        app = rail.app
        current = app.catalog.current.get(name)
        if current is None or not _may_see(current, caller):
            raise NotFound(f"There is no tool {name!r}.")
        versions = [tool for tool in app.catalog if tool.name == name and _may_see(tool, caller)]
        return JsonResponse(
            {
                "current": current.version,
                "can_try": current.offered and current.allows(caller),
                "versions": [_details(app, tool, caller) for tool in versions],
                "rules": [rule_json(r) for r in _rules(app, caller) if _tool_of(r) == name],
            }
        )

    @routes.get("/stats")
    async def tool_stats(
        caller: CurrentOperator, hours: Annotated[int, fastapi.Query(ge=1, le=10**6)] = 24
    ) -> Response:
        since = time.time() - hours * 3600
        stats = await rail.app.store.tool_stats(since, caller.tenant)
        return JsonResponse({"stats": list(stats.items())})


def _may_see(tool: Tool, caller: Caller) -> bool:
    return OPERATOR in caller.scopes or (tool.offered and tool.allows(caller))


def _rules(app: App, caller: Caller) -> list[Compiled]:
    return app.rules.compiled if OPERATOR in caller.scopes else []


def _tool_of(rule: Compiled) -> str:
    return rule.tool.partition("@")[0]


def _summary(tool: Tool) -> JsonObject:
    return {
        "name": tool.name,
        "version": tool.version,
        "description": tool.description,
        "read_only": tool.read_only,
        "workflow": isinstance(tool, Workflow),
        "confirm": bool(tool.confirm),
        "approval": tool.approval,
    }


def _details(app: App, tool: Tool, caller: Caller) -> JsonObject:
    shown = _summary(tool) | {
        "parameters": tool.schema,
        "returns": tool.result_schema,
        "idempotent": tool.repeatable,
        "secret": tool.secret_paths,
    }
    if OPERATOR not in caller.scopes:
        return shown
    return shown | {
        "timeout": tool.timeout,
        "retries": tool.retries,
        "cache": tool.cache,
        "scopes": tool.scopes,
        "bound": list(tool.bind),
        "offered": tool.offered,
        "approval_when": tool.approval_when if isinstance(tool.approval_when, str) else None,
        "plan": diagram(tool.plan, app.catalog) if isinstance(tool, Workflow) else [],
    }


def rule_json(compiled: Compiled) -> JsonObject:
    rule = compiled.rule
    keywords = [" + ".join(rule.keywords)] if rule.keywords else []
    return {
        "name": compiled.name,
        "tool": _tool_of(compiled),
        "patterns": [*rule.say, *keywords, *rule.regex, *rule.prefix],
        "shadow": rule.shadow,
        "support": rule.support,
        "agreement": rule.agreement,
    }
