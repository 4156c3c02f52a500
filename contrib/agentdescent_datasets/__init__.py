"""Readers for case files and Hugging Face data sets."""

from agentdescent_datasets.huggingface import hf_rows
from agentdescent_datasets.reading import read_table

AGENTDESCENT_API = 1

__all__ = ["hf_rows", "read_table"]
