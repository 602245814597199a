"""Characters that look like YAML's syntax, or like nothing at all."""

import pytest
from rule_tools import arguments, make_tool

from toolrail import Rail
from toolrail.core.errors import ConfigError


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("- tool:\xa0act\n  say: go", 1, "non-breaking space (U+00A0)"),
        ("- tool: act\n  say:\xa0go", 2, "U+00A0"),
        ("- tool: act\n  say:\xa0go\n  name: a", 2, "U+00A0"),
        ("- tool: act\n  say:\xa0\n    - go", 2, "U+00A0"),
        ("- tool: act\n  say: \xa0go", 2, "U+00A0"),
        ("- tool\xa0: act\n  say: go", 1, "U+00A0"),
        ("-\xa0tool: act\n  say: go", 1, "U+00A0"),
        ("- tool: act\n\xa0\xa0say: go", 2, "U+00A0"),
        ("- tool: act\n\xa0\n  say: go", 2, "U+00A0"),
        ('- tool: act\n  say: "go"\xa0', 2, "U+00A0"),
        ("- {tool:\u202fact, say: go}", 1, "U+202F"),
        ("- tool: act\n\u3000say: go", 2, "ideographic space"),
        ("- tool: act\n  say：go", 2, "fullwidth colon"),
        ("- tool：act\n  say：go", 1, "fullwidth colon"),
        ("- tool: act\n  s\u200bay: go", 2, "zero width space"),
        ("- tool: act\n  say: 'can\xadcel'", 2, "soft hyphen"),
        ("- tool: act\n  say: “go”", 2, "quotation mark"),
        ("– tool: act\n  say: go", 1, "en dash"),
        ("- tool: act\n  s\u0430y: go", 2, "cyrillic small letter a"),
        ("- tool: \u0430ct\n  say: go", 1, "cyrillic small letter a"),
        ("- tool: act\n  say: go #{n}", 2, "cuts this text short"),
    ],
    ids=ascii,
)
def test_the_character_is_named_with_its_line(tmp_path, encoding, text, line, cause):
    path = tmp_path / "rules.yaml"
    path.write_text(text, encoding)
    with pytest.raises(ConfigError) as raised:
        Rail([make_tool()], path)
    assert cause in str(raised.value)
    assert f"{path}:{line}: " in str(raised.value) or f"On line {line}," in str(raised.value)


@pytest.mark.parametrize("text", ["name:\xa0a\nplans: no", "plans: no\nname\xa0: a", "name:\xa0a"])
def test_an_app_file_names_it_too(tmp_path, text):
    (tmp_path / "toolrail.yaml").write_text(text, "utf-8")
    with pytest.raises(ConfigError, match="non-breaking space"):
        Rail.from_file(tmp_path / "toolrail.yaml")


def test_such_characters_are_text_inside_a_value_and_dropped_after_it(tmp_path):
    path = tmp_path / "rules.yaml"
    path.write_text(
        "- tool: act\xa0\n  say:\n    - 注意：走\n  reply: Prix\xa0:\xa05 “net”\n"
        "  shadow: false \u200b\n",
        "utf-8",
    )
    rail = Rail([make_tool()], path)
    assert arguments(rail, "注意：走") == {}
    assert rail.invoke("注意：走").answer == "Prix\xa0:\xa05 “net”"
