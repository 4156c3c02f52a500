"""When each client last fetched the tools: the proof, for `doctor`, that a host connects."""

from __future__ import annotations

import contextlib
import os
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from pydantic import AwareDatetime

from agentdescent import InputError, runs

FOLDER = "connections"
MOST_CLIENTS = 50


@dataclass(frozen=True)
class Connection:
    version: str
    time: AwareDatetime


def record_connection(home: Path, client: str, version: str) -> None:
    """A client chooses its own name, so names are cleaned, and only so many are kept."""
    if os.environ.get("AGENTDESCENT_NESTED"):
        return
    file = home / FOLDER / f"{_plain(client.lower()) or 'unnamed'}.json"
    fields = {"version": _plain(version), "time": datetime.now(UTC).isoformat()}
    with contextlib.suppress(InputError, OSError):  # A server needs no writable home to answer.
        if file.exists() or len(_files(home)) < MOST_CLIENTS:
            runs.write_document(file, fields)


def last_connection(home: Path, client: str) -> Connection | None:
    """The latest of any client whose name holds the word `client`."""
    found = []
    for file in _files(home):
        with contextlib.suppress(InputError):  # One that is damaged, or newer, proves nothing.
            found += [runs.read_document(file, Connection)] if client in file.stem else []
    return max(found, key=lambda connection: connection.time, default=None)


def _files(home: Path) -> list[Path]:
    return list(home.glob(f"{FOLDER}/*.json"))


def _plain(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9.]+", "-", text).strip("-.")[:40]
