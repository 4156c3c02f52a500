import json

import pytest

from agentdescent import InputError, UnusableReply, tree_reflector

FILES = json.dumps({"rules.md": "COLUMN: id"})
GOOD = '<EDITS>{"edits": [{"path": "rules.md", "content": "COLUMN: amount"}]}</EDITS>'
BAD = GOOD.replace("rules.md", "tests/a.py")


class Tree:
    proposal_form = "Reply with <EDITS> JSON."
    parse = staticmethod(json.loads)

    def why_not(self, state, proposal):
        return None if any(path in proposal for path in state) else "that path is frozen"


def propose(model, task):
    return tree_reflector(model, strategy=Tree())(FILES, task, "12", 0.0)


def test_a_reply_that_fits_costs_one_call(scripted, task):
    model = scripted(f"<think>the column</think>```json\n{GOOD}\n```")
    assert propose(model, task) == GOOD
    assert all(part in model.requests[0] for part in (Tree.proposal_form, FILES, task.prompt))


@pytest.mark.parametrize(("second", "expected"), [(GOOD, GOOD), (BAD, BAD), ("NONE", None)])
def test_a_refused_reply_gets_one_more_try_with_the_reason(scripted, task, second, expected):
    model = scripted(BAD, second)
    assert propose(model, task) == expected
    assert "that path is frozen" in model.requests[1]


def test_none_and_echoes_get_no_second_try(scripted, task):
    assert propose(scripted("NONE"), task) is None
    with pytest.raises(UnusableReply, match="the output"):
        propose(scripted("12"), task)


def test_a_strategy_without_files_is_refused_at_once(scripted):
    with pytest.raises(InputError, match="parse, why_not"):
        tree_reflector(scripted(), strategy=object())
