"""The router domain's merging systems and their control, which are adapters over `evolve()`."""

from functools import partial

from agentdescent.plugins.registry import exported

__getattr__ = partial(exported, __name__)
