"""Read the edits out of a model's reply."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, replace

from agentdescent_strategies.file_tree.refusal import Refusal

FORM = """\
Reply with one block of JSON between <EDITS> and </EDITS>:
<EDITS>{"rationale": "why this helps", "edits": [{"path": "...", "old": "...", "new": "..."}]}\
</EDITS>
Each edit is one of these:
{"path": "...", "old": "text that occurs once in the file", "new": "what replaces it"}
{"path": "...", "after": "text that occurs once in the file", "insert": "lines to put below it"}
{"path": "...", "content": "the whole file"}
{"path": "...", "delete": true}"""

_SHAPES = '"content", or "old" and "new", or "after" and "insert", or "delete": true'
_OPENING = re.compile("<EDITS>", re.IGNORECASE)
_START = re.compile(r'\{\s*"|\[\s*\{')
# Models often put raw line breaks inside strings.
_DECODER = json.JSONDecoder(strict=False)


@dataclass(frozen=True)
class Write:
    path: str
    content: str | None
    """`None` deletes the file."""


@dataclass(frozen=True)
class Replace:
    path: str
    old: str
    new: str


@dataclass(frozen=True)
class Insert:
    path: str
    after: str
    text: str


Edit = Write | Replace | Insert


def read_edits(reply: str) -> list[Edit]:
    block = _block(reply)
    listed = block.get("edits", [block]) if isinstance(block, dict) else block
    if not isinstance(listed, list) or not listed:
        raise Refusal('"edits" must be a list of one or more edits.')
    edits: list[Edit] = []
    for number, fields in enumerate(listed, 1):
        _add(edits, _edit(fields, number))
    return edits


def _block(reply: str) -> object:
    """The last block, since a model may first quote the form or draft one.

    The JSON says where it ends: a file's content may hold either tag.
    """
    block: object = Refusal("The reply holds no JSON between <EDITS> and </EDITS>.")
    position = 0
    for opening in [*_OPENING.finditer(reply)] or re.finditer(r"\A", reply):
        start = _START.search(reply, opening.end())
        if opening.start() < position or start is None:
            continue
        try:
            block, position = _DECODER.raw_decode(reply, start.start())
        except (ValueError, RecursionError) as error:
            block = Refusal(f"The JSON in <EDITS> cannot be read ({error}). Send all of it again.")
            position = getattr(error, "pos", len(reply))
    if isinstance(block, Refusal):
        raise block
    return block


def _edit(fields: object, number: int) -> Edit:
    if not isinstance(fields, dict) or not isinstance(fields.get("path"), str):
        raise Refusal(f'Edit {number} must be an object with a "path".')
    path = fields["path"].strip().removeprefix("./")
    known = ("content", "old", "new", "after", "insert", "delete")
    given = {name: fields[name] for name in known if fields.get(name) not in (None, False)}
    match given:
        case {"delete": True, **rest} if not any(rest.values()):
            return Write(path, None)
        case {"content": str(content), **rest} if not rest:
            return Write(path, content)
        case {"old": str(old), "new": str(new), **rest} if not rest:
            return Replace(path, old, new)
        case {"after": str(after), "insert": str(text), **rest} if not rest:
            return Insert(path, after, text)
    raise Refusal(f"Edit {number} ({path}) needs exactly one of: {_SHAPES}. Give text as strings.")


def _add(edits: list[Edit], edit: Edit) -> None:
    """Two inserts below one line become one, or the second would land above the first."""
    last = edits[-1] if edits else None
    if (
        isinstance(edit, Insert)
        and isinstance(last, Insert)
        and replace(last, text=edit.text) == edit
    ):
        edits[-1] = replace(last, text=last.text.removesuffix("\n") + "\n" + edit.text)
    else:
        edits.append(edit)
