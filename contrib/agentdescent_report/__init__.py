"""One self-contained page about a run, a comparison or a campaign."""

AGENTDESCENT_API = 1
