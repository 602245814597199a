"""What models really send, and what providers really refuse, through `Rail` and real HTTP."""

import json
import time

import pytest
from model_server import KEY, Http, ModelServer, Sse, call, completion, delta, raw_call

from toolrail import Caller, Rail, Tool, tool


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server


@pytest.fixture
def ran():
    return []


@pytest.fixture
def rail_of(server, ran):
    @tool(read_only=True)
    def get_stock(sku: str = "any") -> dict:
        """How many are left."""
        ran.append(sku)
        return {"left": 7}

    @tool
    def refund(order: str, amount: int) -> str:
        """Refund an order."""
        ran.append((order, amount))
        return "refunded"

    def make(*tools, confirm=False, **options):
        own = [get_stock, refund.with_options(confirm=confirm)]
        return Rail(tools=[*own, *tools], model=server.model(), **options)

    return make


@pytest.fixture(params=["invoke", "astream"])
def run(request):
    async def run(rail, text="Help me", **options):
        if request.param == "invoke":
            return rail.invoke(text, **options)
        return [event async for event in rail.astream(text, **options)][-1]

    return run


def sent(server, role):
    return [message for message in server.requests[-1]["messages"] if message["role"] == role]


def of(name, handler, parameters=None, **options):
    parameters = parameters or {"type": "object"}
    return Tool(name=name, description="Do.", parameters=parameters, handler=handler, **options)


@pytest.mark.parametrize("id", ["", None, "same"])
async def test_calls_with_empty_missing_or_equal_ids_both_run(server, rail_of, ran, run, id):
    calls = [raw_call(id, "get_stock", json.dumps({"sku": sku})) for sku in ("A1", "B2")]
    server.script([{k: v for k, v in each.items() if v is not None} for each in calls], "Done.")
    result = await run(rail_of())
    assert (sorted(ran), result.status) == (["A1", "B2"], "done")
    assert len({each.id for each in result.calls}) == 2


@pytest.mark.parametrize(
    ("arguments", "read", "repairs"),
    [
        ({"sku": "A1"}, {"sku": "A1"}, ()),
        (None, {}, ()),
        ("", {}, ()),
        ('{"sku": "A1",}', {"sku": "A1"}, ("trailing_comma",)),
        ("{'sku': 'A1'}", {"sku": "A1"}, ("single_quotes",)),
        ('```json\n{"sku": "A1"}\n```', {"sku": "A1"}, ("code_fence",)),
    ],
)
async def test_odd_arguments_run_and_go_back_as_json(
    server, rail_of, ran, run, arguments, read, repairs
):
    server.script(raw_call("c1", "get_stock", arguments), "Done.")
    (made,) = (await run(rail_of())).calls
    assert (ran, made.status, made.repairs) == ([read.get("sku", "any")], "ok", repairs)
    (echoed,) = sent(server, "assistant")[0]["tool_calls"]
    assert json.loads(echoed["function"]["arguments"]) == read


async def test_empty_arguments_are_still_validated(server, rail_of, ran, run):
    server.script(raw_call("c1", "refund", None), "Which order?")
    assert ((await run(rail_of())).calls[0].status, ran) == ("invalid", [])
    assert "order" in sent(server, "tool")[0]["content"]


@pytest.mark.parametrize("arguments", ["[1]", '{"n": NaN}', {"n": float("nan")}, "sku A1, please"])
async def test_unreadable_arguments_go_back_as_an_error(server, rail_of, ran, run, arguments):
    server.script(raw_call("c1", "get_stock", arguments), call("get_stock", sku="A1"), "Done.")
    result = await run(rail_of())
    assert ([each.status for each in result.calls], ran) == (["invalid", "ok"], ["A1"])
    assert "JSON" in sent(server, "tool")[0]["content"]


@pytest.mark.parametrize("finish", ["length", "tool_calls"])
async def test_truncated_arguments_never_run(server, rail_of, ran, run, finish):
    cut = raw_call("c1", "refund", '{"order": "O-7", "amount": 12')
    server.script(completion(None, [cut], finish), "Sorry.")
    await run(rail_of())
    assert ran == []
    assert "cut off" in sent(server, "tool")[0]["content"]


@pytest.mark.parametrize("end", ["drop", "quiet"])
async def test_a_dropped_stream_runs_nothing(server, rail_of, ran, run, end):
    cut = raw_call("c1", "refund", '{"order": "O-7", "amount": 12')
    server.script(Sse(delta(tool_calls=[cut]), end=end), "Sorry.")
    assert ((await run(rail_of())).answer, ran) == ("Sorry.", [])


async def test_an_unknown_name_gets_the_close_names_that_the_caller_may_use(
    server, rail_of, ran, run
):
    server.script(call("stock_lookup", sku="A1"), "Sorry.")
    await run(rail_of(of("stock_lookups", dict, scopes=["staff"])), caller=Caller("ada"))
    error = sent(server, "tool")[0]["content"]
    assert ran == []
    assert "get_stock" in error
    assert "stock_lookups" not in error


@pytest.mark.parametrize("form", ["<tool_call>{}</tool_call>", "{}"])
async def test_a_call_written_as_text_runs_unless_it_is_in_prose(server, rail_of, ran, run, form):
    text = form.format('{"name": "get_stock", "arguments": {"sku": "A1"}}')
    server.script(text, f"I sent {text} for you.")
    assert ((await run(rail_of())).answer, ran) == (f"I sent {text} for you.", ["A1"])


@pytest.mark.parametrize(
    ("reply", "reason"), [(completion("", finish="odd"), "empty"), ({"id": "c"}, "no_choices")]
)
async def test_an_empty_reply_is_tried_again_and_then_fails(server, rail_of, run, reply, reason):
    server.script(reply, "Hello.")
    rail = rail_of(max_model_calls=3)
    assert (await run(rail)).answer == "Hello."
    server.always = reply
    result = await run(rail)
    assert (result.status, len(server.requests)) == ("failed", 5)
    assert (result.error, reason in result.answer) == ("model_unusable", True)


@pytest.mark.parametrize("index", [{"index": 0}, {}])
async def test_deltas_with_one_index_and_two_ids_are_two_calls(server, rail_of, ran, run, index):
    chunks = []
    for sku in ("A1", "B2"):
        chunks.append(delta(tool_calls=[raw_call(sku, "get_stock", '{"sku": ') | index]))
        chunks.append(delta(tool_calls=[{"function": {"arguments": f'"{sku}"}}'}} | index]))
    server.script(Sse(*chunks, delta("tool_calls")), "Done.")
    await run(rail_of())
    assert sorted(ran) == ["A1", "B2"]


@pytest.mark.parametrize("pauses", [False, True])
async def test_provider_fields_go_back_unchanged(server, rail_of, run, tmp_path, pauses):
    signature = {"google": {"thought_signature": "c2ln"}}
    signed = raw_call("c1", "refund", '{"order": "O-7", "amount": 5}', extra_content=signature)
    server.script(completion(None, [signed], reasoning_content=" Hm.\n"), "Done.")
    options = {"confirm": pauses, "store": f"sqlite:///{tmp_path}/runs.db"}
    result = await run(rail_of(**options))
    if pauses:
        result = await rail_of(**options).aresume(result.run_id, approve={result.calls[0].id: True})
    (message,) = sent(server, "assistant")
    assert (result.answer, message["reasoning_content"]) == ("Done.", " Hm.\n")
    assert message["tool_calls"][0]["extra_content"] == signature


async def test_the_same_write_again_and_again_runs_once(server, rail_of, ran, run):
    spellings = [{"order": "O-7", "amount": 5}, {"amount": 5, "order": "O-7"}]
    server.always = lambda _: call("refund", **spellings[len(server.requests) % 2])
    result = await run(rail_of())
    assert ran == [("O-7", 5)]
    assert result.status == "failed"
    assert "repeat" in result.error


async def test_a_rate_limit_is_waited_out_and_a_server_error_retried(server, rail_of, run):
    server.script(Http(429, headers={"Retry-After": "0.3"}), Http(500), "Hello.")
    started = time.monotonic()
    result = await run(rail_of())
    assert (result.answer, result.model_calls) == ("Hello.", 1)
    assert time.monotonic() - started >= 0.3


async def test_a_wrong_key_is_reported_at_once(server, rail_of, run):
    server.script(Http(401, f"Incorrect API key: {KEY}"))
    result = await run(rail_of())
    assert (result.status, result.path, len(server.requests)) == ("failed", "fallback", 1)
    assert "key" in result.answer
    assert KEY not in repr(result)


async def test_a_reply_that_never_comes_times_out(server, rail_of, run):
    server.always = Http(body="Late.", delay=60)
    result = await run(rail_of(model_timeout=0.1, model_retries=0))
    assert (result.status, result.path) == ("failed", "fallback")
    assert "timeout" in result.answer


def test_ids_suit_a_strict_server_across_rounds_and_turns(server, rail_of):
    rail = rail_of()
    for turn in "AB":
        server.script(
            *(raw_call("call_0", "get_stock", {"sku": turn * n}) for n in (1, 2)), "Done."
        )
        assert rail.invoke("Help me", thread="t").status == "done"
    ids = [message["tool_call_id"] for message in sent(server, "tool")]
    assert len(set(ids)) == len(ids) >= 2
    assert all(len(id) == 9 and id.isalnum() for id in ids)


def test_awkward_names_become_distinct_legal_and_stable(server):
    names = ["depot.list", "depot_list", "n" * 64 + "_first", "n" * 64 + "_other"]
    tools = [of(name, lambda name=name: name, read_only=True) for name in names]

    def wire(request):
        return sorted({t["function"]["name"] for t in request["tools"]} - {"create_plan"})

    server.script(lambda request: [call(name) for name in wire(request)], "Done.", "Hello.")
    result = Rail(tools=tools, model=server.model()).invoke("List them")
    assert sorted((each.tool, each.result) for each in result.calls) == [(n, n) for n in names]
    Rail(tools=tools[::-1], model=server.model()).invoke("Hello")
    assert wire(server.requests[2]) == wire(server.requests[0])


def test_a_recursive_schema_is_validated_deeper_than_it_is_shown(server, rail_of):
    node = {"type": "object", "properties": {"n": {"type": "integer"}, "next": {"$ref": "#"}}}
    good, bad = {"n": 1}, {"n": "one"}
    for _ in range(12):
        good, bad = {"next": good}, {"next": bad}
    server.script(call("walk", **bad), [call("walk", **good), call("anything")], "Done.")
    result = rail_of(of("walk", dict, node), of("anything", dict)).invoke("Walk")
    assert [each.status for each in result.calls] == ["invalid", "ok", "ok"]


@pytest.mark.parametrize(("count", "size"), [(1, 2_000_000), (8, 7_900), (8, 50_000)])
def test_results_are_capped_visibly_for_the_model_alone(server, rail_of, count, size):
    @tool(read_only=True)
    def page(n: int) -> str:
        """Read a page."""
        return "x" * size

    server.script([call("page", n=n) for n in range(count)], "Done.")
    result = rail_of(page, results_chars=24_000).invoke("Read")
    shown = [message["content"] for message in sent(server, "tool")]
    assert [len(each.result) for each in result.calls] == [size] * count
    assert all("truncated" in text and len(text) <= 8_000 for text in shown)
    assert sum(map(len, shown)) <= 24_000
    left_out = int(shown[0].split()[-3])
    assert shown[0].count("x") + left_out == pytest.approx(size, abs=2)


def test_the_last_call_keeps_its_tools_and_forbids_their_use(server, rail_of):
    server.script(call("get_stock"), "Seven.")
    assert rail_of(max_model_calls=2).invoke("Help me").answer == "Seven."
    first, last = server.requests
    assert (last["tools"], last["tool_choice"]) == (first["tools"], "none")
