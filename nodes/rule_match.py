"""Match the whole utterance against the rules."""

from ..core.calls import Plan, PlannedCall
from ..core.errors import ErrorType
from ..core.messages import Recall
from ..core.places import Place
from ..core.routing import MenuEntry
from ..core.steps import State, Update
from ..core.templates import in_language
from ..runtime.session import Move, Session


async def rule_match(state: State, session: Session) -> Move:
    run, rules = session.run, session.app.rules
    if run.refusal is not None:
        return Move(
            "end",
            "refused by a check",
            {"status": "failed", "error": ErrorType.REFUSED, "answer": run.refusal},
        )
    if run.call:
        return Move("validate", "a direct call", {"plan": Plan((run.call,))})

    routing = rules.match(
        run.text, commands_only=run.after_question, menu=run.after_menu, today=session.today
    )
    if hit := routing.hit:
        plan = Plan((PlannedCall(hit.tool, hit.arguments, str(Place.alone(1))),))
        update: Update = {"hit": hit, "plan": plan}
        if run.thread is None and session.history:  # so that its secrets are masked in them
            update["recall"] = Recall(runs=(await session.recall()).runs)
        return Move("validate", f"rule {hit.rule}", update)
    if entries := [entry for entry in routing.menu if _usable(session, entry)]:
        return _menu(session, entries)
    miss = rules.explain(run.text, commands_only=run.after_question)
    return Move("inject", "no rule matched", {"path": "smart", "shadows": routing.shadows}, miss)


def _usable(session: Session, entry: MenuEntry) -> bool:
    tool = session.app.catalog.find(entry.tool)
    return tool is not None and tool.allows(session.run.caller)


def _menu(session: Session, entries: list[MenuEntry]) -> Move:
    lines = (f"{n}. {in_language(e.label, session.language)}" for n, e in enumerate(entries, 1))
    answer = session.say("menu", entries="\n".join(lines))
    shown = tuple(entry.rule for entry in entries)
    return Move("end", "showed the menu", {"status": "done", "answer": answer, "menu": shown})
