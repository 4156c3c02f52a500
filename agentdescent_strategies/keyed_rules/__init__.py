"""A playbook with one entry per category."""

AGENTDESCENT_API = 1
