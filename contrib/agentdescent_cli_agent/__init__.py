"""Any program as an agent."""

AGENTDESCENT_API = 1
