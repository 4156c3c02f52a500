"""Benchmarks. Each prints ratios or scores that were measured in one run."""
