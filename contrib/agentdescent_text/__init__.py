"""The text kind: improve a prompt."""

AGENTDESCENT_API = 1
