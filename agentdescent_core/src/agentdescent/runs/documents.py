"""The store's JSON files. Each carries the number of its format."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from agentdescent.errors import InputError, describe
from agentdescent.files import write_atomically

FORMAT = 1

T = TypeVar("T")


def write_document(path: Path, fields: Mapping[str, Any]) -> None:
    """Write a JSON object with a format version, atomically."""
    write_atomically(path, json.dumps({"format": FORMAT, **fields}, indent=1).encode())


def read_document(path: Path, shape: type[T]) -> T:
    """The file as an instance of the dataclass `shape`."""
    try:
        fields = json.loads(path.read_bytes())
        if fields.pop("format") > FORMAT:
            raise InputError("a newer AgentDescent wrote it. Upgrade to open it")
        if shape not in _READERS:
            _READERS[shape] = TypeAdapter(shape)
        document: T = _READERS[shape].validate_python(fields)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} cannot be read: {describe(error).splitlines()[0]}.") from None
    return document


_READERS: dict[type, TypeAdapter[Any]] = {}
