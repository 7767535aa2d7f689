"""A tool's work is a job. It stops when its caller cancels or leaves, but outlives a call that has only grown long."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from fieldkit_mcp.errors import Refusal

MAX_JOBS = 64
KEPT_SECONDS = 3600
HEARTBEAT_SECONDS = 10
Report = Callable[[str], None]
"""Says how far a job is."""


class StillRunning(Exception):
    """Its text is the job's last report."""


class Job:
    def __init__(self, work: Callable[[Report], Coroutine[Any, Any, Any]]) -> None:
        self.progress, self.callers = "starting", 0
        self.task = asyncio.create_task(work(lambda text: setattr(self, "progress", text)))


class Jobs:
    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._jobs: dict[str, Job] = {}

    async def attend(
        self, key: str, work: Callable[[Report], Coroutine[Any, Any, Any]], tell: Callable[[str], Awaitable[None]]
    ) -> Any:
        """Start the job, or join the one with this key, and wait for its result."""
        job = self._jobs.get(key) or self._start(key, work)
        deadline, told, told_at = time.monotonic() + self._patience, job.progress, time.monotonic()
        job.callers += 1
        try:
            while not (await asyncio.wait([job.task], timeout=0.2))[0] and time.monotonic() < deadline:
                if job.progress != told or time.monotonic() > told_at + HEARTBEAT_SECONDS:
                    told, told_at = job.progress, time.monotonic()
                    await tell(told)
        except BaseException:
            if job.callers == 1:
                job.task.cancel()
                self._forget(key, job)
            raise
        finally:
            job.callers -= 1
        if not job.task.done():
            raise StillRunning(job.progress)
        self._forget(key, job)
        return job.task.result()

    def _start(self, key: str, work: Callable[[Report], Coroutine[Any, Any, Any]]) -> Job:
        if sum(not job.task.done() for job in self._jobs.values()) >= MAX_JOBS:
            raise Refusal(f"{MAX_JOBS} jobs are running or waiting already. Try again when some have finished.")
        job = self._jobs[key] = Job(work)
        job.task.add_done_callback(lambda task: task.get_loop().call_later(KEPT_SECONDS, self._forget, key, job))
        return job

    def _forget(self, key: str, job: Job) -> None:
        if self._jobs.get(key) is job:
            del self._jobs[key]
