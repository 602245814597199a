"""A save that went wrong takes no rules away from a running server."""

import pytest
from serving import eventually, serving

from toolrail import Rail
from toolrail.server import RuleFiles

RULES = "rules:\n  - tool: ping\n    say: ping it now\n"
APP = "tools:\n  - python: pinging.py\nrules:\n  - rules.yaml\n"
TOOLS = '''
from toolrail import tool

@tool(read_only=True)
def ping() -> str:
    """Answer."""
    return "pong"
'''


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("rules.yaml", "", "names no rules"),
        ("rules.yaml", "\ufeff# rules:\n\n---\n", "names no rules"),
        ("rules.yaml", "rules:\n", "names no rules"),
        ("rules.yaml", "ignore: [please]\n", "names no rules"),
        ("rules.yaml", RULES[:-5], "half written"),
        ("rules.yaml", None, "cannot be read"),
        ("toolrail.yaml", "", "is empty"),
        ("toolrail.yaml", APP.partition("rules")[0], "names no rules"),
        ("toolrail.yaml", APP.partition("rules.yaml")[0] + "\n", "names no rules"),
    ],
)
def test_the_old_rules_stay_until_a_file_says_that_there_are_none(
    tmp_path, monkeypatch, caplog, name, text, cause
):
    monkeypatch.setattr("toolrail.server.reloading._POLL_SECONDS", 0.02)
    for file, content in {"rules.yaml": RULES, "toolrail.yaml": APP, "pinging.py": TOOLS}.items():
        (tmp_path / file).write_text(content)
    app, spoiled = tmp_path / "toolrail.yaml", tmp_path / name
    rail = Rail.from_file(app)
    with serving(rail, rule_files=RuleFiles.of_app(app)):
        spoiled.unlink() if text is None else spoiled.write_text(text, "utf-8")
        eventually(lambda: cause in caplog.text)
        assert name in caplog.text
        assert rail.invoke("ping it now").answer == "pong"
        spoiled.write_text("rules: []")
        eventually(lambda: rail.match("ping it now") is None)
