"""The router domain's names. `Task` here is `RouterTask`, not the engine's."""

from typing import Any

from agentdescent.plugins.registry import exported


def __getattr__(name: str) -> Any:
    return exported(__name__, "RouterTask" if name == "Task" else name)
