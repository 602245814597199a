"""Learned rules, and how often shadow rules agreed with the model."""

from pathlib import Path

from ...core.templates import count
from ...offline.learn import Agreement, Report
from ...rules.rule import Rule
from .output import line, say, table, text

_RULES_SHOWN = 15


def _share(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def show_report(report: Report, out: Path, written: bool, inferred: bool) -> None:
    plain = [rule for rule in report.rules if not rule.router]
    made = count(len(plain), "rule") + " and a router" * bool(report.router)
    learned = f"Learned {made} from {count(report.requests, 'request')}"
    say(f"{learned}, {f'in {out}' if written else f'so {out} stays as it is'}.\n", "bold")
    saved = [count(report.model_calls_saved, "model call")]
    saved += [count(report.tokens_saved, "token")] * bool(report.tokens_saved)
    tried = count(report.held_out, "held-out request")
    say(f"  coverage   {_share(report.coverage)} of {tried} would skip the model")
    bound = f", and at least {_share(report.at_least)} with 95% confidence"
    if report.agreement is not None:
        right = f"{_share(report.agreement)} of those got the right call"
        say(f"  agreement  {right}{bound if report.at_least else ''}")
    if point := report.router:
        say(f"  router     {_share(point.routed)} of all, from a score of {point.threshold:.3f}")
    say(f"  would save {' and '.join(saved)}")
    for reason, number in report.left_out.items():
        say(f"  left out   {number:,}: {reason}", "dim")
    say("\nHeld-out requests were set aside, to test what was learned from the others.", "dim")
    if report.curve:
        _show_curve(report)
    if report.no_router:
        say(f"\nThere is no router: {report.no_router}.", "yellow")
    if plain:
        _show_rules(plain)
    if not report.rules:
        say(f"\n{_next_step(report)}")
        return
    say(f"\nRead {out}, then list it under `rules` in the app.")
    if inferred:
        say("With no app, every tool counts as having side effects, so no rule acts yet.")
        if report.router:
            say("The router will call only those that are read-only, or always confirmed.")
    elif any(rule.shadow for rule in report.rules):
        say("Rules for side effects start in shadow mode: see `toolrail shadows`.")


def _next_step(report: Report) -> str:
    """For when nothing was learned."""
    usable = report.requests - sum(report.left_out.values())
    if not usable:
        return (
            "Every request was left out. A rule is learned from requests that the model answered "
            "with one call,\nwhose arguments are in the text. Record some, or give --from FILE."
        )
    return (
        f"{count(usable, 'request')} could teach, but no wording was common and reliable enough. "
        "A rule needs\nseveral like requests, from at least two callers. Learn again with more "
        "traffic, or write rules by hand."
    )


def _show_curve(report: Report) -> None:
    rows = table(">threshold", ">coverage", ">agreement", ">at least", "")
    for point in sorted(filter(None, {*report.curve, report.router}), key=lambda p: p.coverage):
        shares = map(_share, (point.coverage, point.agreement, point.at_least))
        mark = text("chosen" if point == report.router else "", "green")
        rows.add_row(f"{point.threshold:.3f}", *shares, mark)
    say("\nThe router acts from a threshold score. A lower one takes more, and errs more:")
    say(rows)


def _show_rules(learned: list[Rule]) -> None:
    rules = table("rule", ">support", ">agreement", "mode", "example")
    for rule in sorted(learned, key=lambda rule: -(rule.support or 0))[:_RULES_SHOWN]:
        mode = text("shadow", "yellow") if rule.shadow else text("acts", "green")
        example = line(next(iter(rule.examples), ""), 50, "dim")
        rules.add_row(text(rule.name), f"{rule.support:,}", _share(rule.agreement), mode, example)
    say()
    say(rules)
    if (more := len(learned) - _RULES_SHOWN) > 0:
        say(f"and {more:,} more", "dim")


def show_agreement(found: list[Agreement]) -> None:
    if not found:
        say("The app has no shadow or learned rules.")
        return
    rows = table("rule", ">compared", ">agreed", "a run that disagreed")
    for each in found:
        share = _share(each.share if each.compared else None)
        rows.add_row(text(each.rule), f"{each.compared:,}", share, "".join(each.disagreements[:1]))
    say(rows)
    say("\nTo let a shadow rule act, run `toolrail promote RULE`.")
