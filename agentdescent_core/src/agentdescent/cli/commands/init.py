from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import click

from agentdescent.cli import options
from agentdescent.cli.terminal import Terminal, with_terminal
from agentdescent.errors import InputError, SpecError
from agentdescent.files import write_back
from agentdescent.spec.drafting import Wishes, draft_job
from agentdescent.spec.model import Spec, load_spec
from agentdescent.spec.preview import preview


@click.command()
@click.argument("path", type=options.PATH)
@click.option("--data", type=options.PATH, required=True, help="JSONL, JSON, CSV, TSV or xlsx.")
@options.out
@options.algorithm
@options.drafting
@with_terminal
def init(terminal: Terminal, path: Path, data: Path, out: Path, force: bool, **wishes: Any) -> None:
    """Write a spec for the prompt or skill at PATH. The columns and the scorer are guessed."""
    job = draft_job(path, data, Wishes(**wishes), out.parent)
    spec, plan = job.spec, preview(job)
    saved = write_spec(spec, out, force=force)

    def show() -> None:
        reason = f": {plan['score_reason']}" if plan["score_reason"] else ""
        terminal.line(f"Wrote {out}, for {path} ({spec.kind}) and {len(job.cases.all)} cases.")
        if saved:
            terminal.line(f"What was there is kept as {saved}.")
        terminal.line(f"Scoring by {plan['score']}{reason}.")
        terminal.warn([*plan["warnings"], *plan["problems"]])
        terminal.line(f"Next: {terminal.command('plan', out)}")

    terminal.emit({"path": str(out), "spec": spec.fields(), **plan}, show)


def write_spec(spec: Spec, out: Path, *, force: bool) -> Path | None:
    """Write a spec. Returns the backup of a different file that was there."""
    text = json.dumps(spec.fields(), indent=2, ensure_ascii=False) + "\n"
    if out.is_dir():
        raise InputError(f"{out} is a folder. Give --out a file name.")
    if out.exists() and not force:
        try:
            load_spec(out)
        except SpecError:
            raise InputError(f"{out} exists, and is not a spec. Choose another --out.") from None
    differs = out.exists() and out.read_bytes() != text.encode(errors="replace")
    return write_back(out, text, backup=differs)
