"""A secret is masked even when its rule does not match."""

from typing import Annotated

import pytest
from chance import without_chance
from pydantic import Field
from serving import client_of, serving

from toolrail import Rail, Refusal, Rule, tool
from toolrail.testing import ScriptedModel


@tool(read_only=True, secret=["pin"], reply="Open.")
def unlock(pin: Annotated[str, Field(pattern=r"^\d{6}$")]) -> None:
    """Unlock the door."""


@tool(read_only=True, secret=["password"], reply="Welcome.")
def log_in(password: str) -> None:
    """Log in."""


@tool(read_only=True, reply="Sent.")
def track(order: int) -> None:
    """Track an order."""


RULES = [
    Rule(unlock, say=["unlock [the door with] {pin}", "解锁{pin}"], prefix="/unlock"),
    Rule(log_in, say="my password is {password}", open="password"),
    Rule(track, say="track {order}"),
]


def shown(rail, text, secret, path):
    """Whether any view of the text's run gives the secret away."""
    result = rail.invoke(text, thread="t")
    rail.export(result.run_id).save(path)
    with serving(rail) as url, client_of(url) as client:
        pages = [client.get(page) for page in ("/v1/runs", f"/v1/runs/{result.run_id}")]
    assert all(page.is_success for page in pages)
    views = [path.read_text("utf-8"), *(page.text for page in pages)]
    return any(secret in without_chance(view) for view in views) or bool(rail.runs(text=secret))


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("unlock 4821357", "4821357"),
        ("unlcok 482135", "482135"),
        ("unlock4821357", "4821357"),
        ("please unlock it, the code is 482135, thanks", "482135"),
        ("unlock 482 135", "482 135"),
        ("unlock 48x2135", "2135"),
        ("unlock sesame", "sesame"),
        ("unlock four eight two one", "eight two"),
        ("/unlock 4821357", "4821357"),
        ("/unlok 482135 now", "482135"),
        ("帮我解锁4821357吧", "4821357"),
        ("482135", "482135"),
        ("my pasword is correct horse", "horse"),
        ("hunter2! is my password", "hunter"),
    ],
)
def test_a_near_miss_is_masked(tmp_path, text, secret):
    with ScriptedModel("Sorry.") as model:
        rail = Rail([unlock, log_in, track], RULES, model)
        assert not shown(rail, text, secret, tmp_path / "run.json")


@pytest.mark.parametrize(
    "how",
    [
        {"say": "unlock {pin}", "shadow": True},
        {"regex": r"unlock (?P<pin>\d+)"},
        {"keywords": ["unlock", "{pin}"]},
    ],
    ids=["shadow", "regex", "keywords"],
)
def test_every_kind_of_rule_marks_its_secret(tmp_path, how):
    text = "unlock 482135" if "shadow" in how else "unlock 482135 7"
    with ScriptedModel("Sorry.") as model:
        rail = Rail([unlock], [Rule(unlock, **how)], model)
        assert not shown(rail, text, "482135", tmp_path / "run.json")


def test_it_is_masked_while_rules_wait_for_an_answer_to_the_model(tmp_path):
    with ScriptedModel("Which door?", "Sorry.") as model:
        rail = Rail([unlock, log_in, track], RULES, model)
        rail.invoke("let me in", thread="t")
        assert not shown(rail, "unlock 482135", "482135", tmp_path / "run.json")


def test_it_is_masked_in_a_text_that_a_check_refused(tmp_path):
    def closed(text, caller):
        raise Refusal("We are closed.")

    rail = Rail([unlock, log_in, track], RULES, check_input=closed)
    assert not shown(rail, "unlock 482135", "482135", tmp_path / "run.json")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("track 482135", "482135"),
        ("where is 482135", "482135"),
        ("why unlock doors early", "early"),
    ],
)
def test_other_values_stay_readable(tmp_path, text, value):
    with ScriptedModel(*["Sorry."] * (not text.startswith("track"))) as model:
        rail = Rail([unlock, log_in, track], RULES, model)
        assert shown(rail, text, value, tmp_path / "run.json")
