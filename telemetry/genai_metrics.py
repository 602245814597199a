"""The metrics of the GenAI conventions, which go to OpenTelemetry and not to Prometheus."""

from functools import cache

from opentelemetry import metrics

_SECONDS = [0.01 * 2**n for n in range(14)]
_TOKENS = [4**n for n in range(14)]


class Instruments:
    def __init__(self, provider: metrics.MeterProvider | None) -> None:
        meter = metrics.get_meter("toolrail", meter_provider=provider)

        def seconds(name: str, description: str) -> metrics.Histogram:
            return meter.create_histogram(
                name, "s", description, explicit_bucket_boundaries_advisory=_SECONDS
            )

        self.run = seconds("gen_ai.invoke_agent.duration", "A run, until it ends or pauses.")
        self.tool = seconds("gen_ai.execute_tool.duration", "A call, with its retries.")
        self.model = seconds("gen_ai.client.operation.duration", "One request to a model.")
        self.first_chunk = seconds(
            "gen_ai.client.operation.time_to_first_chunk", "The wait for a stream's first text."
        )
        self.next_chunk = seconds(
            "gen_ai.client.operation.time_per_output_chunk", "The wait for each further text."
        )
        self.tokens = meter.create_histogram(
            "gen_ai.client.token.usage",
            "{token}",
            "The tokens of one request to a model.",
            explicit_bucket_boundaries_advisory=_TOKENS,
        )


@cache  # a provider keeps every meter that it hands out
def instruments_of(provider: metrics.MeterProvider | None) -> Instruments:
    """With `None`, those of the global provider, even if the application sets it later."""
    return Instruments(provider)
