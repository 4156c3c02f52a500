"""Find a reward by name."""

from __future__ import annotations

from collections.abc import Callable

from agentdescent import InputError, Score, Scorer, Task, plugin

Reward = Callable[[Task, str], Score]


def scorer(name_or_callable: str | Scorer | Reward) -> Reward:
    """The reward that any installed plugin offers under this name. A callable is returned as is."""
    found = name_or_callable
    if isinstance(found, str):
        offered: Scorer = plugin("scorers", found)
        return offered.score
    if isinstance(found, Scorer):
        return found.score
    if not callable(found):
        raise InputError(f"A scorer is a name or a function of (task, output), not {found!r}.")
    return found
