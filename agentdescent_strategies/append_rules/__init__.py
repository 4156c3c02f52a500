"""A playbook of lessons that only grows."""

AGENTDESCENT_API = 1
