"""The import rules cannot see a plugin that is looked up by name. It must be declared too."""

import ast

from support.members import CORE, MEMBERS, PLUGINS, ROOT

OFFERED_BY = {
    (group.removeprefix("agentdescent."), name): member
    for member in MEMBERS
    for group, names in member.project.get("entry-points", {}).items()
    for name in names
}


def lookups(member):
    for file in (ROOT / member.folder).rglob("*.py"):
        text = file.read_text("utf-8")
        for node in ast.walk(ast.parse(text)) if "plugin(" in text else ():
            is_lookup = isinstance(node, ast.Call) and getattr(node.func, "id", "") == "plugin"
            if is_lookup and all(isinstance(word, ast.Constant) for word in node.args):
                yield tuple(word.value for word in node.args)


def test_a_plugin_declares_those_that_it_looks_up():
    needs = {(member, OFFERED_BY.get(name, CORE)) for member in PLUGINS for name in lookups(member)}
    assert needs
    undeclared = [(m, other) for m, other in needs if other not in m.with_what_it_uses()]
    assert sorted(f"{member} uses {other.package}" for member, other in undeclared) == []
