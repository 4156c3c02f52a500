"""What managers and executors write, read tolerantly."""

from __future__ import annotations

import re
from typing import Any

from agentdescent_algorithms.kit.replies import json_in

_LEAD = r"^[ \t>#*`-]*(?:\d+[.)][ \t*`]*)?"
_ORDER = re.compile(
    rf"{_LEAD}DELEGATE(?: TO)?[ \t:*]+[`'\"<]?([\w./-]+)[`'\">*]*[ \t]*[:-][ \t*]*(\S.*)$",
    re.I | re.M,
)
_BARE_PATH = r"(?=[\w./-]+\.[a-z]\w*[ \t*`:]*\n)"
"""Small models leave the label out."""
_FILE = re.compile(
    rf"{_LEAD}(?:FILE[ \t*]*:[ \t*`]*|{_BARE_PATH})([^\n`*]+?)[ \t*`:]*\n\s*?"
    r"^[ \t]*(`{3,})[^\n`]*\n(.*?)^[ \t]*\2[ \t]*$",
    re.I | re.M | re.S,
)
_DELETE = re.compile(rf"{_LEAD}DELETE[ \t*]*:[ \t*`]*([^\s`*]+)", re.M)
_NEED = re.compile(rf"{_LEAD}NEEDS?[ \t*]*:[ \t*]*(\S.*)$", re.I | re.M)
_NOTHING = re.compile(r"\W*(none|nothing|no|n/a)\b.*|<.*>|\W*", re.I)


def orders_in(reply: str) -> list[tuple[str, str]]:
    """Each directory that is named, with its task."""
    orders = ((place, task.strip()) for place, task in _ORDER.findall(reply))
    return [order for order in dict.fromkeys(orders) if not re.fullmatch("<.*>", order[1])]


def edits_in(reply: str) -> list[dict[str, Any]]:
    """As the file tree's own edits. A file whose fence never closes was cut off, and is left."""
    reply = reply.replace("\r\n", "\n")
    rest = _FILE.sub("", reply)
    listed = (json_in(rest, "edits") or {}).get("edits")
    edits = [
        *({"path": path, "content": content} for path, _, content in _FILE.findall(reply)),
        *({"path": path, "delete": True} for path in _DELETE.findall(rest)),
        *(listed if isinstance(listed, list) else ()),
    ]
    named = (edit for edit in edits if isinstance(edit, dict) and isinstance(edit.get("path"), str))
    return [edit for edit in named if "<" not in edit["path"]]


def needs_in(reply: str) -> list[str]:
    needs = _NEED.findall(_FILE.sub("", reply.replace("\r\n", "\n")))
    return [need.strip() for need in needs if not _NOTHING.fullmatch(need.strip())]
