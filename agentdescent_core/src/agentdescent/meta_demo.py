"""The offline domain of `meta-campaign init --demo`. It comes from a plugin, on first use."""

from typing import Any

from agentdescent.plugins.registry import exported

__all__ = [
    *("inner_propose", "inner_strategy", "problems", "propose", "reward"),
    *("run", "slot_spec", "tasks_for", "val_problems"),
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(exported(__name__, "meta-demo"), name)
