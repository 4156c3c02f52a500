"""What a worker does in the router domain: run a cluster, score it, and propose."""

from functools import partial

from agentdescent.plugins.registry import exported

__getattr__ = partial(exported, __name__)
