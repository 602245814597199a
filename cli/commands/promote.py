"""`toolrail promote`"""

from typing import Annotated

import typer

from ...core.errors import InputError, NotFound
from ..options import AppOptions
from ..render.output import print_json, say


def promote(
    rule: Annotated[str, typer.Argument(help="The shadow rule's name.")], options: AppOptions
) -> None:
    """Let a shadow rule act, by changing its line in its file."""
    from difflib import get_close_matches

    from ...offline.learn import promote

    with options.load_rail() as rail:
        rules = {each.name: each.rule for each in rail.app.rules.compiled}
    if rule not in rules:
        close = get_close_matches(rule, rules, 1)
        hint = f"Did you mean {close[0]!r}?" if close else "See `toolrail shadows`."
        raise NotFound(f"The app has no rule {rule!r}. {hint}")
    if (source := rules[rule].source) is None:
        raise InputError(f"Rule {rule!r} is written in Python: remove its shadow=True there.")
    file = source.rpartition(":")[0]
    changed = promote(file, rule)
    if options.as_json:
        print_json({"rule": rule, "file": file, "changed": changed})
    else:
        say(f"{rule} now acts: {file} is changed." if changed else f"{rule} already acts.")
