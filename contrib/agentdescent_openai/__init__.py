"""Models behind any OpenAI-compatible endpoint."""

AGENTDESCENT_API = 1
