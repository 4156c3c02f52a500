"""The contract suites that every shipped plugin passes, for your own.

Subclass one in a pytest file, and name your plugin:

    class TestMyMethod(AlgorithmContract):
        name = "my_method"

The base classes, their `name` and the methods that they ask you to override are public. Each
`test_` method is a check, and later versions may add checks.
"""

from agentdescent.testing.agents import AgentContract
from agentdescent.testing.hosts import HostContract
from agentdescent.testing.scripted import ScriptedModel
from agentdescent.testing.searches import AlgorithmContract, PolicyContract
from agentdescent.testing.strategies import StrategyContract

__all__ = [
    "AgentContract",
    "AlgorithmContract",
    "HostContract",
    "PolicyContract",
    "ScriptedModel",
    "StrategyContract",
]
