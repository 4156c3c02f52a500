"""Runnable examples: `python -m examples.NAME` in an editable install."""
