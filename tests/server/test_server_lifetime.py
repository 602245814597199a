"""Limits, hang-ups, drains, restarts and changed rules."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from databases import postgres, sqlite_url  # noqa: F401
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from served_shop import KEYS, Shop, events_of, refusal, run
from serving import client_of, eventually, serving

from toolrail import Rule
from toolrail.core.loops import bridge
from toolrail.runs.request import Request
from toolrail.runs.start import accept
from toolrail.server import RuleFiles


def test_a_large_body_is_refused_whether_or_not_it_says_its_size():
    with serving(Shop().rail, max_body_bytes=100) as url, client_of(url) as client:
        body, headers = json.dumps({"input": "x" * 100}), {"Content-Type": "application/json"}
        for content in (body, iter([body[:60].encode(), body[60:].encode()])):
            response = client.post("/v1/runs", content=content, headers=headers)
            assert refusal(response) == (413, "too_large")
        assert run(client, "order 1")["status"] == "done"


def test_the_rate_is_counted_for_each_caller():
    with serving(Shop().rail, keys=KEYS, requests_per_minute=2) as url:
        ann = client_of(url, "ann-key")
        assert [ann.get("/v1/tools").status_code for _ in range(2)] == [200, 200]
        assert refusal(response := ann.get("/v1/tools")) == (429, "rate_limited")
        assert 0 < int(response.headers["retry-after"]) <= 30
        assert client_of(url, "south-key").get("/v1/tools").status_code == 200
        assert 'toolrail_http_responses_total{status="429"} 1.0' in ann.get("/metrics").text


def test_a_full_service_refuses_runs_until_one_is_cancelled():
    shop = Shop()
    with serving(shop.rail, max_runs=1) as url, client_of(url) as client:
        waiting = run(client, "send 1", background=True)
        assert shop.entered.wait(30)
        for more in ({}, {"stream": True}, {"background": True}):
            response = client.post("/v1/runs", json={"input": "order 1", **more})
            assert refusal(response) == (503, "unavailable") and response.headers["retry-after"]
        assert "toolrail_runs_in_flight 1.0" in client.get("/metrics").text
        assert client.post(f"/v1/runs/{waiting['run_id']}/cancel").json()["error"] == "cancelled"
        eventually(lambda: client.post("/v1/runs", json={"input": "order 1"}).is_success)


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/runs", {"input": "send 1"}),
        ("/v1/runs", {"input": "send 1", "stream": True}),
        (
            "/v1/chat/completions",
            {"messages": [{"role": "user", "content": "send 1"}], "stream": True},
        ),
    ],
)
def test_a_client_that_hangs_up_interrupts_no_side_effect(path, body):
    shop, text = Shop(), json.dumps(body)
    with serving(shop.rail) as url, client_of(url) as client:
        with socket.create_connection(("127.0.0.1", client.base_url.port)) as connection:
            head = (
                f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(text)}"
            )
            connection.sendall(f"POST {path} HTTP/1.1\r\n{head}\r\n\r\n{text}".encode())
            assert shop.entered.wait(30)
        time.sleep(0.1)
        shop.gate.set()
        eventually(lambda: client.get("/v1/runs?status=done").json()["runs"])
    assert shop.done == [("send", 1)]


def test_a_quiet_stream_is_kept_open(monkeypatch):
    monkeypatch.setattr("toolrail.server.inflight._QUIET_SECONDS", 0.01)
    shop = Shop()
    with (
        serving(shop.rail) as url,
        client_of(url).stream("POST", "/v1/runs", json={"input": "send 1", "stream": True}) as sent,
    ):
        lines = sent.iter_lines()
        assert ": waiting" in lines
        shop.gate.set()
        assert "event: result" in lines


def test_a_drain_that_runs_out_of_time_says_so_and_records_it():
    shop = Shop()
    with ThreadPoolExecutor() as pool:
        with serving(shop.rail, drain_seconds=0.05) as url:
            post = client_of(url).post
            plain = pool.submit(post, "/v1/runs", json={"input": "send 1"})
            streamed = pool.submit(post, "/v1/runs", json={"input": "send 2", "stream": True})
            eventually(lambda: len(shop.rail.runs()) == 2)
        assert refusal(plain.result()) == (503, "unavailable")
        assert events_of(streamed.result())[-1][0] == "error"
    assert len(shop.rail.runs(status="failed", call_status="unknown")) == 2


def test_background_runs_are_picked_up_after_a_restart(sqlite_url):  # noqa: F811
    before = Shop(store=sqlite_url)
    with serving(before.rail, drain_seconds=0.05) as url:
        cut_short = run(client_of(url), "send 1", background=True)["run_id"]
        assert before.entered.wait(30)
    never_begun = bridge.run(accept(before.rail.app, Request("send 2"))).run_id
    assert len(before.rail.runs(status="running")) == 2

    one, other = Shop(store=sqlite_url), Shop(store=sqlite_url)
    one.gate.set()
    other.gate.set()
    with serving(one.rail), serving(other.rail):
        eventually(lambda: not one.rail.runs(status="running"))
        assert one.rail.get(cut_short).result.calls[0].status == "unknown"
        assert one.rail.get(never_begun).run.status == "done"
    assert one.done + other.done == [("send", 2)]


def test_a_run_is_accepted_while_temporal_is_down(sqlite_url):  # noqa: F811
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        temporal = {"address": f"127.0.0.1:{silent.getsockname()[1]}"}
        shop = Shop(store=sqlite_url)
        with serving(shop.rail, temporal=temporal) as url:
            accepted = run(client_of(url), "order 1", background=True)
    with serving(shop.rail):
        eventually(lambda: shop.rail.get(accepted["run_id"]).run.status == "done")


def test_a_store_that_is_down_gives_503_until_it_is_back(postgres):  # noqa: F811
    with serving(Shop(store=postgres.new_database()).rail) as url, client_of(url) as client:
        assert client.get("/readyz").status_code == 200
        postgres.stop()
        background = client.post("/v1/runs", json={"input": "order 1", "background": True})
        for response in (client.get("/readyz"), client.get("/v1/runs"), background):
            assert refusal(response) == (503, "unavailable")
            assert str(postgres.port) not in response.text
        assert client.get("/healthz").status_code == 200
        postgres.start()
        eventually(lambda: client.get("/readyz").is_success)


def test_changed_rules_load_and_broken_ones_leave_the_old(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("toolrail.server.reloading._POLL_SECONDS", 0.02)
    rail, file = Shop().rail, tmp_path / "rules.yaml"
    file.write_text("rules: []")

    def reloads(outcome):
        return rail.registry.get_sample_value("toolrail_rule_reloads_total", {"outcome": outcome})

    with serving(rail, rule_files=RuleFiles.of(file)) as url, client_of(url) as client:
        file.write_text("rules:\n  - {tool: status, say: ['find {order}']}\n")
        eventually(lambda: run(client, "find 1")["status"] == "done")
        for spoil in (
            lambda: file.write_text("rules:\n  - {tool: nothing, say: [x]}"),
            file.unlink,
        ):
            seen = reloads("rejected")
            spoil()
            eventually(lambda seen=seen: reloads("rejected") != seen)
            assert run(client, "find 1")["status"] == "done"
        assert "rules.yaml:2" in caplog.text
        file.write_text("rules:\n  - {tool: status, say: ['seek {order}']}\n")
        eventually(lambda: run(client, "seek 1")["status"] == "done")


def test_the_rule_files_of_a_python_app_are_found(tmp_path):
    rail, file = Shop().rail, tmp_path / "rules.yaml"
    file.write_text("- {tool: status, say: ['find {order}']}")
    rail.set_rules([Rule("status", say=["order {order}"]), file])
    with serving(rail):
        file.write_text("- {tool: status, say: ['seek {order}']}")
        eventually(lambda: rail.match("seek 1"))
    assert rail.match("order 1") and not rail.match("find 1")


@pytest.mark.parametrize("tracing", [False, True])
def test_an_incoming_trace_is_continued(tracing):
    spans, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(spans))
    trace_id, parent = "ab" * 16, "cd" * 8
    with serving(Shop(tracer_provider=provider if tracing else None).rail) as url:
        client = client_of(url)
        assert not spans.get_finished_spans()  # warming up leaves none
        client.headers["traceparent"] = f"00-{trace_id}-{parent}-01"
        result = run(client, "order 1")
        assert result["trace_id"] == run(client, "order 1", background=True)["trace_id"] == trace_id
        metrics = client.get("/metrics")
        client.headers["traceparent"] = "nonsense"
        assert run(client, "order 1")["trace_id"] != trace_id
    assert metrics.headers["content-type"].startswith("application/openmetrics-text")
    assert f'trace_id="{trace_id}"' in metrics.text and 'tool_call_id="' in metrics.text
    roots = [span for span in spans.get_finished_spans() if span.name == "invoke_agent toolrail"]
    assert not tracing or roots[0].parent.span_id == int(parent, 16)
