"""Proposals from a model that reflects on a failure."""

from agentdescent_reflection.agent import LLMAgent
from agentdescent_reflection.for_text import reflector
from agentdescent_reflection.for_trees import tree_reflector

AGENTDESCENT_API = 1

__all__ = ["LLMAgent", "reflector", "tree_reflector"]
