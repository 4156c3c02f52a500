"""A folder of text files, with one key per path."""

AGENTDESCENT_API = 1
