"""Hand jobs from strands to a pool of threads, and settle what they cost in logical order."""

from __future__ import annotations

import contextlib
import contextvars
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, InvalidStateError
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any

from agentdescent.engine.budget import PURPOSE, Budget
from agentdescent.engine.door import Door, Tab
from agentdescent.engine.stops import OutOfBudget, RunStopped
from agentdescent.engine.strands import Strands


@dataclass(frozen=True)
class Work:
    """Something to pay for. Equal keys that are in flight together share one job."""

    role: str
    key: object
    body: Callable[[Tab], Any]


@dataclass
class _Job:
    work: Work
    tab: Tab
    reserved: int
    future: Future[Any] = field(default_factory=Future)
    seconds: float = 0.0


class Dispatcher:
    def __init__(self, door: Door, budget: Budget, strands: Strands, slots: int) -> None:
        self.door, self._budget, self._strands, self._slots = door, budget, strands, slots
        self._flying: dict[object, _Job] = {}
        self._queue: SimpleQueue[_Job | None] = SimpleQueue()
        self._threads = 0
        self._callers_context = contextvars.copy_context()

    def run(self, works: Sequence[Work]) -> list[Future[Any]]:
        """Do all of them, or none if they cannot all be paid for. The futures come back done."""
        self.door.check()
        purpose = PURPOSE.get()
        wanted = {work.key: work for work in works if work.key not in self._flying}
        own = [_Job(w, Tab(purpose), self._budget.price(w.role)) for w in wanted.values()]
        self._budget.reserve(sum(job.reserved for job in own), purpose)
        for job in own:
            self._flying[job.work.key] = job
            self._queue.put(job)
        self._grow()
        futures = [self._flying[work.key].future for work in works]
        self._strands.wait(futures)
        for job in own:
            del self._flying[job.work.key]
            whole = 0 if isinstance(job.future.exception(), RunStopped) else job.tab.asked
            self._budget.settle(job.work.role, job.reserved, job.tab.charged, whole, job.seconds)
        return futures

    def abandon(self, stop: RunStopped) -> None:
        """Stop waiting for the calls in flight. Any thread may call this."""
        if not isinstance(stop, OutOfBudget):
            self.door.close(stop)
        for job in list(self._flying.values()):
            with contextlib.suppress(InvalidStateError):
                job.future.set_exception(stop)

    def close(self) -> None:
        self.door.close(RunStopped("cancelled"))
        for _ in range(self._threads):
            self._queue.put(None)

    def _grow(self) -> None:
        # Daemon threads, unlike the standard pool's: a call that hangs must not hold the process.
        while self._threads < min(self._slots, len(self._flying)):
            self._threads += 1
            context = self._callers_context.copy()
            threading.Thread(target=context.run, args=[self._serve], daemon=True).start()

    def _serve(self) -> None:
        while (job := self._queue.get()) is not None:
            with contextlib.suppress(InvalidStateError):
                self._do(job)

    def _do(self, job: _Job) -> None:
        started = time.monotonic()
        try:
            value = job.work.body(job.tab)
        except BaseException as error:
            if isinstance(error, KeyboardInterrupt):
                self.door.close(RunStopped("cancelled"))
            job.seconds = time.monotonic() - started
            job.future.set_exception(error)
        else:
            job.seconds = time.monotonic() - started
            job.future.set_result(value)
