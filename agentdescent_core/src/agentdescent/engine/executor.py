"""Where actors run. The budget, the cache and the journal stay with the driver."""

from __future__ import annotations

import threading
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

from agentdescent.scope import SCOPE, WORKING, Scope

if TYPE_CHECKING:
    import asyncio


class Executor(Protocol):
    def start(self, actors: Mapping[str, Callable[..., Any]], slots: int) -> Crew:
        """Get ready for one run, or raise `InputError`. `actors` are named as in `evolve()`."""


class Crew(Protocol):
    """What runs the actors of one run."""

    def call(self, function: Callable[..., Any], args: Sequence[Any], scope: Scope) -> Any:
        """Run a function to its end, so that the model requests that it makes go to `scope`.

        Up to `slots` threads call this at once. A function that is none of the run's `actors` is
        a policy's or the engine's, and must run in this process. `WorkerLost` has the call redone.
        """

    def close(self) -> None:
        """End whatever is still running."""


class Threads:
    """Actors run in this process. `async def` ones share one event loop, as their clients must."""

    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._lock = threading.Lock()

    def start(self, actors: Mapping[str, Callable[..., Any]], slots: int) -> Crew:
        return self

    def call(self, function: Callable[..., Any], args: Sequence[Any], scope: Scope) -> Any:
        token = SCOPE.set(scope)
        WORKING[key := object()] = scope
        try:
            value = function(*args)
            return self._await(value) if hasattr(value, "__await__") else value
        finally:
            del WORKING[key]
            SCOPE.reset(token)

    def close(self) -> None:
        if self._loop is not None:
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._loop = None

    def _await(self, awaitable: Awaitable[Any]) -> Any:
        import asyncio

        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=_serve, args=[self._loop], daemon=True).start()
        value, error = asyncio.run_coroutine_threadsafe(_outcome(awaitable), self._loop).result()
        if error is not None:
            raise error
        return value


async def _outcome(awaitable: Awaitable[Any]) -> tuple[Any, BaseException | None]:
    # Returned, not raised: a KeyboardInterrupt would end the loop with others still waiting.
    try:
        return await awaitable, None
    except BaseException as error:
        return None, error


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    loop.run_forever()
    loop.close()
