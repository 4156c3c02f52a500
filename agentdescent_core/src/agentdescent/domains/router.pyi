from agentdescent_router import *  # noqa: F403
from agentdescent_router import RouterTask

Task = RouterTask
