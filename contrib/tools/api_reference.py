"""Every public Python name, with its signature and the opening of its docstring."""

from __future__ import annotations

import importlib
import inspect
import re
from collections.abc import Iterator
from importlib.metadata import distribution
from types import ModuleType
from typing import Annotated, Any, get_args, get_origin

from pydantic import BaseModel

import agentdescent
from tools.markdown import first_paragraph, table

_GROUPS = {
    "strategies": "Strategies",
    "exports": "Providers, scorers and more",
    "policies": "Rules",
}
_MODULES = (
    *(f"agentdescent.{name}" for name in ("toolkit", "runs", "commands", "algorithms", "testing")),
    "agentdescent_mcp.tools",
)
_HANDED_OUT = {"AcceptanceContext", "Context", "Edit", "Guard", "ProposalContext", "Run", "Tool"}
_MOST_PARAMETERS = 12


def api_reference() -> Iterator[str]:
    for heading, names in sections().items():
        yield f"## {heading}"
        yield table(["Name", "What it is"], (_row(*pair) for pair in sorted(names.items())))


def sections() -> dict[str, dict[str, Any]]:
    """The public objects by name, under the heading of where they come from."""
    found = {"The core": names_of(agentdescent)}
    for group, heading in _GROUPS.items():
        points = distribution("agentdescent").entry_points.select(group=f"agentdescent.{group}")
        named = [p for p in points if p.name.isidentifier() and p.name not in found["The core"]]
        found[heading] = {point.name: point.load() for point in named}
    for name in _MODULES:
        found[name] = names_of(importlib.import_module(name))
    return found


def undocumented() -> list[str]:
    return [
        f"{value.__module__}:{name}"
        for names in sections().values()
        for name, value in names.items()
        if has_a_definition(value) and not _summary(value)
    ]


def names_of(module: ModuleType) -> dict[str, Any]:
    return {name: getattr(module, name) for name in module.__all__}


def has_a_definition(value: Any) -> bool:
    """False for a constant or an alias of a type, which cannot have a docstring."""
    is_defined = inspect.isfunction(value) or inspect.isclass(value)
    return is_defined and value.__module__.startswith("agentdescent")


def _row(name: str, value: Any) -> list[str]:
    if inspect.ismodule(value):
        return [f"`{name}`", first_paragraph(value.__doc__ or "")]
    if not has_a_definition(value):
        is_type = type(value).__module__ in ("types", "typing", "collections.abc")
        if get_origin(value) is Annotated:
            return [f"`{name}`", f"The type of a checked `{get_args(value)[0].__name__}`."]
        spelt = re.sub(r"\b(?:\w+\.)+(?=\w)", "", str(value))
        return [f"`{name}`", f"The type `{spelt}`." if is_type else f"A `{type(value).__name__}`."]
    return [f"`{name}{_parameters(value)}`", _summary(value)]


def _summary(value: Any) -> str:
    """Of its own docstring: not one that it inherits, or that `dataclass` made up."""
    text = inspect.cleandoc(value.__doc__ or "")
    return "" if text.startswith(f"{value.__name__}(") else first_paragraph(text)


def _parameters(value: Any) -> str:
    if inspect.isclass(value) and not is_constructed(value):
        return ""
    shown = parameters_of(value)
    return "(...)" if len(shown) > _MOST_PARAMETERS else str(inspect.Signature(shown))


def parameters_of(value: Any) -> list[inspect.Parameter]:
    if inspect.isclass(value) and issubclass(value, BaseModel):
        value.model_rebuild()  # One that is not built yet takes `**data`.
    given = inspect.signature(value).parameters.values()
    return [_plain(parameter) for parameter in given if not parameter.name.startswith("_")]


def is_constructed(kind: type) -> bool:
    """False for what is only raised, implemented, named or received, as errors and contexts are."""
    if kind.__name__ in _HANDED_OUT:
        return False
    is_abstract = getattr(kind, "_is_protocol", False) or inspect.isabstract(kind)
    return not (
        is_abstract or issubclass(kind, BaseException | str) or hasattr(kind, "__members__")
    )


class _Elided:
    def __repr__(self) -> str:
        return "..."


def _plain(parameter: inspect.Parameter) -> inspect.Parameter:
    """With no annotation, and no default whose spelling could vary between runs or Pythons."""
    default = parameter.default
    is_literal = type(default) in (type(None), bool, int, float, str, tuple)
    if default is not parameter.empty and not (is_literal and len(repr(default)) <= 30):
        default = _Elided()
    return parameter.replace(annotation=parameter.empty, default=default)
