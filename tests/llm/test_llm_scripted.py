import pytest

from toolrail import Rail, tool
from toolrail.testing import ScriptedModel, call, plan


@tool(read_only=True)
def echo(tool: str) -> dict:
    """Say it back."""
    return {"said": tool}


def rail_of(model):
    return Rail(tools=[echo], model=model)


def test_replies_come_in_order_and_requests_are_kept():
    with ScriptedModel([call("echo", tool="a"), call("echo", tool="b")], "Done.") as model:
        result = rail_of(model).invoke("Say a and b")
    assert (result.answer, [c.result["said"] for c in result.calls]) == ("Done.", ["a", "b"])
    assert "echo" in model.requests[0].tools
    assert [m.type for m in model.requests[1].messages[-4:]] == ["human", "ai", "tool", "tool"]


def test_a_plan_runs():
    steps = plan(
        {"id": "one", "tool": "echo", "arguments": {"tool": "a"}},
        {"id": "two", "tool": "echo", "arguments": {"tool": "${one.said}!"}},
    )
    with ScriptedModel(steps, "Done.") as model:
        assert rail_of(model).invoke("Say it twice").calls[-1].result == {"said": "a!"}


async def test_it_streams():
    with ScriptedModel(call("echo", tool="a"), "It said a.") as model:
        events = [event async for event in rail_of(model).astream("Say a")]
    assert [event.text for event in events if event.type == "token"] == ["It", " said", " a."]


def test_an_exception_is_a_failure_of_the_model():
    with ScriptedModel(ConnectionError(), "Back.", RuntimeError("down")) as model:
        rail = rail_of(model)
        assert rail.invoke("Hello").answer == "Back."
        assert rail.invoke("Hello").path == "fallback"


@pytest.mark.parametrize(
    ("replies", "message"), [((), "no reply.*Hello"), (("a", "b"), "unused.*b")]
)
def test_an_extra_request_or_an_unused_reply_fails(replies, message):
    with pytest.raises(AssertionError, match=message), ScriptedModel(*replies) as model:
        rail_of(model).invoke("Hello")


def test_what_is_no_reply_is_refused():
    with pytest.raises(TypeError, match="A reply is"):
        ScriptedModel({"tool": "echo"})


def test_a_script_that_is_used_up_says_so():
    result = rail_of(ScriptedModel()).invoke("Hello")
    assert (result.error, "has no reply left" in result.answer) == ("model_refused", True)


def test_a_missing_key_is_not_called_a_refused_one():
    result = rail_of("some-model").invoke("Hello")
    assert (result.error, result.answer[:17]) == ("model_auth", "No API key is set")
