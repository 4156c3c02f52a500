"""One value, such as a prompt."""

from __future__ import annotations

import ast
import json
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from agentdescent import Diff, State
from agentdescent.toolkit import apply_diffs, prose_patches, with_line_ends_of

AGENTDESCENT_API = 1

__all__ = ["SingleSlot"]


@dataclass(frozen=True)
class SingleSlot:
    """Each proposal is the whole new value. `split` finds the separate changes inside it."""

    initial_value: str = ""
    key: str = "value"
    min_chars: int = 1

    whole_value = True
    proposal_form = (
        "Reply with the whole new text, and nothing else. It replaces the current text, "
        "so keep word for word every part that you do not mean to change."
    )

    @cached_property
    def is_code(self) -> bool:
        """Whether the start is a Python program. A line of prose can parse, but defines nothing."""
        try:
            with warnings.catch_warnings(action="ignore"):
                body = ast.parse(self.initial_value).body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return False
        return any(not isinstance(node, ast.Expr | ast.AnnAssign) for node in body)

    def initial(self) -> State:
        return {self.key: self.initial_value}

    def render(self, state: State) -> str:
        return state.get(self.key, "")

    def to_diff(
        self, state: State, proposal: str, author: str, base_version: int, target: str
    ) -> Diff | None:
        if self.why_not(state, proposal):
            return None
        value = _laid_out_like(self.render(state) or self.initial_value, proposal)
        return Diff.of({self.key: value}, target=target, author=author)

    def why_not(self, state: State, proposal: str) -> str | None:
        if len(proposal.strip()) < self.min_chars:
            return f"The text is too short: it needs {self.min_chars} or more characters."
        if _bare(proposal) == _bare(self.render(state)):
            return "The text is the same as the current one."
        return None

    def split(self, state: State, diff: Diff) -> list[Diff]:
        """One diff per idea that was added, reworded or removed."""
        patches = list(diff.patches)
        if diff.ops and (
            self.is_code or any(map(_is_json, [self.render(state), *diff.ops.values()]))
        ):
            return [diff]  # Half of such a rewrite would not parse.
        if diff.ops:
            old, new = state.get(self.key), diff.ops.get(self.key)
            if old is None or new is None or diff.keys != {self.key}:
                return [diff]
            patches = prose_patches(self.key, old, new)
        parts = [Diff.of(patches=[p], target=diff.target, author=diff.author) for p in patches]
        return parts or [diff]

    def compose(self, state: State, diffs: Sequence[Diff]) -> State:
        """Patches that a card writes itself do not know the text's line ends."""
        composed = apply_diffs(state, diffs)
        if composed.get(self.key) not in (None, state.get(self.key)):
            composed[self.key] = with_line_ends_of(self.render(state), composed[self.key])
        return composed


def _is_json(text: str | None) -> bool:
    try:
        return isinstance(json.loads(text or ""), dict | list)
    except (ValueError, RecursionError):
        return False


def _bare(text: str) -> str:
    return text.strip().replace("\r\n", "\n")


def _laid_out_like(current: str, proposal: str) -> str:
    """Replies lose a file's line ends and outer whitespace, which would show as changes."""
    text = with_line_ends_of(current, _bare(proposal))
    body_end = len(current.rstrip())
    return current[: body_end - len(current.strip())] + text + current[body_end:]
