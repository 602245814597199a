# ruff: noqa: F811
"""`toolrail eval` and `toolrail case`, on the shop."""

import json
import re
from pathlib import Path

from serving import serve_process
from terminal import cli, shop  # noqa: F401

from toolrail.examples.shop import APP

CASES = str(APP.with_name("cases.yaml"))


def test_the_shops_cases_pass_where_they_need_no_model(shop):
    ran = shop("eval", CASES, "--only", "rules:", "--repeat", "2", "--junit", "out/report.xml")
    assert ran.code == 0
    assert "6 of 6 cases passed all 2 times" in ran.out
    assert 'tests="6" failures="0"' in Path("out/report.xml").read_text()
    assert "paid" in shop("run", "order 20260829-1003").out


def test_the_gate_decides_the_exit_code_and_a_failure_leads_to_its_run(shop):
    ran = shop("eval", CASES)
    assert ran.code == 1
    assert "Which carrier" in shop("show", re.search(r"toolrail show (\S+)", ran.out)[1]).out
    gated = shop("eval", CASES, "--min-pass", "0.6", "--json")
    assert (gated.code, json.loads(gated.out)["pass_rate"]) == (0, 6 / 9)
    for wrong in (["--min-pass", "90"], ["--only", "zebra"], ["--live", "cancel"]):
        assert shop("eval", CASES, *wrong).code == 2


def test_a_thread_is_added_to_a_cases_file(shop):
    for text in ("cancel order 20260830-1004", "yes"):
        shop("run", text, "--thread", "t")
    Path("mine.yaml").write_text(before := Path(CASES).read_text("utf-8"), "utf-8")
    assert shop("case", "t", "-o", "mine.yaml", "--name", "socks").code == 0
    assert shop("case", "t", "-o", "mine.yaml", "--name", "socks").code == 2
    assert shop("case", "none").code == 1
    assert Path("mine.yaml").read_text("utf-8").startswith(before)
    assert "1 of 1 cases passed" in shop("eval", "mine.yaml", "--only", "socks").out


def test_a_file_in_utf_16_takes_no_case_and_says_so(shop):
    shop("run", "menu", "--thread", "t")
    Path("wide.yaml").write_bytes(before := Path(CASES).read_text("utf-8").encode("utf-16"))
    assert "UTF-16" in shop("case", "t", "-o", "wide.yaml").err
    assert Path("wide.yaml").read_bytes() == before


def test_no_run_is_offered_from_a_store_in_memory(shop):
    ran = shop("eval", CASES, "--store", "memory")
    assert (ran.code, "failed" in ran.out, "toolrail show" in ran.out) == (1, True, False)


def test_a_thread_is_replayed_and_a_missing_tenant_is_named(shop):
    alice = ("--caller", "alice", "--tenant", "acme")
    for text, thread in (("menu", "t"), ("menu", "t"), ("menu", "other")):
        shop("run", text, "--thread", thread, *alice)
    ran = shop("replay", "--thread", "t", *alice, "--json")
    assert (ran.code, ran.json["runs"], ran.json["same"]) == (0, 2, 2)
    for command in (("replay", "--thread"), ("case",)):
        ran = shop(*command, "t", "--caller", "alice")
        assert ran.code == 1
        assert "give --caller alice --tenant acme." in " ".join(ran.err.split())
    assert shop("replay", "--thread", "t", "--all").code == 2


def test_feedback_is_given_only_by_one_who_may_see_the_run(shop):
    run = shop("run", "menu", "--caller", "alice", "--json").json["run_id"]
    assert shop("feedback", run, "bad", "--caller", "bob").code == 1
    assert shop("feedback", run, "so-so").code == 2
    assert run not in shop("runs", "--feedback", "bad", "--json").out
    given = shop("feedback", run, "bad", "--comment", "Rude.", "--json").json
    assert (given["rating"], given["comment"]) == ("bad", "Rude.")
    assert run in shop("runs", "--feedback", "bad", "--json").out


def test_run_and_chat_take_a_language(shop):
    asked = "order 20260827-1002"
    answer = shop("run", asked, "--language", "zh", "--json").json["answer"]
    assert "订单" in answer
    assert answer in shop("chat", "--language", "zh", typed=asked).out
    assert shop("run", asked, "--language", "xx").code == 2


def test_serve_gives_the_consoles_address(shop, tmp_path):
    with serve_process(tmp_path) as server:
        assert server.wait_for("console")["url"] == f"{server.url}/console/"
