import pytest
from rule_tools import ORDER, TEXT, arguments, make_tool, rail_with

from toolrail import Rail, Rule
from toolrail.testing import ScriptedModel

O7 = {"order": "O-7"}


@pytest.mark.parametrize(
    "how",
    [
        {"say": ["cancel {order}", "where is {order}", "[请]取消[订单]{order}"]},
        {"regex": [r"(cancel|where is) (?P<order>\S+)", r"请?取消(订单)? (?P<order>\S+)"]},
        {"keywords": ["(cancel|where is|取消)", "{order}"], "ignore": ["请", "订单"]},
    ],
    ids=lambda how: next(iter(how)),
)
def test_a_rule_takes_the_whole_utterance_however_it_is_typed(how):
    rail = rail_with({"order": ORDER}, **how)
    for text in ("cancel O-7", "  CANCEL\to-7 !! ", "ｃａｎｃｅｌ　Ｏ－７。", "Where is o‑7?"):
        assert arguments(rail, text) == O7, text
    for text in ("请取消订单 O-7", "取消o-7！", "请 取消 订单 O-7"):
        assert arguments(rail, text) == O7, text
    for text in (
        "don't cancel O-7",
        "cancel O-7 and email me",
        "cancel O-7 O-8",
        "where is the post office",
        "cancel O-7b",
        "不要取消订单O-7",
        "取消O-7然后发邮件",
        "cancel \ud800",
    ):
        assert arguments(rail, text) is None, text


@pytest.mark.parametrize(
    ("template", "fits", "others"),
    [
        ("light[s] (on|off)", ["light on", "lights off"], ["light s on", "lightson", "lights"]),
        ("day[ ]light", ["daylight", "day light"], ["day"]),
        ("(a;b;c) go", ["a b c go", "c a b go"], ["a b go", "a a b c go", "abc go"]),
        ("hi|hello there", ["hi", "hello there"], ["hi there"]),
        ("what['s| is] up?", ["What’s up", "what is up?"], ["whats up"]),
        (r"press \(a\|b\)", ["press (a|b)"], ["press a"]),
        ("<greet> you", ["good day you", "hi, you"], ["you"]),
        ("café straße", ["CAFE\u0301 STRASSE"], ["cafe strasse"]),
        ("?", ["?", "？"], ["a?"]),
    ],
)
def test_the_template_syntax(template, fits, others):
    rail = rail_with(say=template, expansions={"greet": "hi|good <time>", "time": "day"})
    assert [text for text in fits + others if rail.match(text)] == fits


@pytest.mark.parametrize(
    ("schema", "values"),
    [
        (
            {"type": "integer", "minimum": -50, "maximum": 20_000},
            {"7": 7, "-7": -7, "1,250": 1250, "twenty-one": 21, "a hundred and five": 105}
            | {"１２": 12, "十五": 15, "两千零五": 2005, "一万二千": 12000, "20001": None}
            | dict.fromkeys(["1,25", "1.5", "1 2", "1, 250", "one two", "一百五", "二三", "1e3"]),
        ),
        (
            {"type": "number"},
            {"12.50": 12.5, "three point five": 3.5, "负三点五": -3.5, "1.250,5": None}
            | {"0.12345678901234567891": None, "nan": None},
        ),
        (
            {"type": "string", "format": "date"},
            dict.fromkeys(["2026/8/27", "27 Aug 2026", "August 27th, 2026"], "2026-08-27")
            | dict.fromkeys(["2026年8月27日", "27.08.2026", "8/27/2026"], "2026-08-27")
            | dict.fromkeys(["03/04/2026", "2026-02-30", "February 30", "next week"]),
        ),
        (
            {"type": "string", "format": "time"},
            {"7pm": "19:00:00", "12 am": "00:00:00", "14:30": "14:30:00", "7:30": None, "7": None},
        ),
        ({"enum": ["in_stock", "Gone"]}, {"in stock": "in_stock", "gone": "Gone", "in": None}),
        ({"type": "boolean"}, {"yes": True, "off": False, "maybe": None}),
        (
            {"type": "string", "format": "email"},
            {"Ann@example.com.": "Ann@example.com", "ann": None},
        ),
        ({"type": "string", "pattern": r"^cus_[A-Z0-9]{4}$"}, {"CUS_ab12": "cus_AB12"}),
        (
            {"type": "string", "pattern": r"\d{4}"},
            {"0012": "0012", "0012 now": None, "x0012": None},
        ),
        ({"type": "string", "pattern": r"^[A-Z]\d \d[A-Z]{2}$"}, {"w1 1aa": "W1 1AA"}),
        ({"type": "string", "pattern": r"^(?!0)\d+$"}, {"12": "12", "012": None}),
        ({"type": "string", "pattern": r"^[京沪][A-Z]\d{5}$"}, {"京a12345": "京A12345"}),
        ({"anyOf": [ORDER, {"type": "null"}]}, {"o-7": "O-7", "null": None}),
        ({"type": "array", "items": ORDER}, {"o-7": ["O-7"]}),
    ],
)
def test_a_slot_takes_what_its_schema_allows_and_has_one_reading(schema, values):
    rail = rail_with({"x": schema}, say="use {x}")
    found = {text: (arguments(rail, f"use {text}") or {}).get("x") for text in values}
    assert found == values


def test_a_hyphen_after_a_word_is_no_minus_sign():
    assert arguments(rail_with({"n": {"type": "integer"}}, say="room {n}"), "room-5") is None


@pytest.mark.parametrize(
    ("values", "text", "value"),
    [
        (["New York", "York"], "new  york", "New York"),
        ({"NYC": "New York"}, "nyc", "New York"),
        ([{"in": "[the] big apple", "out": "NY"}], "big apple", "NY"),
        ({"values": ["jazz"], "as_typed": True}, "JaZZ", "JaZZ"),
        ({"pattern": "#[0-9]{3}"}, "#123", "#123"),
        ({"range": {"from": 0, "to": 10, "fractions": "halves", "multiplier": -1}}, "2.5", -2.5),
        ({"range": {"from": 0, "to": 10, "step": 5}}, "7", None),
        (["US", "us"], "us", None),
    ],
)
def test_the_kinds_of_list(values, text, value):
    rail = rail_with({"x": {}}, say="use {things:x}", lists={"things": values})
    assert arguments(rail, f"use {text}") == (None if value is None else {"x": value})


def test_a_list_of_100_000_values():
    rail = rail_with({"x": TEXT}, say="ship {x}", lists={"x": [f"Part {n}" for n in range(10**5)]})
    assert arguments(rail, "ship part 99999") == {"x": "Part 99999"}
    assert arguments(rail, "ship part 100000") is None


@pytest.mark.parametrize(
    "how", [{"say": "note {x}"}, {"regex": "note (?P<x>.+)"}, {"prefix": "note"}]
)
def test_free_text_keeps_the_users_spelling(how):
    rail = rail_with({"x": TEXT}, open="x", **how)
    assert arguments(rail, "NOTE  Call  Zoë， 明天 ＡＳＡＰ") == {"x": "Call  Zoë， 明天 ＡＳＡＰ"}


def test_free_text_is_as_short_as_the_rule_allows_and_never_a_guess():
    templates = ["remind me [to] {x}", "send {x} to {y}", "{x} weather"]
    rail = rail_with({"x": TEXT, "y": TEXT}, say=templates, open=["x", "y"])
    assert arguments(rail, "remind me to call") == {"x": "call"}
    assert arguments(rail, "send hi to Bo") == {"x": "hi", "y": "Bo"}
    assert arguments(rail, "send go to bed to Bo") is None
    assert arguments(rail, "don't show the Paris weather") is None
    assert arguments(rail, "remind me " + "again " * 2000) == {"x": ("again " * 2000).strip()}


def test_free_text_can_be_bounded():
    bounds = {"wildcard": True, "without": ["and", "right now"], "not_first": ["the"]}
    rail = rail_with({"x": TEXT}, say="play {x}", open="x", lists={"x": bounds})
    texts = ["play right on", "play A and B", "play A right now", "play the A", "play A, stop"]
    assert [text for text in texts if rail.match(text)] == texts[:1]


def test_rules_that_disagree_need_a_priority():
    def rail(second, **options):
        return Rail(
            [make_tool("a"), make_tool("b")], [Rule("a", say="go"), Rule(second, **options)]
        )

    assert rail("b", regex="go+").match("go") is None
    assert "rules disagree" in rail("b", say="go").explain("go").reason
    assert rail("a", regex="go+").match("go").calls[0].tool == "a"
    assert rail("b", say="go", priority=1).match("go").calls[0].tool == "b"
    assert rail("b", say="go", priority=-1).match("go").calls[0].tool == "a"
    assert rail("b", say="go", priority=1, shadow=True).match("go").calls[0].tool == "a"


def test_words_to_ignore_belong_to_one_rule():
    rules = [
        Rule("a", say="go now", ignore=["please", "can you"], unless="you go"),
        Rule("b", say="stop"),
    ]
    rail = Rail([make_tool("a"), make_tool("b")], rules)
    texts = [
        "can you please go now",
        "go please now",
        "please stop",
        "can go now",
        "can you go now",
    ]
    assert [text for text in texts if rail.match(text)] == texts[:2]


def test_one_slip_is_forgiven_unless_it_could_change_the_request():
    options = {
        "keywords": ["subscribe", "newsletter"],
        "ignore": ["to", "the", "done", "give", "un"],
    }
    rail = rail_with(typos=True, **options)
    slips = ["subsribe to the newsletter", "subscribe newsletetr", "subscribe tothe newsletter"]
    others = ["unsubscribe newsletter", "subsribe newsleter", "subscribe five newsletter"]
    others += [
        "subscribe newsletter then",
        "dont subscribe newsletter",
        "dotn subscribe newsletter",
    ]
    assert [text for text in slips + others if rail.match(text)] == slips
    assert rail_with(**options).match(slips[0]) is None


@pytest.mark.parametrize(
    ("verb", "slip", "words"),
    [
        ("delete", "delte", ["deleted", "deletes"]),
        ("lock", "lokc", ["look", "block", "clock", "locks", "luck"]),
        ("unmute", "unmtue", ["unmuted", "unmutes"]),
        ("table", "tabel", ["stable", "tablet"]),
    ],
)
def test_a_real_word_is_no_slip(verb, slip, words):
    rail = rail_with(keywords=[verb, "door"], ignore=["at", "the", "front"], typos=True)
    assert [word for word in [slip, *words] if rail.match(f"{word} at the front door?")] == [slip]


def test_a_prefix_takes_the_required_arguments_and_then_the_others():
    tool = make_tool(required=["order"], count={"type": "integer"}, note=TEXT, order=ORDER)
    rail = Rail([tool], [Rule(tool, prefix="/order")])
    assert arguments(rail, "/ORDER o-7") == O7
    assert arguments(rail, "/order O-7 2") == O7 | {"count": 2}
    assert not any(map(rail.match, ["/order", "/orders O-7", "order O-7", "/order O-7 hello"]))


def test_only_commands_match_after_the_models_question():
    rule = Rule("act", say="order {order}", prefix="/order")
    with ScriptedModel("Which order?", "Which one, again?") as model:
        rail = Rail([make_tool(order=ORDER)], [rule], model)
        paths = [
            rail.invoke(text, thread="t").path for text in ("refund", "order O-7", "/order O-7")
        ]
    assert paths == ["smart", "smart", "fast"]


def test_a_menus_numbers_match_only_right_after_it():
    rules = [Rule("a", menu="First"), Rule("b", menu={"en": "Second", "zh": "第二"})]
    rail = Rail([make_tool("a"), make_tool("b")], rules)

    def called(text):
        return [call.tool for call in rail.invoke(text, thread="t").calls]

    assert called("2") == []
    assert "第二" in rail.invoke("菜单", thread="t").answer
    assert (called("２。"), called("2")) == (["b"], [])
    assert (called("/menu"), called("3")) == ([], [])


def test_a_tool_cannot_change_a_rules_own_arguments():
    rail = rail_with({"x": {}}, say="go", arguments={"x": {"tags": []}})
    arguments(rail, "go")["x"]["tags"].append(1)
    assert arguments(rail, "go") == {"x": {"tags": []}}


@pytest.mark.parametrize(
    ("text", "rule", "reason"),
    [
        ("don't cancel O-7", "cancel", 'does not account for "don\'t" at the start'),
        ("cancel O-7 and email me", "cancel", "'and email me' at the end"),
        ("cancel the thing", "cancel", "slot order does not take 'the thing'"),
        ("cancel", "cancel", "ends before slot order"),
        ("where is that", "track", "expects 'my'"),
        ("kill 7", "kill", "slot order does not take"),
        ("help me swim", "help", "does not account for 'swim'"),
        ("write a poem", None, "no rule comes close"),
    ],
)
def test_a_miss_names_the_closest_rule_and_why(text, rule, reason):
    rules = [
        Rule("act", name="cancel", say="cancel {order}"),
        Rule("act", name="track", say="where is my {order}"),
        Rule("act", name="kill", regex=r"kill (?P<order>\S+)"),
        Rule("act", name="help", keywords="help", ignore="me"),
    ]
    miss = Rail([make_tool(order=ORDER)], rules).explain(text)
    assert (miss.rule, reason in miss.reason) == (rule, True), miss


def test_patterns_that_would_make_others_backtrack_come_back():
    properties = dict.fromkeys("abcde", TEXT) | {"id": {"type": "string", "pattern": "^(a+)+b$"}}
    rules = [
        Rule("act", regex="(a+ ?)+b"),
        Rule("act", say=["[a] " * 60 + "b", "{a} a {b} a {c} a {d} a {e} b"], open=list("abcde")),
        Rule("act", say="{id} b", ignore=["a", "a a"]),
        Rule("act", keywords=["b", "[{id}]"], ignore=["a", "a a", "a a a"], typos=True),
    ]
    rail = Rail([make_tool(**properties)], rules)
    for text in ("a " * 7000 + "c", "a" * 15_000):
        assert rail.match(text) is None
        assert len(rail.explain(text).reason) < 200


@pytest.mark.parametrize("form", ["keywords", "say"])
def test_with_capitals_a_part_of_a_name_is_not_ignored(form):
    wording = {"keywords": ["weather", "{place}"], "say": "weather {place}"}[form]
    options = {"ignore": ["in", "city", "i ask"], "lists": {"place": ["Iowa"]}, "capitals": True}
    rail = Rail([make_tool("sky", place=TEXT)], [Rule("sky", **{form: wording}, **options)])
    for text in ("Weather in Iowa city, I ask", "WEATHER IN IOWA CITY"):
        assert arguments(rail, text) == {"place": "Iowa"}
    assert rail.match("weather in Iowa City") is None
    assert "capital" in rail.explain("weather in Iowa City").reason


@pytest.mark.parametrize(
    ("title", "is_taken"),
    [
        ("The Wall", True),
        ("blue train", True),
        ("Lord of War", True),
        ("the wall", False),
        ("made by Queen", False),
        ("Help again", False),
        ("Help And Stop", False),
    ],
)
def test_capitals_show_the_edges_of_free_text(title, is_taken):
    bounds = {"wildcard": True, "capitals": True, "without": ["the", "and"]}
    rule = Rule("play", say="play {song}", open="song", lists={"song": bounds})
    found = Rail([make_tool("play", song=TEXT)], [rule]).match(f"play {title}")
    assert (found and found.calls[0].arguments) == ({"song": title} if is_taken else None)
