"""One value, such as a prompt."""

AGENTDESCENT_API = 1
