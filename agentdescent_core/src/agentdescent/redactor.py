"""Make users' text fit to hand to other people."""

from __future__ import annotations

import contextlib
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from urllib.parse import quote

from agentdescent.errors import InputError
from agentdescent.files import read_text
from agentdescent.files.paths import user_path
from agentdescent.files.secret_files import holds_secrets
from agentdescent.redaction import hide_secrets, secrets_in
from agentdescent.unseen import visible

SHORTEST_SECRET = 8

_MASK = "***"
_BEARER = "Bearer "
_SURELY_SECRET = re.compile(r"(?i)(^|_)(passw(or)?d|secret|token|(api|access|secret)_?key)$")
_KEY_FORMS = {
    "sk": r"[-_][\w-]{20,}",
    "gsk_": r"\w{20,}",
    "hf_": r"[A-Za-z0-9]{20,}",
    "gh": r"[opsur]_\w{20,}",
    "github_pat_": r"\w{20,}",
    "glpat-": r"[\w-]{20,}",
    "xox": r"[abprs]-[\w-]{10,}",
    "AIza": r"[\w-]{30,}",
    "AKIA": r"[A-Z0-9]{16}",
    "eyJ": r"[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*",
}
# Each form begins with a literal, which `re` finds fast, and only then looks behind.
_KEY = re.compile("|".join(rf"{a}(?<![A-Za-z0-9]{a}){b}" for a, b in _KEY_FORMS.items()))
_AFTER_A_PREFIX = [
    re.compile(rf"({_BEARER})[\w.~+/=-]{{16,}}"),
    re.compile(r"(://)[^/?#\s@]{1,400}(?=@)"),
    re.compile(r"(=(?i:(?<=[?&_-]key=)|(?<=[?&_-]token=)|(?<=[?&]sig=)))[\w.%~+/=-]{16,}"),
]
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END |\Z)", re.DOTALL)
_BASE64 = re.compile(r"[A-Za-z0-9/][A-Za-z0-9+/=]{15,}")
_ASSIGNMENT = re.compile(
    r"^[ \t]*(?:export )?([^\s=#]+)[ \t]*=[ \t]*[\"']?([^\s\"']+)", re.MULTILINE
)
_REST_OF_WORD = 4000


class Redactor:
    """Masks credentials, shortens local paths, and shows control characters as their escapes.

    The credentials are what looks like a key, the values of environment variables that are named
    like one or that `spec` names, and those in files such as `.env` in `folders`. Each of
    `folders` is replaced by its label. It escapes no markup.
    """

    def __init__(
        self, folders: Mapping[Path, str] | None = None, spec: Mapping[str, object] | None = None
    ) -> None:
        named = [value for value in _named_in(spec) if not _is_setting(value)]
        found = [*named, *_secrets_of(os.environ), *_in_files(folders or ())]
        secrets = {value for value in found if len(value) >= SHORTEST_SECRET}
        self._secrets = {form for s in secrets for form in (s, json.dumps(s)[1:-1], quote(s, ""))}
        places = {user_path("~"): "~", Path(sys.prefix): "<python>", **(folders or {})}
        paths = {str(p): label for p, label in places.items() if p.is_absolute() and p.name}
        self._places = [
            (re.compile(rf"{re.escape(p)}(?<![\w.]{re.escape(p)})(?![\w-]|\.\w)"), paths[p])
            for p in sorted(paths, key=len, reverse=True)
        ]
        self.masked = False
        """Whether a credential has been masked so far."""

    def __call__(self, text: object, limit: int | None = None) -> str:
        """Of a text longer than `limit`, the middle is left out."""
        whole = str(text)
        if limit is None or len(whole) <= limit:
            return self._cleaned(whole)
        # Cut only after masking: half a key would not be recognised.
        head, tail = limit - limit // 3, limit // 3
        start = self._cleaned(whole[: head + _word(whole[head : head + _REST_OF_WORD])])[:head]
        cut = len(whole) - tail
        cut -= _word(whole[max(0, cut - _REST_OF_WORD) : cut][::-1])
        cut -= len(_BEARER) * whole.endswith(_BEARER, 0, cut)
        opening = whole.rfind("-----BEGIN ", 0, cut)
        end = self._cleaned(whole[cut if opening < 0 else opening :])[-tail:] if tail else ""
        return f"{start} [... {len(whole) - limit:,} characters left out ...] {end}"

    def line(self, text: object, limit: int) -> str:
        """Its beginning, on one line."""
        words = " ".join(self(text, 8 * limit).split())
        return words if len(words) <= limit else f"{words[: limit - 3]}..."

    def _cleaned(self, text: str) -> str:
        safe = self._without_secrets(text)
        self.masked |= safe != text
        for place, label in self._places:
            safe = place.sub(label.replace("\\", r"\\"), safe)
        return visible(safe)

    def _without_secrets(self, text: str) -> str:
        # Line by line, so that a diff keeps its shape.
        text = _PRIVATE_KEY.sub(lambda block: _BASE64.sub(_MASK, block[0]), text)
        if present := [secret for secret in self._secrets if secret in text]:
            text = hide_secrets(text, present)
        text = _KEY.sub(_MASK, text)
        for key in _AFTER_A_PREFIX:
            text = key.sub(lambda match: match[1] + _MASK, text)
        return text


def _word(text: str) -> int:
    """The length of the word that the text begins with."""
    return len(text.split(None, 1)[0]) if text[:1].strip() else 0


def _secrets_of(variables: Mapping[str, str]) -> Iterator[str]:
    for name, value in variables.items():
        for secret in secrets_in({name: value}):
            if _SURELY_SECRET.search(name) or not _is_setting(secret):
                yield secret


def _is_setting(value: str) -> bool:
    """A number, a path or a few plain words, as in `MAX_TOKENS` or `GIT_AUTHOR_NAME`."""
    is_words = len(value) < 2 * SHORTEST_SECRET and value.replace(" ", "").isalpha()
    return is_words or value.isdigit() or (value[:1] == "/" and os.path.lexists(value))


def _named_in(fields: object) -> Iterator[str]:
    """The values of the variables that a spec names, as under `api_key_env` and `from_env`."""
    if isinstance(fields, Mapping):
        for name, value in fields.items():
            if str(name).endswith("_env") and isinstance(value, str):
                yield os.environ.get(value, "")
            elif name != "data":
                yield from _named_in(value)


def _in_files(folders: Iterable[Path]) -> Iterator[str]:
    for file in (file for folder in folders for file in folder.glob(".*")):
        with contextlib.suppress(InputError, OSError):
            if holds_secrets(file.name) and file.is_file():
                yield from _secrets_of(dict(_ASSIGNMENT.findall(read_text(file))))
