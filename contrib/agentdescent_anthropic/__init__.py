"""Claude models on the Anthropic API."""

AGENTDESCENT_API = 1
