"""The reflector for a folder of files."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

from agentdescent import Completion, InputError, State, Task, current_brief
from agentdescent_reflection.echoes import refuse_echo
from agentdescent_reflection.failure import Failure
from agentdescent_reflection.replies import answer_in, declines
from agentdescent_reflection.wording import repair_request, standard_request


class TreeStrategy(Protocol):
    """What is needed of a strategy such as `FileTree`."""

    @property
    def proposal_form(self) -> str: ...

    def parse(self, rendered: str, /) -> State: ...

    def why_not(self, state: State, proposal: str, /) -> str | None: ...


@dataclass(frozen=True)
class TreeReflector:
    """A `propose` function. It is a class so that it can be pickled."""

    complete: Completion
    strategy: TreeStrategy
    show_meta: bool

    def __call__(self, rendered: str, task: Task, output: str, reward: float) -> str | None:
        failure = Failure(rendered, task, output, reward, current_brief(), self.show_meta)
        request = standard_request(failure.fields(), self.strategy.proposal_form)
        proposal = self._ask(request, failure)
        if proposal and (reason := self.strategy.why_not(self.strategy.parse(rendered), proposal)):
            return self._ask(repair_request(request, proposal, reason), failure)
        return proposal

    def _ask(self, request: str, failure: Failure) -> str | None:
        answer = answer_in(self.complete(request))
        if declines(answer):
            return None
        refuse_echo(answer, failure, self.strategy.proposal_form)
        return answer


def tree_reflector(
    complete: Completion, *, strategy: TreeStrategy, show_meta: bool = True
) -> TreeReflector:
    """A `propose` function that edits files. A reply that `strategy` refuses gets one more try."""
    if missing := [n for n in ("proposal_form", "parse", "why_not") if not hasattr(strategy, n)]:
        raise InputError(
            f"tree_reflector needs a strategy such as FileTree, but {type(strategy).__name__} "
            f"has no {', '.join(missing)}. Use reflector for a prompt or for rules."
        )
    return TreeReflector(complete, strategy, show_meta)
