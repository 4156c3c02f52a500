"""Small tools for comparing texts and for reading model replies."""

from __future__ import annotations

import difflib
import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Set
from functools import lru_cache
from typing import Any

from agentdescent.errors import UnusableReply

_MOST_TRIES = 200
_OUTER = " .!?\"'"
_THINKING = re.compile(r"\s*<(think|thinking)>.*?</\1>", re.DOTALL)
_OPEN_THINKING = re.compile(r"\s*<(think|thinking)>")
_FENCED = re.compile(r"(([`~])\2{2,}+)[^\n`]*\n(.*?)(?:\r?\n[ \t]*)?\1\2*", re.DOTALL)
_FENCE_LINE = re.compile(r"^[ \t]*(`{3,}|~{3,})(.*)$", re.MULTILINE)
_GLOB_PART = re.compile(r"\*\*/|\*\*|\[[!^]?+[^]/\n]+]|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def normalise(text: str) -> str:
    """Collapse whitespace, trim it and `. ! ? " '` from both ends, and casefold."""
    return " ".join(text.split()).strip(_OUTER).casefold()


def similarity(a: str, b: str) -> float:
    """Lexical similarity, from 0 to 1."""
    return difflib.SequenceMatcher(None, normalise(a), normalise(b), autojunk=False).ratio()


def digest(*parts: object) -> str:
    """A short, stable fingerprint of JSON-like values."""
    encoded = json.dumps(parts, sort_keys=True, default=_encodable).encode()
    return hashlib.blake2b(encoded, digest_size=12).hexdigest()


def _encodable(value: object) -> object:
    """A set prints in an order that differs between processes."""
    if isinstance(value, Set):
        return sorted(map(digest, value))
    return dict(value) if isinstance(value, Mapping) else str(value)


def strip_thinking(reply: str) -> str:
    """The reply without its leading `<think>` blocks. An unfinished one is no answer."""
    while finished := _THINKING.match(reply):
        reply = reply[finished.end() :].lstrip()
    if _OPEN_THINKING.match(reply):
        raise UnusableReply("The reply ended inside its reasoning. Raise max_tokens.")
    return reply


def strip_fence(reply: str) -> str:
    """The reply without a code fence that wraps all of it. Inner fences stay."""
    reply = reply.strip()
    fenced = _FENCED.fullmatch(reply)
    if not fenced or _closes_early(fenced[1], fenced[3]):
        return reply
    return fenced[3]


def _closes_early(fence: str, body: str) -> bool:
    """True for two blocks with prose between them, which only look like one."""
    inner = [label.strip() for mark, label in _FENCE_LINE.findall(body) if mark == fence]
    return len(inner) % 2 == 1 or any(inner[1::2])


def matches_glob(path: str, patterns: Iterable[str]) -> bool:
    """Match as .gitignore does: a pattern with no slash fits at any depth, and covers a folder.

    `!` negates nothing, so that no added pattern can thaw a frozen path.
    """
    patterns = [patterns] if isinstance(patterns, str) else patterns
    return any(_glob(pattern).fullmatch(path) for pattern in patterns)


@lru_cache(maxsize=256)
def _glob(pattern: str) -> re.Pattern[str]:
    pattern = pattern.rstrip("/")
    depth = "" if "/" in pattern else "(?:.*/)?"
    parts = _GLOB_PART.findall(pattern.removeprefix("./").removeprefix("/"))
    return re.compile(f"{depth}{''.join(map(_glob_part, parts))}(?:/.*)?", re.DOTALL)


def _glob_part(part: str) -> str:
    if not (part.startswith("[") and part.endswith("]")):
        return _WILDCARDS.get(part, re.escape(part))
    negated = part[1] in "!^"
    ranges = re.findall(r"(.)(?:-(.))?", part[1 + negated : -1])
    members = "".join(f"{re.escape(a)}-{re.escape(max(a, b))}" for a, b in ranges)
    # A folder may really be called `[id]`.
    return f"(?:{re.escape(part)}|[{'^/' * negated}{members}])"


def fence_for(text: str) -> str:
    """A code fence longer than any in the text, which therefore cannot close it."""
    runs = re.findall("```+", text) if "```" in text else ()
    return "`" * max(3, 1 + max(map(len, runs), default=0))


def json_objects(reply: str) -> Iterator[dict[str, Any]]:
    """The JSON objects that stand among a reply's prose, in order."""
    decoder, start = json.JSONDecoder(strict=False), 0
    for _ in range(_MOST_TRIES):
        if (start := reply.find("{", start)) < 0:
            return
        try:
            value, start = decoder.raw_decode(reply, start)
            yield value
        except (ValueError, RecursionError):
            start += 1


def with_line_ends_of(model: str, text: str) -> str:
    """The text with CRLF line ends, if most of those in `model` are."""
    mostly_crlf = 2 * model.count("\r\n") > model.count("\n")
    return re.sub(r"\r?\n", "\r\n", text) if mostly_crlf else text
