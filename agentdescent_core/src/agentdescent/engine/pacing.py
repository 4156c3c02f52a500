"""Slow down for a provider that is struggling, and give up on one that stays down."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from agentdescent.errors import FatalCallError, PassingCallError
from agentdescent.models import backoff

OUTAGE_AFTER = 4
"""Failures in a row that mean that the provider is down, rather than unlucky."""
LONGEST_OUTAGE = 60.0
_POLL = 0.1


class Pacer:
    """The concurrency slots of one model. A rate limit halves them, and successes restore them."""

    def __init__(self, slots: int) -> None:
        self._slots = slots
        self._allowed = float(slots)
        self._busy = 0
        self._failures = 0
        self._failing_since = 0.0
        self._paused_until = 0.0
        self._pauses = 0
        self._changed = threading.Condition()

    @contextmanager
    def slot(self, not_before: float, check: Callable[[], None]) -> Iterator[None]:
        """Hold a slot for one request. `check` raises when the run no longer wants it."""
        with self._changed:
            while not self._free(not_before):
                check()
                self._changed.wait(_POLL)
            self._busy += 1
        try:
            yield
        finally:
            with self._changed:
                self._busy -= 1
                self._changed.notify()

    def succeeded(self) -> None:
        with self._changed:
            self._failures = self._pauses = 0
            self._allowed = min(self._slots, self._allowed + 1 / self._allowed)

    def failed(self, error: PassingCallError) -> None:
        now = time.monotonic()
        with self._changed:
            self._failures += 1
            if self._failures == 1:
                self._failing_since = now
            if error.rate_limited:
                self._allowed = max(1.0, min(self._allowed, self._busy) / 2)
            if self._down and now - self._failing_since > LONGEST_OUTAGE:
                raise FatalCallError(f"No request has worked for {LONGEST_OUTAGE:g} s: {error}")
            if error.retry_after is not None:
                self._paused_until = max(self._paused_until, now + backoff(0, error.retry_after))
            elif self._down and now >= self._paused_until:
                self._paused_until = now + backoff(self._pauses, None)
                self._pauses += 1

    @property
    def _down(self) -> bool:
        return self._failures >= OUTAGE_AFTER

    def _free(self, not_before: float) -> bool:
        # Every request is paid for, so an outage is probed by one at a time.
        allowed = 1 if self._down else int(self._allowed)
        return self._busy < allowed and time.monotonic() >= max(not_before, self._paused_until)
