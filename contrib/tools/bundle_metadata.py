"""A hatch metadata hook: the bundle declares the union of what its members declare."""

from __future__ import annotations

import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface

Project = Mapping[str, Any]


class BundleMetadata(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        members = read_members(Path(self.root), self.config["members"])
        metadata["dependencies"] = _union(m.get("dependencies", []) for m in members)
        metadata["optional-dependencies"] = {
            extra: _union(m.get("optional-dependencies", {}).get(extra, []) for m in members)
            for extra in _union(m.get("optional-dependencies", {}) for m in members)
        }
        metadata["scripts"] = _named_once(members, "scripts")
        metadata["entry-points"] = {
            group: _named_once(members, "entry-points", group)
            for group in _union(m.get("entry-points", {}) for m in members)
        }


def read_members(root: Path, patterns: Iterable[str]) -> list[Project]:
    files = sorted(file for pattern in patterns for file in root.glob(f"{pattern}/pyproject.toml"))
    return [tomllib.loads(file.read_text(encoding="utf-8"))["project"] for file in files]


def _union(collections: Iterable[Iterable[str]]) -> list[str]:
    return sorted({item for collection in collections for item in collection})


def _named_once(members: Iterable[Project], *table_path: str) -> dict[str, str]:
    targets: dict[str, str] = {}
    owners: dict[str, str] = {}
    for member in members:
        table = member
        for part in table_path:
            table = table.get(part, {})
        for name, target in table.items():
            if name in owners:
                raise ValueError(
                    f"{name!r} in {'.'.join(table_path)} is declared by both "
                    f"{owners[name]} and {member['name']}: rename one of them"
                )
            owners[name], targets[name] = member["name"], target
    return targets
