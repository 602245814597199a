"""Whether the model is getting anywhere."""

from ..core.steps import State
from ..core.values import dumps
from ..tools.catalog import SEARCH_TOOL
from .outcomes import is_repeat

_MAX_WASTED_CALLS = 4


def is_stuck(state: State) -> bool:
    """After four model calls or more: the last four led to no new result, or two only repeated."""
    if state.model_calls < _MAX_WASTED_CALLS:
        return False
    seen: set[str] = set()
    news: dict[int, list[bool]] = {}  # by round, whether each new outcome was a success
    for call in state.calls:
        # Other words for a search are no progress unless they find other tools.
        arguments = None if call.tool == SEARCH_TOOL else call.arguments
        outcome = dumps([call.tool, arguments, call.status, call.result], sort=True)
        found = news.setdefault(call.round, [])
        if outcome not in seen and not is_repeat(call):
            found.append(call.status == "ok")
        seen.add(outcome)
    wasted = 0
    for round in range(state.model_calls, 0, -1):
        if any(news.get(round, ())):
            break
        wasted += 2 if news.get(round) == [] else 1
    return wasted >= _MAX_WASTED_CALLS
