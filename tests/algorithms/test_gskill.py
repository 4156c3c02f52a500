"""GEPA's own checks are run on this card too, in test_gepa.py."""

import json
import warnings

import pytest

from agentdescent import (
    Answer,
    FileTree,
    InputError,
    Output,
    RewardError,
    RunWarning,
    SingleSlot,
    Task,
    evolve,
    tasks_from,
)
from agentdescent_algorithms.gskill import demo
from agentdescent_algorithms.gskill.repairs import RepairScore, repair
from support.sandboxing import needs_sandbox
from support.scorecards import Search
from support.scripted_cards import demo_under
from support.toys import Counted


@pytest.fixture(scope="module")
def bugs(tmp_path_factory):
    folder = demo.write_demo(tmp_path_factory.mktemp("gskill")).parent
    rows = map(json.loads, (folder / "cases.jsonl").read_text().splitlines())
    return tasks_from(rows), RepairScore(str(folder / "repository"))


def scored(bugs, reply):
    (task, *_), score = bugs
    return score(task, Output.of(repair("", task, lambda request: reply)))


def fix(formula):
    return f"Here:\n```python\ndef with_tax(amount):\n    return {formula}\n```"


def reflection_is_told_of_a_broken_test(algorithm, bugs):
    (tasks, score), model = bugs, Counted(demo.proposer)
    with warnings.catch_warnings(action="ignore", category=RunWarning):
        evolve(
            tasks[:3],
            score,
            test_tasks=tasks[3:4],
            run=lambda skill, task: repair(skill, task, demo.solver),
            propose=lambda *_: None,
            reflect=model,
            strategy=SingleSlot(),
            algorithm=algorithm,
            rounds=1,
        )
    request = "".join(request for (request,) in model.calls)
    assert "Score: 0.00\nTest output: The patch breaks tests that passed: test_money" in request
    assert "+    return amount * 120 / 100" in request
    assert "Trace: The rate is wrong." in request
    assert '"failing"' not in request


def loop_on_three_tasks_makes_four_calls(algorithm, bugs):
    children = ["t0", "t1", "t2", "t* g*"]
    search = Search(algorithm, children, rounds=1, params={"proposer": "loop"})
    assert [request.count("Input: ") for request in search.requests] == [1, 1, 1, 0]
    assert all(f"<version>\n{child}\n" in search.requests[3] for child in children[:3])
    assert search.result.rendered == "t* g*"


@pytest.mark.parametrize(
    "check", [reflection_is_told_of_a_broken_test, loop_on_three_tasks_makes_four_calls]
)
@needs_sandbox
def test_it_must_hold_and_does_not_under_plain(check, bugs):
    check("gskill", bugs)
    with pytest.raises(AssertionError):
        check("plain", bugs)


@pytest.mark.parametrize(
    ("reply", "score", "feedback"),
    [
        (fix("amount * 120 // 100"), 1, "Every test passes."),
        (fix("amount * 120 / 100"), 0, "The patch breaks tests that passed: test_money"),
        ("I would rather not.", 0, "These tests still fail: test_with_tax."),
        (fix("__import__('os')._exit(0)"), 0, "The tests did not finish"),
    ],
)
@needs_sandbox
def test_only_a_fix_that_breaks_nothing_scores(bugs, reply, score, feedback):
    given, said = scored(bugs, reply)
    assert (given, said[: len(feedback)]) == (score, feedback)


@needs_sandbox
def test_a_patch_to_the_tests_is_not_applied(bugs):
    (task, *_), score = bugs
    tests = b"import unittest\nclass T(unittest.TestCase):\n    def test(self): pass\n"
    assert score(task, Output.of(Answer("", files={"test_prices.py": tests})))[0] == 0


def test_a_case_with_no_bug_is_named(bugs):
    with pytest.raises(RewardError, match="case 7 must be JSON"):
        bugs[1](Task("7", "Fix it.", {"gold": "a fix"}), "")


def test_loop_goes_on_when_one_reflection_is_unusable():
    search = Search("gskill", ["t0", "", "t2", "t* g*"], rounds=1, params={"proposer": "loop"})
    assert search.requests[3].count("<version>") == 2
    assert search.admitted == 1


def test_of_a_skill_folder_only_the_skill_changes():
    head = "---\nname: s\ndescription: d\n---\n"
    tree = FileTree({"SKILL.md": head, "notes.md": "x"})
    result = Search("gskill", ["idle", "t* g*"], strategy=tree, rounds=2).result
    assert result.file_changes == {"SKILL.md": f"{head}t* g*\n"}


def test_several_texts_are_refused():
    with pytest.raises(InputError, match="choose gepa"):
        Search("gskill", strategy=FileTree({"a": "x", "b": "x"}))


@needs_sandbox
def test_the_demo_learns_the_convention_and_plain_does_no_better(tmp_path):
    ours, plain = (demo_under(name, "gskill", tmp_path) for name in ("gskill", "plain"))
    assert (ours.initial, ours.verdict) == ("", "improved")
    assert ours.final_reward == 1.0 >= plain.final_reward
