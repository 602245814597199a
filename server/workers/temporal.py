"""Background runs on Temporal: one workflow for each run. Only its id and status go through."""

import asyncio
import logging
from datetime import timedelta
from functools import cache, partial

from cachetools import TTLCache
from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.common import RetryPolicy, WorkflowIDConflictPolicy
from temporalio.exceptions import ApplicationError
from temporalio.runtime import LogForwardingConfig, LoggingConfig, Runtime, TelemetryConfig
from temporalio.service import RPCError
from temporalio.worker import Worker

from ...core.caller import Caller
from ...core.errors import NotFound
from ...rail import Rail
from ..inflight import InFlight
from ..logs import log
from ..settings import Settings, Temporal
from .background import carry_out

_ACTIVITY = "toolrail.carry_out"
_SUBMIT_SECONDS = 3
_HEARTBEAT = timedelta(seconds=10)
"""A worker that is silent for this long is taken for dead."""


# The sandbox would import the whole service again for each workflow, to guard one call.
@workflow.defn(name="toolrail.run", sandboxed=False)
class RunWorkflow:
    @workflow.run
    async def run(self, run_id: str) -> str:
        status: str = await workflow.execute_activity(
            _ACTIVITY,
            run_id,
            start_to_close_timeout=timedelta(days=1),  # the run keeps to its own deadline
            heartbeat_timeout=_HEARTBEAT,
            retry_policy=RetryPolicy(maximum_interval=timedelta(seconds=15)),
        )
        return status


@cache
def _runtime() -> Runtime:
    """One whose log goes through Python's, and not past it to the terminal."""
    forwarding = LogForwardingConfig(logging.getLogger("temporalio.core"))
    logs = LoggingConfig(LoggingConfig.default.filter, forwarding)
    return Runtime(telemetry=TelemetryConfig(logging=logs))


async def connect(temporal: Temporal, lazy: bool = False) -> Client:
    key = temporal.api_key.get_secret_value() if temporal.api_key else None
    return await Client.connect(
        temporal.address,
        namespace=temporal.namespace,
        api_key=key,
        tls=temporal.tls or key is not None,
        lazy=lazy,
        runtime=_runtime(),
    )


class OnTemporal:
    def __init__(self, temporal: Temporal) -> None:
        self._temporal = temporal
        self._client: Client | None = None
        self.taken: TTLCache[str, None] = TTLCache(100_000, 60)

    async def submit(self, run_id: str, caller: Caller | None = None) -> bool:
        self._client = self._client or await connect(self._temporal, lazy=True)
        try:
            async with asyncio.timeout(_SUBMIT_SECONDS):
                await self._client.start_workflow(
                    RunWorkflow.run,
                    run_id,
                    id=run_id,
                    task_queue=self._temporal.task_queue,
                    id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
                )
        except (RPCError, RuntimeError, TimeoutError) as error:  # it is recorded, and picked up
            log(logging.ERROR, "temporal_failed", run_id=run_id, error_type=type(error).__name__)
            return False
        self.taken[run_id] = None
        return True


def worker_of(
    client: Client, task_queue: str, rail: Rail, in_flight: InFlight, settings: Settings
) -> Worker:
    @activity.defn(name=_ACTIVITY)
    async def start_or_resume(run_id: str) -> str:
        # If Temporal gives up on this attempt, the run goes on: its lease keeps the next waiting.
        running = asyncio.ensure_future(in_flight.run(partial(carry_out, rail.app, run_id)))
        try:
            while not running.done():
                activity.heartbeat()
                await asyncio.wait([running], timeout=_HEARTBEAT.total_seconds() / 5)
            status = running.result()
        except Exception as error:  # Temporal would keep its text
            final = isinstance(error, NotFound)
            raise ApplicationError(type(error).__name__, non_retryable=final) from None
        finally:
            running.cancel()
        if status == "running":
            raise ApplicationError("interrupted")
        return status

    return Worker(
        client,
        task_queue=task_queue,
        workflows=[RunWorkflow],
        activities=[start_or_resume],
        max_concurrent_activities=settings.max_runs,
        max_concurrent_workflow_tasks=8,  # a busy worker that took more would let them time out
        max_cached_workflows=0,  # or a dead worker's workflows would wait for it
        max_heartbeat_throttle_interval=_HEARTBEAT / 5,
        graceful_shutdown_timeout=timedelta(seconds=settings.drain_seconds + 2),
    )
