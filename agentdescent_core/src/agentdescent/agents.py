"""The provider layer. Each provider is a plugin, imported when its name is first used."""

from functools import partial

from agentdescent.models import Completion, Model, Reply
from agentdescent.plugins.registry import exported

__all__ = ["Completion", "Model", "Reply"]
__getattr__ = partial(exported, __name__)
