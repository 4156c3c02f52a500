from __future__ import annotations

import click

from agentdescent.cli import COMMANDS
from agentdescent.cli.terminal import Terminal, with_terminal
from agentdescent.plugins.registry import Entry, registry


@click.command()
@with_terminal
def plugins(terminal: Terminal) -> None:
    """List every plugin found, with its package and version, or why it did not load."""
    found = [
        {"hook": entry.hook, "name": entry.name, **vars(entry.origin), "error": _error(entry)}
        for entry in registry().entries()
    ]

    def show() -> None:
        rows = [
            (p["hook"], p["name"], f"{p['package']} {p['version']}", p["error"] or p["target"])
            for p in found
        ]
        terminal.table(rows, ["hook", "name", "package", "from, or why it did not load"])

    terminal.emit({"plugins": found}, show)


def _error(entry: Entry) -> str | None:
    is_taken = entry.hook == "commands" and entry.name in COMMANDS
    return "a built-in command has this name" if is_taken else entry.error
