"""A value that one run shows to be secret is secret in its whole conversation.

A store adds those secrets to a run as it reads it, so it does not matter which run came first.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from ..core.runs import Record, Run
from ..core.secrets import Substitutes, masked
from ..core.steps import Step
from .base import Query


class SharedSecrets:
    """Finds a conversation's secrets, and remembers them for the length of one read.

    `run` looks a run up by id. `of_thread` gives the secrets of a thread, by its key, and
    `of_recallers` those of the runs that recalled a run, by its id.
    """

    def __init__(
        self,
        run: Callable[[str], Run | None],
        of_thread: Callable[[str], Iterable[str]],
        of_recallers: Callable[[str], Iterable[str]],
    ) -> None:
        self._run, self._of_thread, self._of_recallers = run, of_thread, of_recallers
        self._masks: dict[str, Substitutes] = {}

    def whole(self, record: Record) -> Record:
        return Record(self.completed(record.run, record.steps), record.steps)

    def completed(self, run: Run, steps: Sequence[Step] = ()) -> Run:
        """The run, with those of its conversation's secrets that it or these steps hold."""
        origin, seen = run, {run.id}
        while origin.parent and origin.parent not in seen and (above := self._run(origin.parent)):
            origin = above
            seen.add(above.id)
        thread = None if origin.conversation is None else origin.thread_key
        if (name := thread or origin.id) not in self._masks:
            secrets = self._of_thread(name) if thread else self._of_recallers(name)
            self._masks[name] = Substitutes.masks(set(secrets))
        if more := self._masks[name].found_in((replace(run, secrets=()), steps)) - {*run.secrets}:
            return replace(run, secrets=tuple(sorted({*run.secrets, *more})))
        return run


def has_text(run: Run, query: Query) -> bool:
    if not query.text and query.request is None:
        return True
    text = masked(run.text, run.secrets)
    if query.request is not None and plain_request(text) != plain_request(query.request):
        return False
    return (query.text or "").casefold() in text.casefold()


def plain_request(text: str) -> str:
    """What requests have in common if they count as the same one."""
    return " ".join(text.casefold().split()).rstrip(" .!?。！？")
