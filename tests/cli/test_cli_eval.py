# ruff: noqa: F811
"""`toolrail eval` and `toolrail case`, on the shop."""

import json
import re
from pathlib import Path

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
