"""Run an agent on a task, in a workspace that holds one version of a folder."""

from __future__ import annotations

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from agentdescent import InputError, Task, WorkspaceAgent, fill, plugin

DEFAULT_LAYOUT = ".claude/skills/skill"
DEFAULT_PROMPT = "Follow the instructions in {folder} to do this task.\n\n{prompt}"


@dataclass(frozen=True)
class TreeRunner:
    agent: WorkspaceAgent
    layout: str
    prompt_template: str
    source: Path | None
    evolving: frozenset[str]
    """The files of `source` that the rendered tree speaks for, even when it has deleted them."""

    def request(self, rendered: str, task: Task) -> str:
        values = {**task.meta.get("inputs", {}), "prompt": task.prompt, "folder": self.layout}
        return fill(self.prompt_template, values)

    def __call__(self, rendered: str, task: Task) -> str:
        files = plugin("strategies", "FileTree").parse(rendered)
        with tempfile.TemporaryDirectory(
            prefix="agentdescent-", ignore_cleanup_errors=True
        ) as name:
            workspace = Path(name)
            self._lay_out(workspace / self.layout, files)
            return self.agent.in_workspace(workspace)(self.request(rendered, task))

    def _lay_out(self, folder: Path, files: dict[str, str]) -> None:
        if self.source is not None:
            # Links are copied as their content, so that nothing leads back to the user's files.
            shutil.copytree(self.source, folder, ignore=_skipped, dirs_exist_ok=True)
        for name in self.evolving - files.keys():
            (folder / name).unlink(missing_ok=True)
        for name, text in files.items():
            _write(folder / name, text.encode())


def _skipped(folder: str, names: list[str]) -> set[str]:
    """Version control, caches, and links that dangle or lead round in a circle."""
    here = Path(folder).resolve()
    dead_ends = {
        name
        for name in names
        if not (here / name).exists() or here.is_relative_to((here / name).resolve())
    }
    return {".git", "__pycache__", *dead_ends}


def _write(file: Path, content: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    if file.exists():
        if file.read_bytes() == content:
            return
        file.chmod(file.stat().st_mode | 0o200)
    file.write_bytes(content)


def tree_runner(
    agent: object,
    *,
    layout: str = DEFAULT_LAYOUT,
    prompt_template: str = DEFAULT_PROMPT,
    source: Path | None = None,
) -> TreeRunner:
    """A `run` for a `FileTree`: each rollout gets a fresh folder, with the tree at `layout`.

    `source` is the folder that the tree was loaded from. It supplies binaries and file modes.
    """
    if not isinstance(agent, WorkspaceAgent):
        raise InputError(
            "A folder needs an agent that can read files, such as command:PROGRAM or cli_agent(). "
            "A model behind an API cannot."
        )
    place = PurePosixPath(layout)
    if place.is_absolute() or ".." in place.parts:
        raise InputError(f"layout must be a path inside the workspace, not {layout!r}.")
    evolving = frozenset(plugin("exports", "load_tree")(source)) if source else frozenset()
    return TreeRunner(agent, layout, prompt_template, source, evolving)
