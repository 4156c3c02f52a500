"""Read a folder's text files."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from agentdescent import InputError
from agentdescent.toolkit import holds_secrets, user_path

_SKIPPED = frozenset(
    {".git", ".hg", ".svn", ".venv", ".tox", ".nox", "node_modules"}
    | {"__pycache__", ".cache", ".hypothesis", ".mypy_cache", ".pytest_cache", ".ruff_cache"}
)
_SNIFFED_BYTES = 8192


def load_tree(path: str | os.PathLike[str]) -> dict[str, str]:
    """The UTF-8 text files under `path`, by relative POSIX path, with their line ends.

    Version control, caches, installed packages, binaries, symlinks and `.env` files are left out.
    """
    root = user_path(path)
    try:
        if not root.is_dir():
            problem = "is a file, not a folder" if root.exists() else "does not exist"
            raise InputError(f"{root} {problem}. Give the folder that holds the files.")
        texts = {file.relative_to(root).as_posix(): _text_of(file) for file in _files(root)}
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None
    return {name: text for name, text in sorted(texts.items()) if text is not None}


def _files(folder: Path) -> Iterator[Path]:
    for entry in folder.iterdir():
        if entry.name in _SKIPPED or entry.is_symlink() or holds_secrets(entry.name):
            continue
        if entry.is_dir():
            yield from _files(entry)
        elif entry.is_file():
            yield entry


def _text_of(file: Path) -> str | None:
    with file.open("rb") as stream:
        data = stream.read(_SNIFFED_BYTES)
        if b"\0" not in data:  # A large binary is never read whole.
            data += stream.read()
    try:
        return None if b"\0" in data else data.decode()
    except UnicodeDecodeError:
        return None
