from __future__ import annotations

import tempfile
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from agentdescent.cli import options
from agentdescent.cli.result_view import show_result
from agentdescent.cli.running import drive_here, exit_code, ready_plan
from agentdescent.cli.terminal import Terminal, with_terminal
from agentdescent.errors import InputError
from agentdescent.plugins.registry import plugin, registry
from agentdescent.result import EvolutionResult
from agentdescent.runs.reports import summary
from agentdescent.runs.store import Store
from agentdescent.spec.drafting import adjusted
from agentdescent.spec.job import compose
from agentdescent.spec.model import load_spec


@click.command()
@options.algorithm
@options.params
@click.option("--dir", "folder", type=options.PATH, help="Keep the example and its run here.")
@with_terminal
def demo(terminal: Terminal, folder: Path | None, algorithm: str | None, **flags: Any) -> int:
    """Run the real loop on a small skill, offline. Only the model is replaced, by a program."""
    own = algorithm and registry().find(algorithm, "demos")
    write = own.value if own else plugin("demos", "default")
    with nullcontext(_empty(folder)) if folder else tempfile.TemporaryDirectory() as name:
        terminal.store = terminal.store or Path(name)
        job = compose(adjusted(load_spec(write(Path(name))), algorithm=algorithm, **flags))
        ready_plan(job)
        terminal.line(job.spec.name or "")
        run = Store(terminal.store).create(job)
        drive_here(terminal, run, {})
        document, result = summary(run), run.result()
    if document["error"]:
        terminal.error(document["error"])
    terminal.emit(document, lambda: _show(terminal, result, document.get("diff", "")))
    return exit_code(document["state"])


def _empty(folder: Path) -> str:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is in use. Give --dir a new or empty folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot create {folder}: {error.strerror}.") from None
    return str(folder)


def _show(terminal: Terminal, result: EvolutionResult | None, diff: str) -> None:
    if result is None:
        return
    show_result(terminal, result, diff)
    if result.final_reward is None:
        return
    changes = result.file_changes if result.file_changes is not None else result.state
    learned = ", ".join(f"{name} -> {(text or '').strip()!r}" for name, text in changes.items())
    terminal.line()
    terminal.line(f"held-out reward: {result.final_reward:.3f} outcomes: {result.outcomes()}")
    terminal.line(f"what it learned: {learned or 'nothing'}")
