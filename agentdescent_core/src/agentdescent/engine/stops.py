"""Why work ends early."""

from __future__ import annotations


class RunStopped(BaseException):
    """Unwinds actors and policies. Not an `Exception`, so that theirs do not swallow it."""

    def __init__(self, reason: str, error: str | None = None) -> None:
        super().__init__(error or reason)
        self.reason = reason
        self.error = error


class OutOfBudget(RunStopped):
    """This piece of work cannot be paid for. What was set aside for later work still can."""
