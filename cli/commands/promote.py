"""`toolrail promote`"""

from typing import Annotated

import typer

from ...core.errors import InputError, NotFound
from ..options import AppOptions


def promote(
    rule: Annotated[str, typer.Argument(help="The shadow rule's name.")], options: AppOptions
) -> None:
    """Let a shadow rule act, by changing its line in its file."""
    from ...core.hints import did_you_mean
    from ...offline.learn import promote

    with options.load_rail() as rail:
        rules = {each.name: each.rule for each in rail.app.rules.compiled}
    if rule not in rules:
        hint = did_you_mean(rule, rules) or " See `toolrail shadows`."
        raise NotFound(f"The app has no rule {rule!r}.{hint}")
    if not (file := rules[rule].file):
        raise InputError(f"Rule {rule!r} is written in Python: remove its shadow=True there.")
    changed = promote(file, rule)
    said = f"{rule} now acts: {file} is changed." if changed else f"{rule} already acts."
    options.report({"rule": rule, "file": file, "changed": changed}, said)
