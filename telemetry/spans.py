"""Spans. The GenAI conventions are still changing, so their names stand in this file alone."""

import os
import random
from collections.abc import Collection
from types import TracebackType

from opentelemetry import context, propagate, trace
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
from opentelemetry.util.types import AttributeValue

from ..core.calls import Call
from ..core.masking import masked
from ..core.runs import Run
from ..core.steps import Step
from ..core.values import Json, clip, dumps

CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_CONTENT_CHARS = 16_000
_W3C = TraceContextTextMapPropagator()


class Span:
    """The current span for the length of a `with`. It never records an exception's text."""

    __slots__ = ("_capture", "_failed", "_span", "_token")

    def __init__(self, span: trace.Span, capture: bool) -> None:
        self._span = span
        self._capture = capture
        self._failed = False

    def __enter__(self) -> "Span":
        self._token = context.attach(trace.set_span_in_context(self._span))
        return self

    def __exit__(
        self, kind: type[BaseException] | None, _: BaseException | None, __: TracebackType | None
    ) -> None:
        if kind is not None and not self._failed:
            self.fail(kind.__name__)
        context.detach(self._token)
        self._span.end()

    @property
    def traceparent(self) -> str:
        ids = self._span.get_span_context()
        return f"00-{ids.trace_id:032x}-{ids.span_id:016x}-{ids.trace_flags:02x}"

    def fail(self, error_type: str) -> None:
        self._failed = True
        self._span.set_attribute("error.type", str(error_type))
        self._span.set_status(trace.StatusCode.ERROR)

    def ran(self, run: Run, error: str | None) -> None:
        self._span.set_attributes(
            {
                "toolrail.path": run.path,
                "toolrail.status": run.status,
                "toolrail.model_calls": run.model_calls,
            }
        )
        if self._capture:
            self._content("toolrail.input", masked(run.text, run.secrets))
            self._content("toolrail.answer", masked(run.answer, run.secrets))
        if run.status == "failed":
            self.fail(error or "failed")

    def stepped(self, step: Step) -> None:
        attributes: dict[str, AttributeValue] = {
            "toolrail.next": step.next,
            "toolrail.reason": step.reason,
        }
        # A call that never ran has no span of its own, but must still be found by its id.
        unrun = [call.id for call in step.update.get("calls", ()) if not call.started]
        if unrun:
            attributes["tool_call_id"] = unrun[0]
            for call_id in unrun[1:]:
                self._span.add_event("call", {"tool_call_id": call_id})
        self._span.set_attributes(attributes)

    def called(self, call: Call, secrets: Collection[str]) -> None:
        self._span.set_attributes(
            {"toolrail.status": call.status, "toolrail.attempts": len(call.attempts)}
        )
        if call.cache:
            self._span.set_attribute("toolrail.cache", call.cache)
        if self._capture:
            self._content("gen_ai.tool.call.arguments", masked(call.arguments, secrets))
            self._content("gen_ai.tool.call.result", masked(call.error or call.result, secrets))
        if call.status != "ok":
            self.fail(call.error_type or call.status)

    def answered(self, finish_reason: str, input_tokens: int, output_tokens: int) -> None:
        self._span.set_attributes(
            {
                "gen_ai.response.finish_reasons": (finish_reason,),
                "gen_ai.usage.input_tokens": input_tokens,
                "gen_ai.usage.output_tokens": output_tokens,
            }
        )

    def _content(self, name: str, value: Json) -> None:
        text = value if isinstance(value, str) else dumps(value)
        self._span.set_attribute(name, clip(text, _CONTENT_CHARS))


class Spans:
    def __init__(
        self, provider: trace.TracerProvider | None = None, capture: bool | None = None
    ) -> None:
        self._tracer = trace.get_tracer("toolrail", tracer_provider=provider)
        asked = os.environ.get(CAPTURE, "").lower() in ("true", "span_only", "span_and_event")
        self.captures = asked if capture is None else capture

    def run(self, name: str, run: Run) -> Span:
        attributes = {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.agent.name": name,
            "toolrail.run_id": run.id,
        }
        if run.thread is not None:
            attributes["gen_ai.conversation.id"] = run.thread
        parent, links = None, None
        if run.traceparent:  # resumed: stay in the run's trace, and link to whoever resumed it
            parent = _W3C.extract({"traceparent": run.traceparent})
            resumer = trace.get_current_span().get_span_context()
            links = [trace.Link(resumer)] if resumer.is_valid else None
        return self._root(
            self._tracer.start_span(
                f"invoke_agent {name}", parent, attributes=attributes, links=links
            )
        )

    def accepted(self, run: Run) -> Span:
        """Starts the trace of a run that is carried out later."""
        return self._root(self._tracer.start_span("accept", attributes={"toolrail.run_id": run.id}))

    def _root(self, span: trace.Span) -> Span:
        if not span.get_span_context().is_valid:
            # With tracing off, a run still has a trace id to join its logs and its services' logs.
            ids = trace.SpanContext(random.getrandbits(128), random.getrandbits(64), False)
            span = trace.NonRecordingSpan(ids)
        return Span(span, self.captures)

    def node(self, name: str) -> Span:
        return Span(self._tracer.start_span(name), self.captures)

    def model(self, model: str, provider: str) -> Span:
        attributes = {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": provider,
            "gen_ai.request.model": model,
        }
        kind = trace.SpanKind.CLIENT
        span = self._tracer.start_span(f"chat {model}", kind=kind, attributes=attributes)
        return Span(span, self.captures)

    def tool(self, call: Call, provider_id: str = "") -> Span:
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": call.tool,
            "tool_call_id": call.id,
        }
        if provider_id:
            attributes["gen_ai.tool.call.id"] = provider_id
        span = self._tracer.start_span(f"execute_tool {call.tool}", attributes=attributes)
        return Span(span, self.captures)


def trace_headers() -> dict[str, str]:
    """The headers that make a request part of the current trace."""
    headers: dict[str, str] = {}
    propagate.inject(headers)
    return headers
