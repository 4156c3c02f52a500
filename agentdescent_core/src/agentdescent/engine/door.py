"""The one door that every call passes: cache, budget, concurrency slot, call, journal."""

from __future__ import annotations

import itertools
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, NoReturn

from agentdescent.engine.budget import Budget, Purpose
from agentdescent.engine.executor import Executor
from agentdescent.engine.journal import Ending, Journal
from agentdescent.engine.observers import Observer
from agentdescent.engine.pacing import Pacer
from agentdescent.engine.stops import RunStopped
from agentdescent.errors import (
    CallError,
    FatalCallError,
    InputError,
    PassingCallError,
    UnusableReply,
    describe,
)
from agentdescent.models import Message, Model, Reply, answer_of, backoff
from agentdescent.scope import SCOPE, WORKING, Brief
from agentdescent.text import digest

_FATAL_STATUSES = (401, 402, 403)


@dataclass
class Tab:
    """What one job has run up."""

    purpose: Purpose
    charged: int = 0
    asked: int = 0
    """Calls that it needed, whether or not the cache had them."""
    tokens: int = 0


@dataclass(frozen=True)
class Invocation:
    """One call to an actor, such as the user's `run`."""

    role: str
    function: Callable[..., Any]
    args: Sequence[Any]
    key: str | None
    """Names its result in the cache. One with no key is no call itself, and is not cached."""
    sample: int = 0
    brief: Brief | None = None
    to_json: Callable[[Any], Any] = lambda value: value


class Door:
    """Thread-safe. Jobs call it from the pool's threads."""

    def __init__(
        self, budget: Budget, journal: Journal, executor: Executor, slots: int, observer: Observer
    ) -> None:
        self._budget, self._journal, self._executor = budget, journal, executor
        self._observer = observer
        self._slots = slots
        self._in_flight = threading.Semaphore(slots)
        self._pacers: dict[str, Pacer] = {}
        self._asking: dict[str, threading.Lock] = {}
        self._cache: dict[str, Any] = {}
        # Paid for after the last checkpoint: replaying them must be charged as making them was.
        self._prepaid: dict[str, int] = {}
        self.stopped: RunStopped | None = None
        for ending, unsettled in journal.calls():
            budget.remember(ending)
            if ending.key is not None:
                self._cache[ending.key] = ending.value
                if unsettled:
                    self._prepaid[ending.key] = ending.value.get("charged", 1)

    def close(self, stop: RunStopped) -> None:
        """Refuse every call from now on."""
        self.stopped = self.stopped or stop

    def check(self) -> None:
        if self.stopped is not None:
            raise RunStopped(self.stopped.reason, self.stopped.error)

    def forget_prepaid(self) -> None:
        self._prepaid.clear()

    def invoke(self, tab: Tab, call: Invocation) -> Any:
        """The actor's value as JSON. It counts as one call unless it makes requests of its own."""
        if call.key is None:
            return self._visit(Visit(self, tab, call))
        if call.key not in self._cache:
            self._cache[call.key] = self._first_time(tab, call)
        else:
            tab.charged += self._prepaid.pop(call.key, 0)
            tab.asked += self._cache[call.key]["asked"]
            tab.tokens += self._cache[call.key]["tokens"]
        memo = self._cache[call.key]
        if "error" in memo:
            raise (UnusableReply if memo["unusable"] else CallError)(memo["error"])
        return memo["value"]

    def _first_time(self, tab: Tab, call: Invocation) -> dict[str, Any]:
        visit = Visit(self, tab, call)
        visit.tickets.append(self._begin(tab, call.role))
        try:
            memo = {"value": self._visit(visit)}
        except BaseException as error:
            if not isinstance(error, CallError) or isinstance(error, PassingCallError):
                self._end_visit(visit, None, describe(error))
                raise
            memo = {"error": str(error), "unusable": isinstance(error, UnusableReply)}
        self._end_visit(visit, memo, memo.get("error"))
        return memo

    def _end_visit(self, visit: Visit, memo: dict[str, Any] | None, error: str | None) -> None:
        tab, call, ticket = visit.tab, visit.call, visit.take_ticket()
        counted = not visit.requests
        if counted:
            tab.asked += 1
        elif ticket is not None:
            tab.charged -= 1
            self._budget.give_back(call.role)
        if memo is not None:
            memo |= {"charged": tab.charged, "asked": tab.asked, "tokens": tab.tokens}
        self._end(
            ticket, Ending(call.role, call.key if memo else None, memo, error, counted=counted)
        )

    def _visit(self, visit: Visit) -> Any:
        call = visit.call
        WORKING[visit] = None
        try:
            value = self._executor.call(call.function, call.args, visit)
        except Exception as error:
            raise visit.cut_short or self._classified(error) from error
        finally:
            del WORKING[visit]
        if visit.cut_short:  # The actor caught the stop, so what it returned is no answer.
            raise visit.cut_short
        return call.to_json(value)

    def _classified(self, error: Exception) -> BaseException:
        if isinstance(error, FatalCallError) or getattr(error, "status_code", 0) in _FATAL_STATUSES:
            self._fail(error)
        return error if isinstance(error, CallError | InputError) else CallError(describe(error))

    def _fail(self, error: Exception) -> NoReturn:
        stop = RunStopped("error", describe(error))
        self.close(stop)
        raise stop

    def request(self, visit: Visit, model: Model, messages: Sequence[Message]) -> Reply:
        tab, identity = visit.tab, digest(model.identity())
        tab.asked += 1
        # A request from a thread of the actor's own cannot be tied to its sample.
        cacheable = model.cacheable and SCOPE.get() is visit
        key = visit.key_for(identity, messages) if cacheable else None
        with self._asking.setdefault(key, threading.Lock()) if key else nullcontext():
            if key in self._cache:
                tab.charged += self._prepaid.pop(key, 0)
                reply = Reply(**self._cache[key])
            else:
                pacer = self._pacers.get(identity) or self._new_pacer(identity)
                reply = self._with_retries(visit, model, messages, key, pacer)
            self._asking.pop(key or "", None)
        tab.tokens += reply.input_tokens + reply.output_tokens
        return reply

    def _new_pacer(self, identity: str) -> Pacer:
        return self._pacers.setdefault(identity, Pacer(self._slots))

    def _with_retries(
        self, visit: Visit, model: Model, messages: Sequence[Message], key: str | None, pacer: Pacer
    ) -> Reply:
        not_before, attempt = 0.0, 0
        while True:
            try:
                with pacer.slot(not_before, self.check), self._in_flight:
                    return self._send(visit, model, messages, key, pacer)
            except FatalCallError as error:
                self._fail(error)
            except PassingCallError as error:
                if attempt >= model.retries:
                    raise
                self._observer.on_note(f"retrying: {error}")
                not_before = time.monotonic() + backoff(attempt, error.retry_after)
                attempt += 1

    def _send(
        self, visit: Visit, model: Model, messages: Sequence[Message], key: str | None, pacer: Pacer
    ) -> Reply:
        self.check()
        role, ticket = visit.call.role, visit.take_ticket()
        ticket = self._begin(visit.tab, role) if ticket is None else ticket
        try:
            reply = answer_of(model.send(messages))
        except Exception as error:
            if isinstance(error, FatalCallError):  # Before the slot is free for another call.
                self.close(RunStopped("error", str(error)))
            spent = getattr(error, "spent", None)
            self._end(ticket, Ending(role, error=describe(error), spent=spent))
            if isinstance(error, PassingCallError):
                pacer.failed(error)
            raise
        pacer.succeeded()
        if key is not None:
            self._cache[key] = vars(reply)
        self._end(ticket, Ending(role, key, vars(reply), spent=reply))
        return reply

    def _begin(self, tab: Tab, role: str) -> int:
        self.check()
        self._budget.take(role, tab.purpose)
        tab.charged += 1
        return self._journal.begin_call(role)

    def _end(self, ticket: int | None, ending: Ending) -> None:
        self._journal.end_call(ticket, ending)
        if ending.counted:
            self._budget.record(ending)
            self._observer.on_call(self._budget.usage.calls)


class Visit:
    """The scope of one invocation: it leads the actor's model requests to the door."""

    def __init__(self, door: Door, tab: Tab, call: Invocation) -> None:
        self._door, self.tab, self.call = door, tab, call
        self._times_asked: dict[str, Iterator[int]] = {}
        self.tickets: list[int] = []
        """The call that was reserved for the actor, until its first request uses it."""
        self.requests = 0
        self.cut_short: RunStopped | None = None

    @property
    def brief(self) -> Brief | None:
        return self.call.brief

    def request(self, model: Model, messages: Sequence[Message]) -> Reply:
        self.requests += 1
        try:
            return self._door.request(self, model, messages)
        except RunStopped as stop:
            self.cut_short = stop
            raise

    def key_for(self, identity: str, messages: Sequence[Message]) -> str:
        """An actor that asks the same thing again, as one that votes does, gets a new sample."""
        key = digest(self.call.role, identity, messages, self.call.sample)
        return f"{key}-{next(self._times_asked.setdefault(key, itertools.count()))}"

    def take_ticket(self) -> int | None:
        try:
            return self.tickets.pop()
        except IndexError:
            return None
