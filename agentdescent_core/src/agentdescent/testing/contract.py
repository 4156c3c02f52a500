"""What is asked of every kind of plugin."""

from __future__ import annotations

import inspect
import re
from importlib.metadata import EntryPoint
from typing import Any, ClassVar

from agentdescent.plugins.discovery import stated_api
from agentdescent.plugins.hookspecs import API_VERSION
from agentdescent.plugins.registry import Entry, group_of, registry

_ON_US = re.compile(r"agentdescent(?![\w.-])", re.IGNORECASE)


class Contract:
    name: ClassVar[str]
    """The plugin's name, as in its entry point."""
    _hooks: ClassVar[tuple[str, ...]]

    def test_it_is_installed_and_packaged_as_a_plugin(self) -> None:
        entry = self._entry()
        own_name = getattr(entry.value, "name", self.name)
        assert isinstance(entry.value, type) or own_name == self.name, (
            f"The entry point is named {self.name!r}, but it calls itself {own_name!r}. "
            "Give both the same name."
        )
        if not isinstance(point := entry.source, EntryPoint):
            return
        assert stated_api(point.module) is not None, (
            f"Add AGENTDESCENT_API = {API_VERSION} to {point.module}, so that a version that "
            "cannot run it says so."
        )
        requirements = (point.dist and point.dist.requires) or []
        assert not any(map(_ON_US.match, requirements)), (
            "Remove agentdescent from the package's dependencies: on the public index that name "
            "belongs to another project, which pip would install."
        )

    def _entry(self) -> Entry:
        assert hasattr(self, "name"), f'Set name = "..." in {type(self).__name__}.'
        entry = registry().find(self.name, *self._hooks)
        assert entry is not None, (
            f"No installed plugin offers {self.name!r}. List it in pyproject.toml, under "
            f'[project.entry-points."agentdescent.{group_of(self._hooks[0])}"], '
            "then run: pip install -e ."
        )
        return entry

    def _made_with_no_arguments(self) -> Any:
        factory = self._entry().value
        try:
            inspect.signature(factory).bind()
        except TypeError as error:
            raise AssertionError(
                f"{self.name}() cannot be called ({error}). Point the entry point at a class, "
                f"and if that takes arguments, override make() in {type(self).__name__}."
            ) from None
        return factory()
