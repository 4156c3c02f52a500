"""Ways to share the work between workers. Plugins add to `DataParallel`."""

from functools import partial

from agentdescent.plugins.registry import exported
from agentdescent.sharing import DataParallel, Lease, Parallelism

__all__ = ["DataParallel", "Lease", "Parallelism"]
__getattr__ = partial(exported, __name__)
