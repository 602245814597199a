import dataclasses
from datetime import UTC, datetime

import pytest
from served_shop import KEYS, Shop, events_of, refusal, run
from serving import client_of, eventually, serving

from toolrail.core import views
from toolrail.server import schemas
from toolrail.server.routes.records import UrlFilters
from toolrail.store import Query


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    shop = Shop(store=f"sqlite:///{tmp_path_factory.mktemp('runs')}/runs.db")
    with serving(shop.rail, keys=KEYS) as url:
        for name in ("ann", "bob", "boss", "ops", "south"):
            setattr(shop, name, client_of(url, f"{name}-key"))
        yield shop


def ids(client, **filters):
    return [each["run_id"] for each in client.get("/v1/runs", params=filters).json()["runs"]]


def test_a_run_answers_with_its_result(shop):
    result = run(shop.ann, "order 7")
    assert (result["answer"], result["path"]) == ("Order 7 is shipped.", "fast")
    assert result["calls"][0]["arguments"] == {"order": 7}


def test_responses_have_exactly_the_documented_fields(shop):
    result = run(shop.ann, "cancel 1")
    for shape, body in [
        (views.Result, result),
        (views.Call, result["calls"][0]),
        (schemas.Run, shop.ops.get(f"/v1/runs/{result['run_id']}").json()),
        (schemas.RunSummary, shop.ann.get("/v1/runs").json()["runs"][0]),
        (schemas.Tool, shop.ann.get("/v1/tools").json()["tools"][0]),
    ]:
        shape.model_validate(body)
        assert set(body) == set(shape.model_fields)


def test_an_idempotency_key_names_one_run_of_one_caller(shop):
    def post(client, text):
        return client.post("/v1/runs", json={"input": text}, headers={"Idempotency-Key": "k"})

    first = post(shop.ann, "order 1").json()["run_id"]
    assert post(shop.ann, "order 1").json()["run_id"] == first
    assert post(shop.bob, "order 1").json()["run_id"] != first
    assert refusal(post(shop.ann, "order 2")) == (409, "conflict")


def test_a_stream_shows_steps_to_operators_only(shop):
    body = {"input": "order 7", "stream": True}
    plain = events_of(shop.ann.post("/v1/runs", json=body))
    assert [name for name, _ in plain] == ["token", "result"]
    assert plain[0][1] == {"text": "Order 7 is shipped.", "reset": False}
    steps = [d["node"] for n, d in events_of(shop.ops.post("/v1/runs", json=body)) if n == "step"]
    assert steps == ["rule_match", "validate", "execute", "reinject"]


def test_a_background_run_is_accepted_and_then_ends(shop):
    response = shop.ann.post("/v1/runs", json={"input": "order 8", "background": True})
    assert (response.status_code, response.json()["status"]) == (202, "running")
    answer = eventually(lambda: shop.ann.get(response.headers["location"]).json()["answer"])
    assert answer == "Order 8 is shipped."


def test_a_run_is_seen_by_its_caller_and_its_tenants_operators(shop):
    result = run(shop.ann, "order 9")
    for id in (result["run_id"], result["trace_id"], result["calls"][0]["id"]):
        assert shop.ann.get(f"/v1/runs/{id}").json()["input"] == "order 9"
    assert result["run_id"] in ids(shop.ops, caller="ann")
    for stranger in (shop.bob, shop.south):
        assert result["run_id"] not in ids(stranger)
        for method, rest in (("GET", ""), ("POST", "/resume"), ("POST", "/cancel")):
            response = stranger.request(method, f"/v1/runs/{result['run_id']}{rest}")
            assert refusal(response) == (404, "not_found")
    assert refusal(shop.bob.get("/v1/runs?caller=ann")) == (403, "forbidden")
    assert refusal(shop.south.get("/v1/runs?tenant=north")) == (403, "forbidden")


def test_only_operators_see_exception_text(shop):
    response = shop.ann.post("/v1/tools/broken")
    path = f"/v1/runs/{response.json()['run_id']}"
    assert response.json()["status"] == "failed"
    assert "orders_v2" not in response.text + shop.ann.get(path).text
    assert "orders_v2" in shop.ops.get(path).text


def test_an_approver_decides_without_seeing_the_secret(shop):
    paused = run(shop.ann, "refund 4111222233334444")
    path, decision = f"/v1/runs/{paused['run_id']}", {"approve": {paused["calls"][0]["id"]: True}}
    assert refusal(shop.ann.post(f"{path}/resume", json=decision)) == (403, "forbidden")
    assert shop.bob.get("/v1/pending").json() == {"runs": []}
    pending = shop.boss.get("/v1/pending")
    assert [each["run_id"] for each in pending.json()["runs"]] == [paused["run_id"]]
    resumed = shop.boss.post(f"{path}/resume", json=decision)
    assert resumed.json()["answer"] == "Refunded to [secret]."
    assert ("refund", 4111222233334444) in shop.done
    for shown in (
        pending,
        resumed,
        shop.ops.get(path),
        shop.ann.get(path),
        shop.ops.get("/v1/runs"),
    ):
        assert "4111222233334444" not in shown.text


def test_a_yes_on_the_thread_confirms_and_a_cancel_does_not(shop):
    assert run(shop.ann, "cancel 21", thread="t")["status"] == "paused"
    assert run(shop.ann, "yes", thread="t")["answer"] == "Cancelled 21."
    paused = run(shop.ann, "cancel 22", thread="t")
    assert shop.ann.post(f"/v1/runs/{paused['run_id']}/cancel").json()["error"] == "cancelled"
    run(shop.ann, "yes", thread="t")
    assert ("cancel", 22) not in shop.done


def test_an_operator_settles_an_unknown_call(shop):
    call = shop.ann.post("/v1/tools/charge").json()["calls"][0]
    assert call["status"] == "unknown"
    assert len(ids(shop.ops, call_status="unknown")) == 1
    path = f"/v1/calls/{call['id']}/settle"
    assert refusal(shop.ann.post(path, json={"happened": True})) == (403, "forbidden")
    assert shop.ops.post(path, json={"happened": True}).json()["status"] == "done"
    assert refusal(shop.ops.post(path, json={"happened": True})) == (409, "conflict")


def test_a_list_is_filtered_and_paged(shop):
    began = datetime.now(UTC)
    made = [run(shop.bob, f"order {n}", thread="paged")["run_id"] for n in range(5)]
    seen, more = [], {}
    for size in (2, 2, 1):
        page = shop.bob.get("/v1/runs", params={"thread": "paged", "limit": 2, **more}).json()
        assert len(page["runs"]) == size
        seen, more = seen + [each["run_id"] for each in page["runs"]], {"before": page["next"]}
    assert (seen, more) == (made[::-1], {"before": None})
    assert ids(shop.bob, since=began.isoformat()) == ids(shop.bob, since=began.timestamp()) == seen
    assert ids(shop.bob, thread="paged", text="ORDER 3", tool="status") == [made[3]]
    public = {f.name for f in dataclasses.fields(Query)} - {"mark"}
    assert set(UrlFilters.model_fields) == {"limit", *public}


def test_tools_are_listed_and_called_as_the_caller_may(shop):
    def names(client):
        return {tool["name"] for tool in client.get("/v1/tools").json()["tools"]}

    def call(name, **arguments):
        return shop.ann.post(f"/v1/tools/{name}", json={"arguments": arguments})

    assert names(shop.ops) - names(shop.ann) == {"audit"}
    assert call("status", order=3).json()["calls"][0]["result"] == "shipped"
    assert call("status", order="x").json()["calls"][0]["status"] == "invalid"
    assert call("cancel", order=3).json()["status"] == "paused"
    assert call("audit").json()["status"] == "failed"
    assert refusal(call("nothing")) == (404, "not_found")


@pytest.mark.parametrize(
    ("body", "status", "says"),
    [
        (b"{", 400, "not JSON"),
        (b'{"input": "\xff"}', 400, "body"),
        (b"[" * 100_000, 400, "body"),
        (b"", 422, "required"),
        (b'{"text": "hi"}', 422, "input"),
        (b'{"input": "hi", "stream": "false"}', 422, "stream"),
        (b'{"input": "hi", "thread_id": "t"}', 422, "thread_id"),
        (b'{"input": "  ", "stream": true}', 422, "empty"),
        (b'{"input": "%s"}' % (b"x" * 20_000), 422, "too long"),
        (b'{"input": "hi", "stream": true, "background": true}', 422, "not both"),
    ],
    ids=range(10),
)
def test_a_bad_body_is_refused_with_its_cause(shop, body, status, says):
    response = shop.ann.post("/v1/runs", content=body, headers={"Content-Type": "application/json"})
    assert refusal(response) == (status, "invalid_request")
    assert says in response.json()["error"]["message"]


def test_a_number_that_is_no_json_does_not_spoil_the_response(shop):
    body, headers = '{"arguments": {"order": 1e999}}', {"Content-Type": "application/json"}
    [call] = shop.ann.post("/v1/tools/status", content=body, headers=headers).json()["calls"]
    assert (call["status"], call["arguments"]) == ("invalid", {"order": None})


def test_every_other_error_has_the_same_shape(shop):
    assert refusal(shop.ann.post("/v1/runs", data={"input": "hi"})) == (415, "invalid_request")
    assert refusal(shop.ann.get("/nowhere")) == (404, "not_found")
    assert refusal(shop.ann.delete("/v1/runs")) == (405, "method_not_allowed")
    for query in ("before=x", "limit=0", "status=lost", "staus=done", "since=soon"):
        assert refusal(shop.ann.get(f"/v1/runs?{query}")) == (422, "invalid_request")
