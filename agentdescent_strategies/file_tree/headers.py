"""What an edit may do to the front matter of a skill or of an agent definition.

It may change how the thing is described. Every other key, known to us or not, may grant or limit
tools, hooks and permissions, and stays as the user wrote it. What was wrong already may stay.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from agentdescent_strategies.file_tree.front_matter import (
    NO_FRONT_MATTER,
    UNREADABLE,
    Entry,
    FrontMatter,
)

SKILL_FILE = "SKILL.md"
TEXT_KEYS = ("name", "description", "when_to_use", "compatibility")

_OPEN_KEYS = (*TEXT_KEYS, "metadata")
_LONGEST_IN_A_SKILL = {"name": 64, "description": 1024, "compatibility": 500}
_NAME = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")
_FORM = "front matter: a line `---`, then `name:` and `description:`, then a line `---`"


def is_skill_file(path: str) -> bool:
    return PurePosixPath(path).name.casefold() == SKILL_FILE.casefold()


def skill_flaws(text: str, name: str | None) -> list[str]:
    """How a SKILL.md departs from the format. `name` is its folder's, where that is known."""
    new = FrontMatter.of(text)
    if new is None:
        return [f"It must open with {_FORM}."]
    flaws = [*_missing(new, ("name", "description")), *_repeated(new, NO_FRONT_MATTER)]
    for entry in new.entries:
        flaws += _entry_flaws(entry, name, is_skill=True)
    return flaws


def skill_problem(before: str | None, after: str, name: str | None) -> str | None:
    old, new = FrontMatter.of(before), FrontMatter.of(after)
    if new is None:
        return _lack_of_one(before, after)
    if old is not None and name is None and _NAME.fullmatch(old.text_of("name")):
        name = old.text_of("name")
    required = [key for key in ("name", "description") if old is None or old.get(key)]
    return next(_problems(old or NO_FRONT_MATTER, new, required, name, is_skill=True), None)


def definition_problem(
    before: str | None, after: str, others: Mapping[str, str], start: Mapping[str, str]
) -> str | None:
    """`others` are the definitions beside this one, and `start` the user's own."""
    old, new = FrontMatter.of(before), FrontMatter.of(after)
    if new is None:
        return _lack_of_one(before, after)
    if old is None:
        return _new_definition_problem(new, others, start)
    if new.text_of("name") != old.text_of("name"):
        return "Its name is how it is called, and must stay."
    required = [key for key in ("description",) if old.get(key)]
    return next(_problems(old, new, required, None, is_skill=False), None)


def _new_definition_problem(
    new: FrontMatter, others: Mapping[str, str], start: Mapping[str, str]
) -> str | None:
    """A key that is left out can grant much: with no `tools`, an agent has them all."""
    models = [*filter(None, map(FrontMatter.of, start.values()))] or [NO_FRONT_MATTER]
    model = next((model for model in models if _settings(model) == _settings(new)), None)
    if model is None:
        return (
            "A new agent gets no tools, hooks or permissions of its own. Copy the front matter of "
            "another exactly, and change only its name and description."
        )
    taken = filter(None, map(FrontMatter.of, [*others.values(), *start.values()]))
    if (name := new.text_of("name")) and name in {other.text_of("name") for other in taken}:
        return f"Another agent is called {name}. Choose a new name."
    required = ["description", *(["name"] if model.get("name") else [])]
    return next(_problems(model, new, required, None, is_skill=False), None)


def _lack_of_one(before: str | None, after: str) -> str | None:
    """A file may stay without front matter."""
    is_as_bad = before is not None and FrontMatter.of(before) is None and _is_plain(before, after)
    return None if is_as_bad else f"It must open with {_FORM}."


def _is_plain(before: str, after: str) -> bool:
    """No host, however forgiving, would find new front matter in it."""
    opening = re.compile(r"[\s\ufeff]*---.*?(---|\Z)", re.DOTALL)
    old, new = opening.match(before), opening.match(after)
    return new is None if old is None else new is not None and new[0] == old[0]


def _problems(
    old: FrontMatter, new: FrontMatter, required: list[str], name: str | None, *, is_skill: bool
) -> Iterator[str]:
    if changed := {key for key, _ in set(_settings(old)) ^ set(_settings(new))}:
        yield (
            f"Its front matter may not add, change or drop {', '.join(sorted(changed))}. "
            f"Only these may change there: {', '.join(_OPEN_KEYS)}."
        )
    yield from _missing(new, required)
    yield from _repeated(new, old)
    kept = {entry.text for entry in old.entries}
    written = {entry.written for entry in old.entries}
    for entry in (entry for entry in new.entries if entry.text not in kept):
        if "---" in entry.text:  # Some hosts end the front matter there, and lose what follows.
            yield "Its front matter may not hold `---`."
        if re.search("[\x85\u2028\u2029]|\r(?!\n)", entry.text):
            yield "Its front matter may hold only ordinary line breaks."
        if entry.written not in written:
            yield from _entry_flaws(entry, name, is_skill=is_skill)


def _settings(front_matter: FrontMatter) -> list[tuple[str, str]]:
    entries = (e for e in front_matter.entries if e.key not in _OPEN_KEYS)
    closed = (e for e in entries if e.key or e.value is UNREADABLE)
    return sorted((entry.key or "its first line", entry.written) for entry in closed)


def _missing(new: FrontMatter, required: list[str] | tuple[str, ...]) -> list[str]:
    return [f"Its front matter needs a {key}." for key in required if new.get(key) is None]


def _repeated(new: FrontMatter, old: FrontMatter) -> list[str]:
    now, before = (Counter(entry.key for entry in side.entries) for side in (new, old))
    return [f"Its front matter gives {key} twice." for key in now if now[key] > max(1, before[key])]


def _entry_flaws(entry: Entry, name: str | None, *, is_skill: bool) -> Iterator[str]:
    key, value = entry.key, entry.value
    if key in TEXT_KEYS:
        yield from _text_flaws(entry, name, _LONGEST_IN_A_SKILL.get(key) if is_skill else None)
    elif value is UNREADABLE:
        yield f"Its {key or 'front matter'} is not valid YAML."
    elif key == "metadata" and not _is_flat(value):
        yield "Its metadata must map names to quoted text."


def _text_flaws(entry: Entry, name: str | None, longest: int | None) -> Iterator[str]:
    key, text = entry.key, entry.as_meant.strip()
    if not text:
        yield f"Its {key} is empty."
    elif not entry.reads_as_meant:
        yield f"YAML cannot read its {key} whole. Put it in double quotes."
    elif longest and len(text) > longest:
        yield f"Its {key} has {len(text)} characters. Keep it within {longest}."
    elif key == "name" and not _NAME.fullmatch(text):
        yield "Its name must be lowercase letters and digits, with single hyphens between."
    elif key == "name" and name and text != name:
        yield f"Its name must be {name}, as its folder's is."


def _is_flat(value: object) -> bool:
    return isinstance(value, dict) and all(isinstance(v, str) for v in (*value, *value.values()))
