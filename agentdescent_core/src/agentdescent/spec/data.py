"""Load the cases that a spec names."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from agentdescent.errors import DataError, SpecError
from agentdescent.plugins.registry import plugin
from agentdescent.spec.cases import table_of, tasks_of
from agentdescent.spec.columns import Columns, choose_columns, unsent_prompt
from agentdescent.spec.kinds import Setup
from agentdescent.spec.model import Spec
from agentdescent.tasks import Table, Task


@dataclass(frozen=True)
class Cases:
    """`gate` and `test` are empty unless the user split the cases themselves."""

    columns: Columns
    tasks: Sequence[Task]
    gate: Sequence[Task]
    test: Sequence[Task]
    warnings: Sequence[str] = ()

    @property
    def all(self) -> list[Task]:
        return [*self.tasks, *self.gate, *self.test]

    def fields(self) -> dict[str, Any]:
        """The cases as JSON values."""
        parts = {"tasks": self.tasks, "gate": self.gate, "test": self.test}
        rows = {name: [vars(task) for task in tasks] for name, tasks in parts.items()}
        return {"columns": vars(self.columns), **rows}


def load_cases(spec: Spec, setup: Setup, *, needs_gold: bool) -> Cases:
    data = spec.data

    def columns_of(table: Table) -> Columns:
        named = data.model_dump(include={"prompt", "gold", "id", "split", "group", "criteria"})
        return choose_columns(
            table,
            **named,
            variables=setup.variables,
            needs_prompt=setup.needs_prompt,
            needs_gold=needs_gold,
        )

    table = _main_table(spec)
    columns = columns_of(table)
    parts: dict[str, list[Task]] = {"train": [], "gate": [], "test": []}
    for task in tasks_of(table, columns):
        parts[task.meta.get("split", "train")].append(task)
    for part, path in (("gate", data.gate_path), ("test", data.test_path)):
        if path is not None:
            extra = _read(spec, path)
            parts[part] += tasks_of(extra, columns_of(extra), id_prefix=f"{part}-")
    if not parts["train"]:
        raise DataError(f"{table.source}: the {columns.split} column marks no case as train.")
    return Cases(columns, parts["train"], parts["gate"], parts["test"], _warnings(table, columns))


def _warnings(table: Table, columns: Columns) -> list[str]:
    unsent = unsent_prompt(table, columns)
    if unsent is None:
        return []
    return [
        f"The column {unsent!r} looks like the input, but the model never sees it. "
        "To send it, name it with --prompt-column, or as a {variable} in the prompt."
    ]


def _main_table(spec: Spec) -> Table:
    data = spec.data
    if data.path is not None:
        return _read(spec, data.path)
    if data.hf is None:
        return table_of(data.inline or [], "data.inline")
    try:
        return table_of(plugin("exports", "hf_rows")(**data.hf), "data.hf")
    except TypeError as error:
        raise SpecError(f"data.hf takes dataset, split, config and limit: {error}.") from None


def _read(spec: Spec, path: str) -> Table:
    table: Table = plugin("exports", "read_table")(spec.path(path), sheet=spec.data.sheet)
    return table
