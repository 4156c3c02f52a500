"""Improve prompts, skills and agents against your own examples.

Names load on first use: the core's from `_public`, and plugins' through the registry.
"""

from __future__ import annotations

import importlib
from typing import Any

__version__ = "0.9.0"


def __getattr__(name: str) -> Any:
    if name.startswith("_") and name != "__all__":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    core = importlib.import_module("agentdescent._public")
    if name == "__all__" or name in core.__all__:
        return getattr(core, name)
    return importlib.import_module("agentdescent.plugins.registry").exported(__name__, name)


def __dir__() -> list[str]:
    return list(__getattr__("__all__"))
