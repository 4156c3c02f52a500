"""Run import-linter over every member, so that a new plugin is checked without being listed."""

from __future__ import annotations

import sys
import tempfile
import tomllib
from pathlib import Path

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
name = No plugin imports another
type = independence
modules =
    {plugins}

[importlinter:contract:public]
name = Plugins use only the core's public names
type = forbidden
allow_indirect_imports = true
source_modules =
    {plugins}
forbidden_modules = agentdescent.*
"""


def plugin_packages() -> list[str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    patterns = project["tool"]["hatch"]["metadata"]["hooks"]["custom"]["members"]
    files = (file for pattern in patterns for file in ROOT.glob(f"{pattern}/__init__.py"))
    folders = (file.parent.relative_to(ROOT).as_posix() for file in files)
    return sorted(folder.removeprefix("contrib/").replace("/", ".") for folder in folders)


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "importlinter.ini")
        config.write_text(
            _CONFIG.format(plugins="\n    ".join(plugin_packages())), encoding="utf-8"
        )
        return lint_imports(str(config), no_cache=True, no_logo=True)


if __name__ == "__main__":
    sys.exit(main())
