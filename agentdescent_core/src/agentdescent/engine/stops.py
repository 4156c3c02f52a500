"""Why work ends early."""

from __future__ import annotations

from collections.abc import Iterable


class RunStopped(BaseException):
    """Unwinds actors and policies. Not an `Exception`, so that theirs do not swallow it."""

    def __init__(self, reason: str, error: str | None = None) -> None:
        super().__init__(error or reason)
        self.reason = reason
        self.error = error


class OutOfBudget(RunStopped):
    """This piece of work cannot be paid for. What was set aside for later work still can."""


def gravest(errors: Iterable[BaseException]) -> BaseException:
    """The first cause among errors that came together: a stop may only follow from another."""
    return min(errors, key=lambda e: (isinstance(e, RunStopped), isinstance(e, OutOfBudget)))
