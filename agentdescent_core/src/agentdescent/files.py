"""Read users' files, and write them so that a crash never leaves half of one."""

from __future__ import annotations

import itertools
import os
import shutil
import uuid
from collections.abc import Mapping
from pathlib import Path

from agentdescent.errors import InputError


def write_atomically(path: Path, content: bytes) -> None:
    """Replace the file in one step, keeping its mode, and writing through a symlink."""
    path = path.resolve()
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    except OSError as error:
        if draft.exists():
            draft.unlink()
        raise InputError(f"Cannot write {path}: {error.strerror}. It is unchanged.") from None


def read_text(path: Path) -> str:
    """A user's text file, with its line ends as they are and without a byte-order mark."""
    try:
        content = path.read_bytes()
        return content.decode(
            "utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
        )
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: this is not UTF-8 text. Save it as UTF-8."
        ) from None


def write_back(path: Path, content: str | Mapping[str, str | None], *, backup: bool) -> Path | None:
    """Write a text to a file, or changes into a folder. Returns the backup, if one was made."""
    if isinstance(content, str):
        changes: dict[Path, str | None] = {path: content}
    else:
        changes = {inside(path, name): text for name, text in content.items()}
    saved = _copy_aside(path) if backup and path.exists() else None
    for file, text in changes.items():
        if text is None:
            file.unlink(missing_ok=True)
        else:
            write_atomically(file, text.encode())
    return saved


def inside(folder: Path, name: str) -> Path:
    """The path of `name` in `folder`. Refuses one that leaves it, or passes through a symlink."""
    path = folder.resolve() / name
    if path.resolve() != path or not path.is_relative_to(folder.resolve()):
        raise InputError(
            f"{name} leads out of {folder}, or through a symlink. Nothing was written."
        )
    return path


def _copy_aside(path: Path) -> Path:
    path = path.resolve()
    names = (f"{path.name}.bak{number or ''}" for number in itertools.count())
    copy = next(path.with_name(n) for n in names if not os.path.lexists(path.with_name(n)))
    try:
        if path.is_dir():
            shutil.copytree(path, copy, symlinks=True)
        else:
            shutil.copy2(path, copy)
    except OSError as error:
        raise InputError(f"Cannot back up {path}: {error}. Nothing was written.") from None
    return copy
