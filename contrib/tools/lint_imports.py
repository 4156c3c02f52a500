"""Run import-linter over every member, so that a new plugin is checked without being listed."""

from __future__ import annotations

import itertools
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

from importlinter.cli import lint_imports

ROOT = Path(__file__).parents[2]

_CONFIG = """\
[importlinter]
root_packages = agentdescent
    {plugins}

[importlinter:contract:core]
name = The core imports no plugin
type = forbidden
source_modules = agentdescent
forbidden_modules =
    {plugins}

[importlinter:contract:plugins]
name = A plugin imports only the plugins that it declares
type = independence
modules =
    {plugins}
unmatched_ignored_imports_alerting = none
ignored_imports =
    {declared}

[importlinter:contract:public]
name = Plugins use only the core's public names
type = forbidden
allow_indirect_imports = true
source_modules =
    {plugins}
forbidden_modules = agentdescent.*
unmatched_ignored_imports_alerting = none
ignored_imports =
    ** -> agentdescent.commands
    ** -> agentdescent.runs
    ** -> agentdescent.testing
    ** -> agentdescent.toolkit
"""


def plugin_packages() -> dict[str, list[str]]:
    """Each plugin's package, and those that it lists as `uses` under `[tool.agentdescent]`."""
    patterns = _tools(ROOT)["hatch"]["metadata"]["hooks"]["custom"]["members"]
    packages = {}
    for file in sorted(file for p in patterns for file in ROOT.glob(f"{p}/__init__.py")):
        name = file.parent.relative_to(ROOT).as_posix().removeprefix("contrib/").replace("/", ".")
        packages[name] = _tools(file.parent).get("agentdescent", {}).get("uses", [])
    return packages


def _tools(folder: Path) -> Any:
    return tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))["tool"]


def main() -> int:
    packages = plugin_packages()
    declared = [
        f"{user}{below} -> {used}{inside}"
        for user, uses in packages.items()
        for used, below, inside in itertools.product(uses, ("", ".**"), ("", ".**"))
    ]
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "importlinter.ini")
        lists = {"plugins": "\n    ".join(packages), "declared": "\n    ".join(declared)}
        config.write_text(_CONFIG.format(**lists), encoding="utf-8")
        return lint_imports(str(config), no_cache=True, no_logo=True)


if __name__ == "__main__":
    sys.exit(main())
