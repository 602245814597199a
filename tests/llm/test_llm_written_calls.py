import pytest
from model_server import ModelServer, call, completion

from toolrail import Rail, tool


@tool(read_only=True)
def weather(city: str) -> str:
    return f"Rain in {city}"


def asked(*replies):
    with ModelServer(*replies) as server:
        return Rail([weather], model=server.model()).invoke("Is it wet?")


@pytest.mark.parametrize(
    ("text", "cities"),
    [
        ('<function=weather>{"city": "Oslo"}</function>', ["Oslo"]),
        ('<function=weather>{"city": "</function>"}</function>', ["</function>"]),
        ('<tool_call>\n<function=weather>\n{"city": "A"}\n</function>\n</tool_call>', ["A"]),
        ("\n".join(f'<function=weather>{{"city": "{c}"}}</function>' for c in "AB"), ["A", "B"]),
    ],
)
def test_a_function_tag_is_run(text, cities):
    result = asked(text, "Yes.")
    assert [each.result for each in result.calls] == [f"Rain in {city}" for city in cities]
    assert result.answer == "Yes."


@pytest.mark.parametrize(
    "text",
    [
        '<function=weather>{"city": "Os',
        '<function=wether>{"city": "Oslo"}</function>',
        "<function=weather><parameter=city>Oslo</parameter></function>",
        '<function_calls><invoke name="weather"></invoke></function_calls>',
        "<tool_call>weather\n<arg_key>city</arg_key><arg_value>Oslo</arg_value></tool_call>",
        '[TOOL_CALLS]weather[ARGS]{"city": "Oslo"}',
        "<|tool_calls_section_begin|><|tool_call_begin|>functions.weather:0",
        '[weather(city="Oslo")]',
        'weather({"city": "Oslo"})',
        '```tool_code\nprint(default_api.weather(city="Oslo"))\n```',
        "<weather><city>Oslo</city></weather>",
        'Action: weather\nAction Input: {"city": "Oslo"}',
        '{"tool": "weather", "args": {"city": "Oslo"}}',
    ],
)
def test_a_call_in_another_spelling_is_asked_for_again(text):
    result = asked(text, call("weather", city="Bergen"), "Yes.")
    assert ([each.result for each in result.calls], result.answer) == (["Rain in Bergen"], "Yes.")


@pytest.mark.parametrize(
    "text",
    ["weather (in Oslo)", 'print("weather")', "<b>weather</b>", "Write <function=weather> to ask."],
)
def test_an_answer_that_only_looks_like_a_call_is_the_answer(text):
    assert asked(text).answer == text


def test_an_answer_that_was_cut_off_is_marked():
    assert asked(completion("You owe 12", finish="length")).answer == "You owe 12 […]"
