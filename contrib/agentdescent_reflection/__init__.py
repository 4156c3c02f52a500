"""Proposals from a model that reflects on a failure."""

AGENTDESCENT_API = 1
