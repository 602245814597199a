"""What Open WebUI and the Vercel AI SDK send."""

import openai
import pytest
from test_server_chat import Chat, replicas

from toolrail.store import MemoryStore

QUOTED = "<chat_history>\nUSER: send 7\nASSISTANT: Sent 7.\n</chat_history>"
NO_TOOLS = {
    "none": ("order 7", {"tool_choice": "none"}),
    "none, by its older name": ("order 7", {"function_call": "none"}),
    "a title": (f"### Task:\nMake a title.\n### Chat History:\n{QUOTED}", {}),
    "a summary": ("### Task:\nSum it up.\n### Previous Summary:\n\nUSER: send 7", {}),
    "a task's header": ("order 7", {"extra_headers": {"X-OpenWebUI-Task": "title_generation"}}),
    "a choice of tools": (
        "Query: send 7",
        {"messages": [{"role": "system", "content": "Available Tools: []"}]},
    ),
}


@pytest.fixture
def shop():
    with replicas(MemoryStore()) as shop:
        yield shop


def of(user):
    return {"extra_headers": {"X-OpenWebUI-User-Id": user}}


@pytest.mark.parametrize(("text", "options"), NO_TOOLS.values(), ids=NO_TOOLS)
def test_these_requests_run_no_tool(shop, text, options):
    with pytest.raises(openai.UnprocessableEntityError, match="no tool"):
        Chat(shop, **options).say(text)


def test_a_question_about_a_document_and_other_choices_keep_their_tools(shop):
    shop.model.script("It does.")
    chat = Chat(shop, tool_choice="auto", extra_headers={"X-OpenWebUI-Task": ""})
    chat.say("### Task:\nAnswer from this.\n<context>Lamps ship.</context>\ndoes my order ship?")
    assert shop.model.requests[0]["tools"]
    named = {"type": "function", "function": {"name": "theirs"}}
    assert Chat(shop, tool_choice=named).say("order 7") == "Order 7 is shipped."


def test_only_the_user_who_was_asked_can_confirm(shop):
    chat = Chat(shop, **of("u1"))
    chat.say("cancel 7")
    shop.model.always = "Yes to what?"
    for other in ({}, of("u2"), {"user": "u1", **of("u2")}, {"safety_identifier": "u2"}):
        assert Chat(shop, chat.messages, **other).say("yes") == "Yes to what?"
    assert Chat(shop, chat.messages, safety_identifier="u1").say("yes") == "Cancelled 7."


def test_a_client_of_the_responses_api_is_told_what_to_change(shop):
    with pytest.raises(openai.NotFoundError, match=r"openai\.chat\(name\)"):
        shop.clients[0].responses.create(model="any", input="hi")
