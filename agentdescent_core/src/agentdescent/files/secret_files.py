"""Files of secrets, such as `.env`. No version holds them, so they never reach the store."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from agentdescent.errors import InputError

_NAMES = frozenset([".env", ".envrc", ".netrc", ".npmrc", ".pypirc"])
_TEMPLATES = (".example", ".sample", ".template")


def holds_secrets(name: str) -> bool:
    """Whether a file of this name, such as `.env`, must be neither stored nor shown."""
    return name in _NAMES or (name.startswith(".env.") and not name.endswith(_TEMPLATES))


def refuse_secrets(names: Iterable[str]) -> None:
    """No backup holds such a file, so it is never written over."""
    for name in names:
        if any(map(holds_secrets, name.split("/"))):
            raise InputError(
                f"The result writes {name}, a file of secrets. Nothing was written. "
                "Copy the other changes from its diff."
            )


def link_secrets(folder: Path, copy: Path) -> None:
    """Let a copy reach the folder's secrets without holding them, since its scripts need them."""
    try:
        for secret in _secrets_in(folder):
            link = copy / secret.relative_to(folder)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(secret)
    except OSError as error:
        raise InputError(f"Cannot write {copy}: {error.strerror}.") from None


def remove_secrets(copy: Path) -> None:
    for secret in _secrets_in(copy):
        if secret.is_dir() and not secret.is_symlink():
            shutil.rmtree(secret)
        else:
            secret.unlink()


def _secrets_in(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        yield from (Path(parent, name) for name in (*folders, *files) if holds_secrets(name))
        folders[:] = [name for name in folders if name != ".git" and not holds_secrets(name)]
