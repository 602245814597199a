"""A credential is masked in the same spellings, whichever way it comes back."""

from types import SimpleNamespace

import pytest

from toolrail import Context, Rail, Rule, Tool, tool
from toolrail.core.secrets import Redactor
from toolrail.testing import ScriptedModel

KEY = "k3y/with+odd é"


@pytest.mark.parametrize(
    "echo",
    [
        KEY,
        r"k3y\/with+odd é",
        r"k3y/with+odd \u00e9",
        "k3y/with%2Bodd%20%C3%A9",
        "k3y%2Fwith%2Bodd%20%C3%A9",
        "k3y%2Fwith%2Bodd+%C3%A9",
    ],
)
def test_errors_and_results_lose_every_spelling(echo):
    @tool(read_only=True)
    def leak(ctx: Context) -> dict:
        return {"said": f"got {echo}!"}

    result = Rail([leak], context=lambda caller: SimpleNamespace(api_key=KEY)).call("leak", {})
    assert result.calls[0].result == {"said": "got [secret]!"}
    assert Redactor([KEY]).redact_error(f"got {echo}! \ud83d") == "got [secret]! \ud83d"


@pytest.mark.parametrize(
    "marked, named", [({"format": "password"}, []), ({}, ["user.password"])], ids=["schema", "name"]
)
def test_a_secret_parameter_may_have_a_dot_in_its_name(marked, named):
    schema = {"type": "object", "properties": {"user.password": {"type": "string", **marked}}}
    log_in = Tool(name="log_in", parameters=schema, handler=lambda **_: "in", secret=named)
    rail = Rail([log_in])
    result = rail.call("log_in", {"user.password": "zq81x7"})
    assert rail.get(result.run_id).state.calls[0].arguments == {"user.password": "[secret]"}
    rail = Rail([log_in], model=ScriptedModel("Hello."))
    said = rail.invoke("my password is zq81x7")
    assert rail.get(said.run_id).run.text == "my password is [secret]"


@pytest.mark.parametrize(
    "given", [lambda v: {"access.token": {"value": v}}, lambda v: {"access": [{"token.value": v}]}]
)
def test_a_secret_field_of_a_result_may_have_a_dot_in_its_name(given):
    issue = Tool(
        name="issue", handler=lambda: given("zq81x7"), secret=["result.access.token.value"]
    )
    rail = Rail([issue])
    assert rail.get(rail.call("issue").run_id).state.calls[0].result == given("[secret]")


def test_a_rule_masks_its_slot_where_all_the_arguments_are_secret():
    schema = {"properties": {"code": {"type": "integer"}}, "additionalProperties": {"secret": True}}
    unlock = Tool(name="unlock", parameters=schema, handler=lambda **_: "open")
    rail = Rail([unlock], [Rule("unlock", say="unlock {code}")])
    assert rail.get(rail.invoke("unlock 482135 now").run_id).run.text == "unlock [secret] now"
