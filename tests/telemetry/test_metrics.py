import json
import logging
from itertools import count

import pytest
from model_server import ModelServer, call
from prometheus_client import CollectorRegistry
from prometheus_client.openmetrics.exposition import generate_latest

from toolrail import Caller, Rail, Rule, Tool, ToolError


@pytest.fixture
def registry():
    return CollectorRegistry()


def test_the_metrics_of_some_traffic(desk, server, registry):
    def down():
        raise ToolError("down", retryable=True)

    rail = desk.rail(
        server.model(),
        {"get_order": {"cache": 60}},
        extra=[Tool(name="down", handler=down, read_only=True, retries=1)],
        rules=[
            Rule("list_orders", say="all", name="all"),
            Rule("list_orders", say="list", name="try", shadow=True),
        ],
        registry=registry,
        prices={"test-model": {"input": 1000, "output": 2000}},
        breaker_threshold=1,
    )
    server.script(call("get_order", order="7"), call("list_orders"), "There.")
    for text in ("order O-7", "order O-7", "order O-1", "all", "list"):
        rail.invoke(text)
    rail.call("down")

    def value(metric, /, **labels):
        return registry.get_sample_value(f"toolrail_{metric}", labels)

    assert value("runs_total", path="fast", status="done") == 3
    assert value("runs_total", path="fast", status="failed") == 2
    assert value("runs_total", path="smart", status="done") == 1
    assert value("node_duration_seconds_count", node="llm_decide") == 3
    assert value("tool_duration_seconds_count", tool="get_order") == 3
    assert value("model_duration_seconds_count", model="test-model") == 3
    assert value("tool_calls_total", tool="get_order", status="error", error_type="tool_error") == 1
    assert value("validation_failures_total", tool="get_order", error_type="invalid_arguments") == 1
    assert value("tokens_total", model="test-model", type="input") == 30
    assert value("cost_total", model="test-model") == pytest.approx(0.06)
    assert value("rule_hits_total", rule="all", tool="list_orders") == 1
    assert value("shadow_matches_total", rule="try", agreed="true") == 1
    assert value("cache_requests_total", tool="get_order", result="hit") == 1
    assert value("retries_total", kind="tool", name="down") == 1
    assert value("breaker_state", kind="tool", name="down") == 2


def test_a_calls_id_is_an_exemplar_and_in_a_json_log_line(desk, registry, caplog):
    caplog.set_level(logging.INFO, "toolrail")
    result = desk.rail(registry=registry).invoke("order O-1")
    lines = [
        line
        for line in generate_latest(registry).decode().splitlines()
        if result.calls[0].id in line
    ]
    assert lines
    assert all(result.calls[0].id not in line.partition(" # ")[0] for line in lines)
    made, ran = (json.loads(record.getMessage()) for record in caplog.records)
    assert (made["tool_call_id"], made["trace_id"]) == (result.calls[0].id, result.trace_id)
    assert (ran["event"], ran["status"]) == ("run", "failed")
    assert "O-1" not in caplog.text


def test_the_number_of_series_stays_flat(registry):
    numbers = count()

    def reply(request):
        return "No." if request["messages"][-1]["role"] == "tool" else call(f"tool_{next(numbers)}")

    def series():
        return sum(len(metric.samples) for metric in registry.collect())

    with ModelServer(always=reply) as server:
        tools = [Tool(name="ping", handler=dict, read_only=True)]
        rail = Rail(tools, [Rule("ping", say="ping")], server.model(), registry=registry)
        for n in range(50):
            rail.invoke("ping" if n % 5 else "invent", thread=f"t{n}", caller=Caller(f"u{n}"))
            if n == 1:
                early = series()
    assert series() == early
