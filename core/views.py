"""A result as the CLI and the HTTP API give it."""

from dataclasses import asdict

from .calls import Call
from .runs import Result
from .values import JsonObject


def result_json(result: Result) -> JsonObject:
    return {
        "run_id": result.run_id,
        "trace_id": result.trace_id,
        "thread": result.thread,
        "status": result.status,
        "path": result.path,
        "answer": result.answer,
        "error": result.error,
        "calls": [call_json(call) for call in result.calls],
        "model_calls": result.model_calls,
        "tokens": result.tokens,
        "latency_ms": round(result.latency_ms, 3),
        "recorded": result.recorded,
    }


def call_json(call: Call) -> JsonObject:
    return {
        "id": call.id,
        "tool": call.tool,
        "arguments": call.arguments,
        "status": call.status,
        "result": call.result,
        "error": call.error,
        "error_type": call.error_type,
        "consents": [asdict(consent) for consent in call.consents],
    }
