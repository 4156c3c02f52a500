"""Keep the user's credentials out of errors, traces and answers, all of which a run stores."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from agentdescent.toolkit import hide_secrets, secrets_in

SHORTEST = 8
"""Settings such as MAX_TOKENS=1 are named like credentials too."""
SHORTEST_IN_ANSWER = 20
"""An answer is scored, so nothing that might be a plain word is starred out."""

_SETTING = re.compile(
    r"""(?:key|token|secret|password|authorization|access|refresh)["']?[ \t]*[:=][ \t]*"""
    r"""["']?(?:Bearer )?([^\s"',]+)""",
    re.IGNORECASE,
)
_NO_SECRET = re.compile(r"[A-Z]+(_[A-Z0-9]+)+|\{(env|file):.*|/[\w.-]+/.*")
"""A variable's name, a reference to one, or a path."""


class Secrets:
    def __init__(self, env: Mapping[str, str]) -> None:
        self._values: set[str] = set()
        self._add(secrets_in({k: v for k, v in env.items() if not k.startswith("GIT_AUTHOR")}))
        self._add(found for value in env.values() for found in _SETTING.findall(value))

    def read(self, files: Iterable[Path]) -> None:
        """JSON, TOML, YAML and dotenv files all write a setting much alike."""
        for file in files:
            with contextlib.suppress(OSError):
                self._add(_SETTING.findall(file.read_text(encoding="utf-8", errors="replace")))

    def hide(self, text: str) -> str:
        return hide_secrets(text, self._values)

    def hide_in_answer(self, text: str) -> str:
        return hide_secrets(text, (v for v in self._values if len(v) >= SHORTEST_IN_ANSWER))

    def _add(self, values: Iterable[str]) -> None:
        self._values |= {v for v in values if len(v) >= SHORTEST and not _NO_SECRET.fullmatch(v)}
