"""How a spec of the skill_dir kind becomes a run."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from agentdescent import Kind, Setup, Spec, SpecError, placeholders, plugin
from agentdescent_workspaces.runner import DEFAULT_PROMPT, tree_runner

_TREE_FIELDS = ("editable", "frozen", "max_files_per_diff")


def is_skill(path: Path) -> bool:
    return (path / "SKILL.md").is_file()


def compose(spec: Spec, agent: Any, reflect: Any) -> Setup:
    folder = spec.path(spec.target).resolve()
    if not is_skill(folder):
        raise SpecError(f"target: {folder} is no folder with a SKILL.md. Check the path.")
    options = {name: value for name in _TREE_FIELDS if (value := getattr(spec, name)) is not None}
    strategy = plugin("strategies", "FileTree")(plugin("exports", "load_tree")(folder), **options)
    template = spec.prompt_template or DEFAULT_PROMPT
    layout = spec.layout or f".claude/skills/{folder.name}"
    runner = tree_runner(agent, layout=layout, prompt_template=template, source=folder)
    return Setup(
        strategy=strategy,
        run=runner,
        propose=plugin("exports", "tree_reflector")(reflect, strategy=strategy),
        request=runner.request,
        target=folder,
        variables=[name for name in placeholders(template) if name not in ("prompt", "folder")],
        needs_prompt="prompt" in placeholders(template),
    )


SKILL_DIR = Kind(
    name="skill_dir",
    summary="A skill: a folder with a SKILL.md",
    claims=is_skill,
    compose=compose,
    fields=[*_TREE_FIELDS, "layout", "prompt_template"],
)
