"""What code can learn about the run that called it, without being passed anything."""

from __future__ import annotations

from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from agentdescent.models import Message, Model, Reply


@dataclass(frozen=True)
class Brief:
    """What a proposer should know beyond its four arguments."""

    feedback: str = ""
    trace: str = ""
    allowed_answers: Sequence[str] = ()
    """The labels of the train split, when its golds form a small set."""
    proposal_form: str = ""
    whole_value: bool = False
    """Whether the strategy reads a proposal as the whole new text."""
    turned_down: Sequence[str] = ()
    """Recent edits written from this task that did not stay, each with the reason."""


class Scope(Protocol):
    """One piece of a run's work. Model requests made inside it pass the run's door."""

    @property
    def brief(self) -> Brief | None: ...

    def request(self, model: Model, messages: Sequence[Message]) -> Reply: ...


SCOPE: ContextVar[Scope | None] = ContextVar("agentdescent_scope", default=None)

# A thread that an actor starts does not inherit SCOPE. Its requests still have to be counted.
WORKING: dict[Scope, None] = {}


def current_scope() -> Scope | None:
    return SCOPE.get() or next(reversed(list(WORKING)), None)


def current_brief() -> Brief:
    """Inside a `propose` call, what the run knows about the failure. Elsewhere, an empty brief."""
    scope = SCOPE.get()
    return (scope.brief if scope else None) or Brief()
