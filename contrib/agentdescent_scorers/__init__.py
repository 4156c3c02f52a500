"""Scorers: string and number matches, JSON fields, a model judge, a command."""

AGENTDESCENT_API = 1
