import json

from agentdescent import FileTree, SingleSlot, Task, evolve, reflector, tree_reflector

TASKS = [Task(str(n), f"item {n}", {"gold": ("even", "odd")[n % 2]}) for n in range(20)]


def reward(task, output):
    return (1.0, "") if output == task.meta["gold"] else (0.0, "not a parity")


def run(rendered, task):
    return task.meta["gold"] if "parity" in rendered else "no idea"


def test_a_prompt_is_extended_from_the_feedback_and_the_allowed_answers():
    def model(request):
        informed = "not a parity" in request and "even\nodd" in request
        return "<add>State the parity.</add>" if informed else "NONE"

    start = "Look at the item.\r\nBe polite.\r\n"
    result = evolve(
        TASKS, reward, run=run, propose=reflector(model), strategy=SingleSlot(start), rounds=3
    )
    assert result.rendered == start + "State the parity.\r\n"


def test_an_edit_to_a_frozen_file_is_repaired():
    def model(request):
        path = "rules.md" if "could not be used" in request else "fixed.md"
        edits = [{"path": path, "content": "State the parity."}]
        return f"<EDITS>{json.dumps({'edits': edits})}</EDITS>"

    tree = FileTree({"rules.md": "Guess.", "fixed.md": "Be polite."}, frozen=["fixed.md"])
    propose = tree_reflector(model, strategy=tree)
    result = evolve(TASKS, reward, run=run, propose=propose, strategy=tree, rounds=3)
    assert result.state["rules.md"].strip() == "State the parity."
    assert result.state["fixed.md"] == "Be polite."
