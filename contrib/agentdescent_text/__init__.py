"""The text kind: improve a prompt."""

from agentdescent_text.kind import KIND

AGENTDESCENT_API = 1

__all__ = ["KIND"]
