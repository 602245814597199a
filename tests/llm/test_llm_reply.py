import json
import random

import pytest
from model_server import completion, raw_call

from toolrail.llm.definitions import Definitions
from toolrail.llm.parsing.reply import Unusable, parse_reply
from toolrail.llm.parsing.text import Relay

WRITTEN = '{"name": "stock", "arguments": {"sku": "A1"}}'


def read(reply):
    return parse_reply(reply, Definitions([], result_shapes=False), ["stock"], "id{}".format)


def proposed(arguments, finish=None):
    (proposal,) = read(completion(None, [raw_call("c", "stock", arguments)], finish)).proposals
    return proposal


@pytest.mark.parametrize(
    ("raw", "arguments", "repairs"),
    [
        ('{"a": [1, 2,],}', {"a": [1, 2]}, ("trailing_comma",)),
        ('{"a": ",}",}', {"a": ",}"}, ("trailing_comma",)),
        ("""{'a': 'it\\'s "so"'}""", {"a": 'it\'s "so"'}, ("single_quotes",)),
        ('{"a": True, "b": "None"}', {"a": True, "b": "None"}, ("python_literal",)),
        ("{a: 1e3}", {"a": 1000.0}, ("unquoted_key",)),
        ('```json\n{"a": "```"}\n```', {"a": "```"}, ("code_fence",)),
        (json.dumps('{"a": 1}'), {"a": 1}, ("double_encoded",)),
        ('{"a": 1, "a": 1}', {"a": 1}, ()),
        ('{"a": "two\nlines"}', {"a": "two\nlines"}, ()),
        ('{"a": 123456789012345678901234567890}', {"a": 123456789012345678901234567890}, ()),
        (" ", {}, ()),
        ("null", {}, ()),
    ],
)
def test_arguments_are_mended_where_the_meaning_is_certain(raw, arguments, repairs):
    proposal = proposed(raw)
    assert (proposal.arguments, proposal.repairs, proposal.problem) == (arguments, repairs, None)


@pytest.mark.parametrize(
    ("raw", "problem"),
    [
        ('{"a": 1, "a": 2}', "twice"),
        ('{"a": 1, "a": true}', "twice"),
        ('{"a": 1}{"a": 2}', "not valid JSON"),
        ('{"a": 1,250}', "not valid JSON"),
        ('{"a": 007}', "not valid JSON"),
        ('{"a": A1}', "not valid JSON"),
        ("{'a': 'it's'}", "not valid JSON"),
        ('{"a": 1e999}', "infinite"),
        ({"a": float("nan")}, "NaN"),
        ('{"a": "\\ud83d"}', "surrogate"),
        ('"A1"', "not a string"),
        (7, "not a number"),
        ('{"a": "x', "cut off"),
        ('{"a": 12,', "cut off"),
        pytest.param('{"a":' * 100 + "1" + "}" * 100, "nested", id="deep"),
        pytest.param("[" * 100_000, "nested", id="deeper"),
        pytest.param('{"a": ' + "9" * 5_000 + "}", "too long", id="long"),
    ],
)
def test_anything_else_is_a_problem_for_that_call(raw, problem):
    proposal = proposed(raw)
    assert problem in proposal.problem
    assert proposal.arguments == {}


@pytest.mark.parametrize("raw", ["", None])
def test_no_arguments_at_the_token_limit_are_not_an_empty_object(raw):
    assert "cut off" in proposed(raw, "length").problem


def random_value(rng, depth):
    kind = rng.randrange(4 if depth else 2)
    if kind == 0:
        return rng.choice([True, False, None, 0, -12, 1250, 1.5, 1e-7])
    if kind == 1:
        parts = [
            "'",
            '"',
            "\\",
            ",}",
            ",]",
            "True",
            "a:",
            "\n",
            "é",
            "订",
            "😀",
            "</tool_call>",
            "```",
        ]
        return "".join(rng.choices(parts, k=rng.randrange(5)))
    values = [random_value(rng, depth - 1) for _ in range(rng.randrange(4))]
    return values if kind == 2 else {f"k{n}": value for n, value in enumerate(values)}


def test_every_spelling_means_the_same_and_no_prefix_of_it_runs():
    rng = random.Random(3)
    for _ in range(120):
        arguments = {"x": random_value(rng, 3), "y": random_value(rng, 1)}
        plain = json.dumps(arguments)
        for text in (plain, repr(arguments), f"{plain[:-1]},}}", json.dumps(plain)):
            assert proposed(text).arguments == arguments
            assert all(proposed(text[:end]).problem for end in range(1, len(text)))
        tagged = f'<tool_call>{{"name": "stock", "arguments": {plain}}}</tool_call>'
        assert [p.arguments for p in read(completion(tagged * 2)).proposals] == [arguments] * 2


def test_a_body_of_any_shape_is_read_without_raising():
    rng = random.Random(4)

    def spoil(value):
        if rng.random() < 0.1:
            return random_value(rng, 2)
        if isinstance(value, dict):
            return {key: spoil(item) for key, item in value.items() if rng.random() < 0.95}
        return list(map(spoil, value)) if isinstance(value, list) else value

    bodies = [completion("Hi", [raw_call("c", "stock", {"a": 1})]), completion(WRITTEN)]
    outcomes = [read(spoil(rng.choice(bodies))) for _ in range(3_000)]
    messages = [outcome for outcome in outcomes if not isinstance(outcome, Unusable)]
    assert 0 < len(messages) < len(outcomes)
    assert all(message.content or message.proposals for message in messages)


CALLS_AS_TEXT = [
    (f"<tool_call>\n{WRITTEN}\n</tool_call>\n<tool_call>{WRITTEN}</tool_call>", 2),
    (f"<tool_call>[{WRITTEN}, {WRITTEN}]</tool_call>", 2),
    (f"<tool_call>{WRITTEN}", 1),
    (f"<think>Look it up.</think>\n{WRITTEN}", 1),
    (f"```json\n{WRITTEN}\n```", 1),
    (f"[TOOL_CALLS] [{WRITTEN}]", 1),
    ('<|python_tag|>{"name": "stock", "parameters": {"sku": "A1"}}', 1),
    (f'{{"type": "function", "function": {WRITTEN}}}', 1),
]
ONLY_TEXT = [
    f"You could send <tool_call>{WRITTEN}</tool_call> to check.",
    f"{WRITTEN} is what a call looks like.",
    '{"name": "Ada", "arguments": {}}',
    '{"name": "stock", "price": 3}',
    "[1] is a footnote.",
    "[]",
    "<b>Bold</b> and <think>quoted</think>",
    "<tool_call> is the tag that Qwen uses.",
    "```python\nprint(1)\n```",
]


@pytest.mark.parametrize(("text", "count"), CALLS_AS_TEXT)
def test_a_message_that_is_wholly_calls_is_those_calls(text, count):
    message = read(completion(text))
    assert message.content == ""
    assert [(p.id, p.tool, p.arguments) for p in message.proposals] == [
        (f"id{n}", "stock", {"sku": "A1"}) for n in range(count)
    ]
    assert "call_in_text" in message.proposals[0].repairs


@pytest.mark.parametrize("text", ONLY_TEXT)
def test_other_text_is_only_text(text):
    message = read(completion(text))
    assert (message.content, message.proposals) == (text, ())


@pytest.mark.parametrize("tag", ["", "<tool_call>"])
def test_a_written_call_that_is_cut_off_does_not_run(tag):
    (proposal,) = read(completion(tag + '{"name": "stock", "arguments": {"n": 12}')).proposals
    assert "cut off" in proposal.problem


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        (
            completion([{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "Hi"}]),
            "Hi",
        ),
        (completion(f"<think>{WRITTEN}</think>\n\nHi"), "Hi"),
        (completion("Hm.\n</think>\n\nHi"), "Hi"),
        (completion(None, refusal="I cannot."), "I cannot."),
        (completion("Hi \ud83d"), "Hi \ufffd"),
    ],
)
def test_the_answer_is_what_was_said_to_the_user(reply, text):
    assert read(reply).content == text


def test_a_legacy_function_call_is_a_call():
    message = read(completion(function_call={"name": "stock", "arguments": '{"sku": "A1"}'}))
    assert (message.proposals[0].arguments, message.extra) == ({"sku": "A1"}, {})


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ({"error": {"message": "busy"}}, "error"),
        ({"choices": []}, "no_choices"),
        (completion(" \n", finish="odd"), "empty"),
        (completion("<think>On and on", finish="length"), "length"),
        (completion(None, finish="content_filter"), "content_filter"),
        (completion('<tool_call>{"name": "other", "arguments": {}}</tool_call>'), "unusable_call"),
    ],
)
def test_a_reply_with_nothing_in_it_says_why(reply, reason):
    assert read(reply) == Unusable(reason)


def test_however_text_is_split_only_the_answer_is_streamed():
    rng = random.Random(5)
    texts = [text for text, _ in CALLS_AS_TEXT] + ONLY_TEXT + ["<think>Hm</think>\n Hi  there\n"]
    for text in texts * 20:
        tokens, answer = [], read(completion(text)).content
        relay = Relay(tokens.append)
        cuts = sorted(rng.choices(range(len(text)), k=rng.randrange(40)))
        for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True):
            relay.add(text[start:end])
        relay.settle(answer)
        assert "".join(token.text for token in tokens) == answer
        assert not any(token.reset for token in tokens)
