"""Loaders of cases. Each comes from a plugin, imported when its name is first used."""

from functools import partial

from agentdescent.plugins.registry import exported

__getattr__ = partial(exported, __name__)
