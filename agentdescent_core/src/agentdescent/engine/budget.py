"""The budget. Nothing is spent that was not first reserved here.

It keeps two counts. The hard one is of calls really made, on any thread. The planned one moves
only on the engine's thread, in logical order, and is the one that decisions rest on.
"""

from __future__ import annotations

import math
import threading
import time
from contextvars import ContextVar
from enum import Enum
from typing import Any

from agentdescent.engine.journal import Ending
from agentdescent.engine.stops import OutOfBudget
from agentdescent.result import Usage
from agentdescent.settings import Limits

SOLVE = "solve"
_TIME_MARGIN = 1.5


class Purpose(Enum):
    """Exploring leaves enough for one gate decision, and both leave enough for the test."""

    EXPLORE = "explore"
    GATE = "gate"
    TEST = "test"


PURPOSE: ContextVar[Purpose] = ContextVar("agentdescent_purpose", default=Purpose.GATE)


class Budget:
    def __init__(self, limits: Limits, slots: int, saved: dict[str, Any]) -> None:
        self.limits = limits
        self.usage = Usage(rollouts=saved.get("rollouts", 0))
        self._slots = slots
        cap: tuple[float, str] = limits.call_cap or (math.inf, "max_calls")
        self._cap, self._cap_name = cap
        self._lock = threading.Lock()
        self._started: float = time.monotonic() - saved.get("seconds", 0.0)
        self._settled: int = saved.get("settled", 0)
        self._reserved = 0
        # By role: jobs done, the calls that they asked for, and the seconds that they took.
        self._demand: dict[str, list[float]] = saved.get("demand", {})
        self._kept_back = dict.fromkeys(Purpose, 0)

    def snapshot(self) -> dict[str, Any]:
        """The state to checkpoint. With nothing in flight, the two counts are made to agree."""
        if not self._reserved:
            self._settled = self.usage.calls
        return {
            "settled": self._settled,
            "demand": self._demand,
            "rollouts": self.usage.rollouts,
            "seconds": self.seconds,
        }

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def seconds_left(self) -> float:
        return (self.limits.max_seconds or math.inf) - self.seconds

    @property
    def planned(self) -> int:
        return self._settled + self._reserved

    def keep_back(self, *, gate: int, test: int) -> None:
        """Set aside so many evaluations."""
        self._kept_back = {Purpose.EXPLORE: gate + test, Purpose.GATE: test, Purpose.TEST: 0}

    def price(self, role: str) -> int:
        """The calls that one job of this role has needed so far."""
        jobs, calls, _ = self._demand.get(role, (1, 1, 0))
        return max(1, math.ceil(calls / jobs))

    def room(self, purpose: Purpose) -> tuple[float, str]:
        """How many calls may still be planned, and the keyword of the limit that says so."""
        price = self.price(SOLVE)
        kept = self._kept_back[purpose] * price
        by_calls = (self._cap - self.planned - kept, self._cap_name)
        if self.limits.max_seconds is None:
            return by_calls
        in_time = self._evaluations_in(self.seconds_left) * price - self._reserved - kept
        return min(by_calls, (in_time, "max_seconds"))

    def evaluations(self, purpose: Purpose) -> float:
        """How many more runs of one case can be planned."""
        return _whole(max(0, self.room(purpose)[0]) / self.price(SOLVE))

    def evaluations_in_all(self) -> float:
        """How many runs of one case the whole budget pays for."""
        in_time = self._evaluations_in(self.limits.max_seconds or math.inf)
        return _whole(min(self._cap / self.price(SOLVE), in_time))

    @property
    def tightest_limit(self) -> str:
        return self.room(Purpose.TEST)[1]

    def reserve(self, calls: int, purpose: Purpose) -> None:
        room, limit = self.room(purpose)
        if calls > max(0, room):
            raise OutOfBudget(limit)
        self._reserved += calls

    def settle(self, role: str, reserved: int, charged: int, asked: int, seconds: float) -> None:
        self._reserved -= reserved
        self._settled += charged
        if asked:
            jobs, calls, took = self._demand.get(role, (0, 0, 0.0))
            self._demand[role] = [jobs + 1, calls + asked, took + seconds]

    def count_rollouts(self, count: int) -> None:
        if count > self.rollouts_left:
            raise OutOfBudget("max_rollouts")
        self.usage.rollouts += count

    @property
    def rollouts_left(self) -> float:
        return (self.limits.max_rollouts or math.inf) - self.usage.rollouts

    def take(self, role: str, purpose: Purpose) -> None:
        """Count one real call, or refuse it. Only the test may use what is kept for the test."""
        kept = 0 if purpose is Purpose.TEST else self._kept_back[Purpose.GATE]
        with self._lock:
            if self.usage.calls + 1 + kept * self.price(SOLVE) > self._cap:
                raise OutOfBudget(self._cap_name)
            if self._evaluations_in(self.seconds_left) <= kept:
                raise OutOfBudget("max_seconds")
            self._count(role, 1)

    def give_back(self, role: str) -> None:
        with self._lock:
            self._count(role, -1)

    def remember(self, ending: Ending) -> None:
        """Count a call that an earlier process made."""
        if ending.counted:
            self._count(ending.role, 1)
            self.record(ending)

    def record(self, ending: Ending) -> None:
        usage, spent = self.usage, ending.spent
        with self._lock:
            usage.failed_calls += ending.counted and ending.error is not None
            if spent is not None:
                usage.input_tokens += spent.input_tokens
                usage.output_tokens += spent.output_tokens
                usage.cached_tokens += spent.cached_tokens
                if spent.cost is not None:
                    usage.cost = (usage.cost or 0.0) + spent.cost

    def _count(self, role: str, calls: int) -> None:
        self.usage.calls += calls
        self.usage.calls_by_role[role] = self.usage.calls_by_role.get(role, 0) + calls

    def _evaluations_in(self, seconds: float) -> float:
        jobs, _, took = self._demand.get(SOLVE, (1, 1, 0.0))
        if seconds <= 0:
            return 0
        return _whole(seconds / (_TIME_MARGIN * took / jobs)) * self._slots if took else math.inf


def _whole(amount: float) -> float:
    return amount if math.isinf(amount) else math.floor(amount)
