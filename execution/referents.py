"""What "it" stands for: a value from one of the thread's earlier calls."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from ..core.language import Language
from ..core.messages import Turn
from ..core.routing import Hit
from ..core.values import Json, JsonObject, digest
from ..rules.replies import has_pronoun, with_referent
from ..runtime.app import App
from ..runtime.session import Session
from ..tools.tool import Tool

_WORDING = ("title", "description", "default", "examples")
_UNCLEAR = None
_FORGET = "$forget"
"""The turn replaced a value of the state, such as the login, so earlier values may be stale."""
_ONLY_NAMED = None
"""In place of the digest: its call did not succeed. It can only make an earlier value unclear."""
_MAX_NAMES = 16
_MAX_CHARS = 200


def values_of(session: Session) -> JsonObject:
    """By parameter, its one value in the run's calls and a digest of its schema; or `None` if they
    speak of several, as a list of orders does."""
    app, calls = session.app, session.state.calls
    before = next(
        (step.update["memory"].values for step in session.steps if "memory" in step.update), {}
    )
    replaced = any(key in before for call in calls for key in call.changes)
    found: JsonObject = {_FORGET: _UNCLEAR} if replaced else {}
    named: JsonObject = {}
    made = [(tool, call) for call in calls if (tool := app.catalog.of(call))]
    for tool, call in made:
        for name, value in call.arguments.items():
            plain = type(value) in (str, int) and len(str(value)) <= _MAX_CHARS
            if plain and name.lower() != "id" and str(value) not in session.secrets:
                into = found if call.status == "ok" else named
                entry = [value, _schema_digest(tool, name) if into is found else _ONLY_NAMED]
                into[name] = entry if into.get(name, entry) == entry else _UNCLEAR
    for _, call in made:
        for name, value in _members(call.result):
            if name in app.parameter_names and (found.get(name) or [_members])[0] != value:
                found[name] = _UNCLEAR
    return named | found


def referents_in(turns: Sequence[Turn]) -> JsonObject:
    """Of each parameter, what the latest turn that speaks of it says."""
    latest: JsonObject = {}
    for turn in turns:
        if _FORGET in turn.values:
            latest.clear()
        for name, entry in turn.values.items():
            if not entry or entry[1] is not _ONLY_NAMED:
                latest[name] = entry
            elif latest.get(name) and latest[name][0] != entry[0]:
                latest[name] = _UNCLEAR
    return dict([each for each in latest.items() if each[1]][-_MAX_NAMES:])


def resolved(
    app: App,
    text: str,
    language: Language,
    referents: JsonObject,
    hit: Hit | None,
    match: Callable[[str], Hit | None],
) -> tuple[Hit | None, tuple[str, ...]]:
    """The hit with the pronoun's value, and the parameter that took it."""

    def takes(found: Hit, name: str) -> bool:
        tool = app.catalog.find(found.tool)
        return tool is not None and _schema_digest(tool, name) == referents[name][1]

    candidates: dict[str, tuple[Hit, str]] = {}
    if hit and (tool := app.catalog.find(hit.tool)):  # its rule left the value out, or took "it"
        taken = [n for n, v in hit.arguments.items() if _is_pronoun(v, language)]
        for name in (*tool.lacks(hit.arguments), *taken):
            if name in referents and takes(hit, name):
                arguments = {**hit.arguments, name: referents[name][0]}
                candidates[name] = replace(hit, arguments=arguments), name
    elif not hit:
        for name, (value, _) in referents.items():
            for found in map(match, with_referent(text, language, str(value), name)):
                if found and found.arguments.get(name) == value and takes(found, name):
                    candidates[digest(found.tool, found.arguments)] = found, name
    if len(candidates) != 1:
        return hit, ()
    ((found, name),) = candidates.values()
    return found, (name,)


def _is_pronoun(value: Json, language: Language) -> bool:
    return isinstance(value, str) and " " not in value and has_pronoun(value, language)


def _schema_digest(tool: Tool, name: str) -> str:
    schema = tool.schema.get("properties", {}).get(name)
    is_known = isinstance(schema, dict)
    return digest({k: v for k, v in schema.items() if k not in _WORDING}) if is_known else ""


def _members(result: Json) -> Iterator[tuple[str, Json]]:
    for record in result[:100] if isinstance(result, list) else [result]:
        if isinstance(record, dict):
            yield from record.items()
