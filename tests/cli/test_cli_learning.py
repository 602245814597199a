# ruff: noqa: F811
import json
from pathlib import Path
from random import Random
from string import ascii_lowercase

import pytest
from model_server import call
from terminal import cli, model, shop  # noqa: F401

from toolrail import Caller, Rail

PHRASES = {"get_order": "any news on {}", "cancel_order": "kindly scrap {}"}
IDS = [
    f"2026{month:02}{day}-{day * 37 + month + 1000}" for month in (3, 9) for day in range(10, 25)
]


@pytest.fixture
def traffic(cli):
    lines = [
        json.dumps({"text": phrase.format(id), "tool": tool, "arguments": {"order_id": id}})
        for tool, phrase in PHRASES.items()
        for id in IDS
    ]
    Path("traffic.jsonl").write_text("\n".join(lines))
    return "--from", "traffic.jsonl"


def use_learned_rules():
    app = Path("toolrail.yaml")
    app.write_text(
        app.read_text().replace("rules: rules.yaml", "rules: [rules.yaml, learned.yaml]")
    )


def test_a_learned_read_acts_at_once_and_a_write_once_it_is_promoted(shop, traffic, model):
    use_learned_rules()
    assert "100.0% of 12 held-out requests" in shop("learn", *traffic).out
    assert shop("run", "any news on 20260827-1002", "--json").json["path"] == "fast"
    unproven, acting = shop("shadows", "--json").json
    assert "get_order" in acting["rule"]
    assert unproven["compared"] == 0

    request = ("run", "kindly scrap 20260829-1003", "--json")
    model.script(call("cancel_order", order_id="20260829-1003"), "Are you sure?")
    shop("resume", "--approve", shop(*request).json["calls"][0]["id"])
    other = shop(*request).json["run_id"]
    assert shop("shadows").out.splitlines()[1].split() == [unproven["rule"], "2", "50.0%", other]

    assert shop("promote", "nothing").code == 1
    assert "now acts" in shop("promote", unproven["rule"]).out
    assert shop(*request).json["path"] == "fast"
    assert shop("learn", *traffic).code == 1  # which would undo the promotion
    assert shop("learn", *traffic, "--force").code == 0


def test_learn_reads_the_store(shop, model):
    with Rail.from_file("toolrail.yaml", model="m", store="sqlite:///.toolrail/runs.db") as rail:
        for number in range(30):
            model.script(call("sales_report"), "Fine.")
            rail.invoke("how is business", caller=Caller(f"c{number}"))
    report = shop("learn", "--json").json
    assert [rule["tool"] for rule in report["rules"]] == ["sales_report"]
    assert (report["model_calls_saved"], report["tokens_saved"]) == (60, 900)
    assert "no requests" in shop("learn", "--tenant", "acme").err


def test_with_no_app_every_learned_rule_is_a_shadow(cli, traffic):
    assert [rule["shadow"] for rule in cli("learn", *traffic, "--json").json["rules"]] == [True] * 2


def test_learn_loses_no_file(shop, traffic):
    shop("learn", *traffic)
    before = {path: path.read_bytes() for path in Path().glob("*.*l") if path.is_file()}
    Path("one.txt").write_text('{"text": "hi", "tool": null}')
    assert "stays as it is" in shop("learn", "--from", "one.txt").out
    assert shop("learn", *traffic, "--out", "rules.yaml").code == 1
    assert shop("learn", *traffic, "--out", "traffic.jsonl", "--force").code == 2
    assert before == {path: path.read_bytes() for path in before}


def test_learn_fits_a_router_or_says_why_not(cli):
    random = Random(0)
    asks = {"balance": "show my balance", "news": "read the headlines", "hours": "when do you open"}
    rows = [
        f"{''.join(random.choices(ascii_lowercase, k=7))} {text},{tool}"
        for tool, text in [*asks.items()] * 40
    ]
    Path("traffic.csv").write_text("\n".join(["text,tool", *rows]))
    learn = "learn", "--router", "--from", "traffic.csv"
    assert "There is no router: too little traffic" in cli(*learn).out
    assert not Path("learned.router.npz").exists()
    out = cli(*learn, "--agreement", "95%").out
    assert "and a router" in out and "chosen" in out
    assert "router: learned.router.npz" in Path("learned.yaml").read_text()
    assert cli(*learn, "--agreement", "0.95", "--json").json["router"]["at_least"] >= 0.95
    assert "--agreement" in cli(*learn, "--agreement", "100").err


@pytest.mark.parametrize(
    ("tool", "advice"), [("", "Every request was left out"), ("news", "with more traffic")]
)
def test_with_nothing_learned_it_says_what_to_do_next(cli, tool, advice):
    Path("traffic.csv").write_text(f"text,tool\nread the headlines,{tool}\n")
    assert advice in " ".join(cli("learn", "--from", "traffic.csv").out.split())
