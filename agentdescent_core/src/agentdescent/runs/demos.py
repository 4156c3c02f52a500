"""A complete run on a small example, offline."""

from __future__ import annotations

import contextlib
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from agentdescent.errors import InputError
from agentdescent.plugins.registry import plugin, registry
from agentdescent.runs.driving import drive
from agentdescent.runs.planning import ready_plan
from agentdescent.runs.reports import summary
from agentdescent.runs.store import Store, StoredRun
from agentdescent.spec.drafting import adjusted
from agentdescent.spec.job import compose
from agentdescent.spec.model import load_spec


def demo(algorithm: str | None = None) -> dict[str, Any]:
    """Run a card's example on the main thread, and keep nothing. Returns what `show` does."""
    with demo_run(algorithm, {}, None, None) as run:
        drive(run, {})
        return summary(run)


@contextlib.contextmanager
def demo_run(
    algorithm: str | None, params: Mapping[str, Any], folder: Path | None, store: Path | None
) -> Iterator[StoredRun]:
    """The example's run, ready to be driven. Without a `folder`, the example is temporary."""
    own = algorithm and registry().find(algorithm, "demos")
    write = own.value if own else plugin("demos", "default")
    place = contextlib.nullcontext(_empty(folder)) if folder else tempfile.TemporaryDirectory()
    with place as name:
        job = compose(adjusted(load_spec(write(Path(name))), algorithm=algorithm, param=params))
        ready_plan(job)
        yield Store(store or Path(name)).create(job)


def _empty(folder: Path) -> str:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is in use. Give --dir a new or empty folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot create {folder}: {error.strerror}.") from None
    return str(folder)
