"""Cooperative scheduling: all policy code runs on one thread, while model calls run on many.

A strand is a line of work that gives way when it waits. In order, strands resume as they began
to wait, whichever call finishes first, so a run does not depend on timing. Out of order, they
resume as their calls finish.
"""

from __future__ import annotations

import contextvars
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

from greenlet import getcurrent, greenlet

from agentdescent.engine.stops import OutOfBudget

T = TypeVar("T")


class Strands:
    def __init__(self, *, in_order: bool) -> None:
        self._in_order = in_order
        self._ready: SimpleQueue[tuple[greenlet, Sequence[Future[Any]]]] = SimpleQueue()
        self._scheduler = getcurrent()
        self._thread = threading.get_ident()

    def run(self, main: Callable[[], T]) -> T:
        """Run `main` as the first strand, to its end."""
        outcome = self._spawn(main, lambda: None)
        while not outcome.done():
            strand, awaited = self._ready.get()
            for future in awaited:
                future.exception()
            strand.switch()
        return outcome.result()

    @property
    def here(self) -> bool:
        """Whether the caller is a strand, and so may wait."""
        return threading.get_ident() == self._thread

    def wait(self, futures: Sequence[Future[Any]]) -> None:
        """Give way until they are done. It always gives way, so a cache hit changes no order."""
        strand = getcurrent()
        if self._in_order or not futures:
            self._ready.put((strand, futures))
        else:
            _when_all_done(futures, lambda: self._ready.put((strand, ())))
        self._scheduler.switch()

    def gather(self, functions: Sequence[Callable[[], T]]) -> list[T]:
        """Run each as a strand. All of them finish before the gravest exception is raised."""
        if len(functions) <= 1:
            return [contextvars.copy_context().run(function) for function in functions]
        finished, left = Signal(self), len(functions)

        def count_down() -> None:
            nonlocal left
            left -= 1
            if not left:
                finished.notify()

        outcomes = [self._spawn(function, count_down) for function in functions]
        finished.wait()
        if errors := [error for outcome in outcomes if (error := outcome.exception())]:
            raise min(errors, key=lambda error: isinstance(error, OutOfBudget))
        return [outcome.result() for outcome in outcomes]

    def _spawn(self, function: Callable[[], T], then: Callable[[], None]) -> Future[T]:
        outcome: Future[T] = Future()

        def body() -> None:
            try:
                outcome.set_result(function())
            except BaseException as error:
                outcome.set_exception(error)
            then()

        strand = greenlet(body, self._scheduler)
        strand.gr_context = contextvars.copy_context()
        self._ready.put((strand, ()))
        return outcome


class Signal:
    """Lets strands sleep until another says that something has changed."""

    def __init__(self, strands: Strands) -> None:
        self._strands = strands
        self._sleepers: list[greenlet] = []

    def wait(self) -> None:
        self._sleepers.append(getcurrent())
        self._strands._scheduler.switch()

    def notify(self) -> None:
        sleepers, self._sleepers = self._sleepers, []
        for strand in sleepers:
            self._strands._ready.put((strand, ()))


def _when_all_done(futures: Sequence[Future[Any]], then: Callable[[], None]) -> None:
    lock, left = threading.Lock(), len(futures)

    def count_down(_: object) -> None:
        nonlocal left
        with lock:
            left -= 1
            if not left:
                then()

    for future in futures:
        future.add_done_callback(count_down)
