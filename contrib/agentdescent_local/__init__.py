"""Models that run on this machine, through transformers."""

AGENTDESCENT_API = 1
