"""All files as one text, and back again."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping

from agentdescent import InputError

_NO_FILES = "(no files)"
_FILE = re.compile(r'\n?File ("[^\n]*"):\n(`{3,})\n(.*?)\n\2\n', re.DOTALL)


def render(files: Mapping[str, str]) -> str:
    return "\n".join(_block(path, files[path]) for path in sorted(files)) or _NO_FILES


def _block(path: str, content: str) -> str:
    """The fence is longer than any inside, so no content can close it or pose as another file."""
    longest = max(map(len, re.findall(r"`+", content)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"File {json.dumps(path, ensure_ascii=False)}:\n{fence}\n{content}\n{fence}\n"


def parse(rendered: str) -> dict[str, str]:
    try:
        files = {json.loads(path): content for path, _, content in _FILE.findall(rendered)}
    except ValueError:
        files = {}
    if render(files) != rendered:
        raise InputError("This text was not rendered by FileTree. Pass strategy=FileTree(...).")
    return files
