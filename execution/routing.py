"""What stands between a learned choice and its call: the caller, the thread, and the audit."""

from dataclasses import replace

from ..core.language import Language
from ..core.routing import Hit, Miss
from ..core.values import dumps
from ..rules.engine.text import words_of
from ..rules.router.guards import may_lean_back
from ..runtime.session import Session
from ..tools.tool import Tool


async def routed(session: Session, language: Language) -> Hit | Miss | None:
    """The router's choice for a request that no rule took. `None` if it is not asked."""
    run = session.run
    if session.app.rules.routes is None or run.after_question or run.after_menu or run.secrets:
        return None
    choice = await session.ask_router(language)
    if not isinstance(choice, Hit):
        return choice
    tool = session.app.catalog.offered(choice.tool)
    if tool is None or not tool.allows(run.caller):
        return Miss(choice.rule, "it is for no tool that the router may call")
    if await _leans_back(session, choice, tool, language):
        return Miss(choice.rule, "it may lean on an earlier turn")
    return choice


async def _leans_back(session: Session, hit: Hit, tool: Tool, language: Language) -> bool:
    """By its words, or because it leaves out a value that an earlier turn may give."""
    if may_lean_back(words_of(session.run.text), language) and (await session.recall()).history:
        return True
    return await _lacks_earlier_value(session, hit, tool)


async def is_out_of_context(session: Session, hit: Hit) -> bool:
    """Whether a learned rule would drop an earlier turn's value, as "will it rain" may a city."""
    tool = session.app.catalog.find(hit.tool)
    return hit.is_learned and tool is not None and await _lacks_earlier_value(session, hit, tool)


async def _lacks_earlier_value(session: Session, hit: Hit, tool: Tool) -> bool:
    left_out = tool.schema.get("properties", {}).keys() - hit.arguments.keys()
    if not left_out or not (history := (await session.recall()).history):
        return False
    said = dumps([(each.content, [p.arguments for p in each.proposals]) for each in history])
    return any(name in said for name in left_out)


def withheld(session: Session, hit: Hit) -> Hit | None:
    """The hit as a shadow, if the model is to decide this request."""
    if (routes := session.app.rules.routes) and hit.rule == routes.name and routes.shadow:
        return hit
    why = session.withholds(hit)
    return replace(hit, withheld=why) if why else None


def reason_for(hit: Hit) -> str:
    if hit.withheld:
        return f"rule {hit.rule} is {'audited' if hit.withheld == 'sample' else 'demoted'}"
    if hit.score is None:
        return f"rule {hit.rule}"
    return f"rule {hit.rule}, with a score of {hit.score:.3f}, before {hit.runner_up or 'no tool'}"
