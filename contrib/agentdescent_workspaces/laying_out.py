"""Make a fresh copy of a folder, as one candidate would have it."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from agentdescent import InputError
from agentdescent.toolkit import holds_secrets, matches_glob, secrets_in, user_path
from agentdescent_strategies.file_tree import load_tree
from agentdescent_strategies.file_tree.listing import Parser
from agentdescent_workspaces.copying import copy_file, write_file

_NOT_COPIED = frozenset([".git", ".hg", ".svn", "__pycache__"])
_SETTING = re.compile(r"""(\w+)[ \t]*=[ \t]*["']?([^\s"']+)""")
_SHORTEST_CREDENTIAL = 8


@dataclass(frozen=True)
class _Entry:
    name: str
    origin: str
    mode: int
    link: str | None = None
    """Where it leads, for a link that stays inside the folder."""
    content: bytes | None = None
    """A file's, once it has travelled to where its origin may not be."""

    def __reduce__(self) -> tuple[Any, ...]:
        content = self.read() if stat.S_ISREG(self.mode) else None
        return _Entry, (self.name, self.origin, self.mode, self.link, content)

    def read(self) -> bytes:
        return Path(self.origin).read_bytes() if self.content is None else self.content


class Blueprint:
    """A folder as it was at the start. Nothing in a copy of it leads back to the user's files.

    `frozen` and `hidden` hold globs. No copy and no candidate has a hidden file, such as the cases
    with their golds. Files of secrets, such as `.env`, are copied only with `secrets`.
    """

    def __init__(
        self,
        source: Path | None,
        frozen: Iterable[str] = (),
        *,
        hidden: Iterable[str] = (),
        secrets: bool = False,
    ) -> None:
        self.source = None if source is None else user_path(source).resolve()
        self.frozen = (frozen,) if isinstance(frozen, str) else tuple(frozen)
        self.hidden = (hidden,) if isinstance(hidden, str) else tuple(hidden)
        self._secrets = secrets
        texts = load_tree(self.source) if self.source else {}
        self.start = {name: text for name, text in texts.items() if name in self._names}
        """The text files that a candidate speaks for, even by deleting them."""
        self.parse = Parser(self.start)
        """As `FileTree.parse`, and quicker for a tree that is much like the start."""

    def __getstate__(self) -> dict[str, Any]:
        """A copy holds the whole folder, and so needs no disk of ours."""
        return {**vars(self), "_entries": self._entries}

    def lay_out(self, folder: Path, files: Mapping[str, str]) -> None:
        """Fill `folder`, which is new or empty, with the candidate's `files` and all the rest."""
        changes = self._changes(files)
        folder.mkdir(parents=True, exist_ok=True)
        emptied = _emptied(changes, self._entries)
        for entry in self._entries:
            if entry.name not in changes and entry.name not in emptied:
                _reproduce(entry, f"{folder}/{entry.name}")
        for name, text in changes.items():
            if text is not None:
                old = self._names.get(name)
                is_file = old is not None and stat.S_ISREG(old.mode)
                write_file(folder, name, text.encode(), old.mode if old and is_file else None)

    @cached_property
    def credentials(self) -> list[str]:
        """The keys and tokens in the files of secrets that a copy holds."""
        found = []
        for entry in self._entries:
            if stat.S_ISREG(entry.mode) and holds_secrets(entry.name.rpartition("/")[2]):
                text = entry.read().decode(errors="replace")
                found += secrets_in(dict(_SETTING.findall(text)))
        return [value for value in found if len(value) >= _SHORTEST_CREDENTIAL]

    def _changes(self, files: Mapping[str, str]) -> dict[str, str | None]:
        names = [*(self.start.keys() - files.keys()), *files]
        changed = (name for name in names if files.get(name) != self.start.get(name))
        # With no source, a frozen file has nowhere to come from but the candidate.
        frozen = self.frozen if self.source else ()
        return {name: files.get(name) for name in changed if not matches_glob(name, frozen)}

    @cached_property
    def _names(self) -> dict[str, _Entry]:
        return {entry.name: entry for entry in self._entries}

    @cached_property
    def _entries(self) -> list[_Entry]:
        try:
            return [*self._walk(self.source, "", (self.source,))] if self.source else []
        except OSError as error:
            raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None

    def _walk(self, folder: Path, prefix: str, above: tuple[Path, ...]) -> Iterator[_Entry]:
        for path in sorted(folder.iterdir()):
            real, name = Path(os.path.realpath(path)), prefix + path.name
            if self._is_left_out(path, real) or matches_glob(name, self.hidden):
                continue
            mode = real.stat().st_mode
            if path.is_symlink() and len(above) == 1 and real.is_relative_to(above[0]):
                yield _Entry(name, str(real), stat.S_IFLNK, os.path.relpath(real, folder))
            elif stat.S_ISREG(mode):
                yield _Entry(name, str(real), mode)
            elif stat.S_ISDIR(mode) and not path.is_symlink():
                yield _Entry(name, str(real), mode)
                yield from self._walk(real, f"{name}/", above)
            elif stat.S_ISDIR(mode) and not any(p.is_relative_to(real) for p in (*above, folder)):
                yield _Entry(name, str(real), mode)
                yield from self._walk(real, f"{name}/", (*above, real))

    def _is_left_out(self, path: Path, real: Path) -> bool:
        is_secret = holds_secrets(path.name) or holds_secrets(real.name)
        return (
            path.name in _NOT_COPIED
            or (is_secret and not self._secrets)
            or not os.path.exists(real)  # noqa: PTH110 - it never raises
        )


def _reproduce(entry: _Entry, path: str) -> None:
    if entry.link is not None:
        Path(path).symlink_to(entry.link)
    elif stat.S_ISDIR(entry.mode):
        Path(path).mkdir(stat.S_IMODE(entry.mode) | stat.S_IRWXU, exist_ok=True)
    elif entry.content is not None:
        Path(path).write_bytes(entry.content)
        Path(path).chmod(stat.S_IMODE(entry.mode))
    else:
        copy_file(entry.origin, path, entry.mode)


def _emptied(changes: Mapping[str, str | None], entries: Iterable[_Entry]) -> set[str]:
    """The folders that held only what was deleted. `apply` removes them too."""
    deleted = [name for name, text in changes.items() if text is None]
    folders = {folder for name in deleted for folder in _folders_of(name)}
    if not folders:
        return folders
    kept = (e.name for e in entries if e.name not in changes and e.name not in folders)
    return folders - {folder for name in kept for folder in _folders_of(name)}


def _folders_of(name: str) -> list[str]:
    parts = name.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts))]
