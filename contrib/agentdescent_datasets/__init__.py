"""Readers for case files and Hugging Face data sets."""

AGENTDESCENT_API = 1
