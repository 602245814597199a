from catalogs import crowd

from toolrail import Caller
from toolrail.core.caller import ANONYMOUS
from toolrail.tools.selection.selector import Selector


def selector(tools, max_tools=20, max_tokens=6000):
    return Selector(
        tools, embeddings=None, max_tools=max_tools, max_tokens=max_tokens, tokens_of=lambda _: 10
    )


def conversation(chooser, *texts):
    kept, selections = (), []
    for text in texts:
        kept = chooser.select(text, ANONYMOUS, kept=kept).names
        selections.append(kept)
    return selections


def test_a_thread_keeps_its_tools_until_one_is_missing_and_then_appends_several():
    first, *same, grown = conversation(
        selector(crowd()), "archive the survey", "yes", "update the survey", "list the lockers"
    )
    assert same == [first, first]
    assert grown[: len(first)] == first
    assert {"list_locker", "get_locker"} <= set(grown[len(first) :])


def test_a_tool_that_the_caller_lost_is_dropped_and_the_rest_stand():
    chooser = selector([t.with_options(scopes=["a"] * (t.name == "get_survey")) for t in crowd()])
    kept = chooser.select("get the survey", Caller("x", scopes=["a"])).names
    assert "get_survey" in kept
    names = chooser.select("get the survey", Caller("x"), kept=[*kept, "gone"]).names
    assert names == tuple(name for name in kept if name != "get_survey")
