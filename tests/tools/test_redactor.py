"""A credential is masked in the same spellings, whichever way it comes back."""

from types import SimpleNamespace

import pytest

from toolrail import Context, Rail, tool
from toolrail.core.secrets import scrub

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
    assert scrub(f"got {echo}! \ud83d", [KEY]) == "got [secret]! \ud83d"
