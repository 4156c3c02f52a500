"""Keep the skills and agent definitions in a tree valid, whichever edits come together."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from agentdescent import EditConflict, Patch
from agentdescent.toolkit import matches_glob
from agentdescent_strategies.file_tree import headers
from agentdescent_strategies.file_tree.front_matter import FrontMatter, requoted
from agentdescent_strategies.file_tree.headers import SKILL_FILE, is_skill_file
from agentdescent_strategies.file_tree.paths import folded

Files = Mapping[str, str]


@dataclass(frozen=True)
class Validity:
    start: Files
    definitions: Sequence[str]
    name: str | None

    def guards(self, path: str) -> bool:
        return is_skill_file(path) or self._is_definition(path)

    def mended(self, path: str, before: str | None, after: str) -> str:
        return requoted(after, before, headers.TEXT_KEYS) if self.guards(path) else after

    def problem(self, path: str, state: Files, after: Files) -> str | None:
        if not self.guards(path):
            return None
        if path not in after:
            return self._deletion_problem(path, after)
        is_new = path not in state and path not in self.start
        if is_skill_file(path) and is_new and (odd := self._odd(path)):
            return odd
        # Against the start too: deleting a file and creating it anew must not shed its settings.
        versions = [files.get(path) for files in (state, self.start) if path in files or is_new]
        problems = [self._header_problem(path, before, after) for before in versions]
        return f"{path} would not be valid. {problems[0]}" if all(problems) else None

    def unit_of(self, path: str, state: Files, ops: Mapping[str, str | None]) -> str:
        """A skill that is created or deleted comes or goes with all its files."""
        skills = (f"{folder}/{SKILL_FILE}" for folder in PurePosixPath(path).parents[:-1])
        return next((s for s in skills if s in ops and (s not in state or ops[s] is None)), path)

    def is_in_header(self, patch: Patch, state: Files) -> bool:
        header = FrontMatter.of(state.get(patch.key)) if self.guards(patch.key) else None
        try:
            return header is not None and patch.span(state[patch.key])[0] < len(str(header).strip())
        except EditConflict:
            return False

    def _is_definition(self, path: str) -> bool:
        return matches_glob(folded(path), map(folded, self.definitions))

    def _header_problem(self, path: str, before: str | None, after: Files) -> str | None:
        if is_skill_file(path):
            name = PurePosixPath(path).parent.name or self.name
            return headers.skill_problem(before, after[path], name)
        others, start = (
            {name: text for name, text in files.items() if self._is_definition(name)}
            for files in (after, self.start)
        )
        del others[path]
        return headers.definition_problem(before, after[path], others, start)

    def _deletion_problem(self, path: str, after: Files) -> str | None:
        if not is_skill_file(path):
            return None
        if "/" not in path:
            return f"{path} is the skill itself, and cannot be deleted. Change it instead."
        folder = path.rpartition("/")[0] + "/"
        if left := next((name for name in after if name.startswith(folder)), None):
            return f"Without {path}, {left} would belong to no skill. Delete both, or neither."
        return None

    def _odd(self, path: str) -> str | None:
        """Why no agent would find a new skill there."""
        if PurePosixPath(path).name != SKILL_FILE:
            return f"{path} must be spelt {SKILL_FILE}."
        depths = {name.count("/") for name in self.start if is_skill_file(name)}
        if depths == {1} and path.count("/") != 1:
            return f"No agent would find {path}. Put a new skill at NAME/{SKILL_FILE}."
        return None
