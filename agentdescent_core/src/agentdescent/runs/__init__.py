"""Stored runs: start, follow, stop, resume, apply and undo them.

The command line is a thin layer over these modules, whose reports are JSON values.
"""
