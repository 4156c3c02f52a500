import json

import pytest

from agentdescent import (
    Diff,
    EditConflict,
    InputError,
    NamedPrompts,
    Task,
    evolve,
    load_tree,
    scorer,
    tree_reflector,
)
from agentdescent.toolkit import fill

START = {"plan": "Read {ticket}. Be brief.\n", "solve": "Sort {ticket} by {plan}. Be polite.\n"}
FACTS, WORD, HARM = "Name its subject.", "Reply with one word.", "Answer in French."


def rewrite(**texts):
    edits = [
        {"path": name, "delete": True} if text is None else {"path": name, "content": text}
        for name, text in texts.items()
    ]
    return f"<EDITS>{json.dumps({'edits': edits})}</EDITS>"


def parts_of(strategy, proposal):
    state = strategy.initial()
    diff = strategy.to_diff(state, proposal, "", 0, "")
    return [strategy.compose(state, [part]) for part in strategy.split(state, diff)]


def test_ideas_on_one_line_of_each_prompt_come_apart():
    proposal = rewrite(
        plan=f"Read {{ticket}}. Be brief. {FACTS}", solve=f"Sort {{ticket}} by {{plan}}. {WORD}"
    )
    assert sorted(parts_of(NamedPrompts(START), proposal), key=str) == sorted(
        [
            START | {"plan": f"Read {{ticket}}. Be brief. {FACTS}\n"},
            START | {"solve": "Sort {ticket} by {plan}.\n"},
            START | {"solve": f"Sort {{ticket}} by {{plan}}. Be polite. {WORD}\n"},
        ],
        key=str,
    )


@pytest.mark.parametrize(
    ("texts", "reason"),
    [
        ({"plan": "Read it. Be brief."}, "plan would lose the variable {ticket}"),
        ({"plan": "Read {ticket} and {plan}."}, "plan would gain the variable {plan}"),
        ({"plan": None}, "needs the prompt plan"),
        ({"check": "Check it."}, "There is no prompt check"),
    ],
)
def test_each_prompt_is_guarded_though_another_has_the_variable(texts, reason):
    prompts = NamedPrompts(START)
    assert prompts.to_diff(START, rewrite(**texts), "", 0, "") is None
    assert reason in prompts.why_not(START, rewrite(**texts))
    with pytest.raises(EditConflict):  # As when a card writes the diff itself.
        prompts.compose(START, [Diff.of(texts)])


def test_line_ends_are_kept_and_are_no_change():
    prompts = NamedPrompts(start := {"a": "One.\r\nTwo.\r\n"})
    assert prompts.to_diff(start, rewrite(a="One.\nTwo."), "", 0, "") is None
    assert parts_of(prompts, rewrite(a="One.\nTwo.\nThree things.")) == [
        {"a": "One.\r\nTwo.\r\nThree things.\r\n"}
    ]


def test_code_and_new_files_follow_the_rules_for_files():
    prompts = NamedPrompts({"tool.py": "x = f'{a}'\n"}, may_add=True)
    assert len(parts_of(prompts, rewrite(**{"tool.py": "x = 1\n", "new.txt": "{b}"}))) == 2


@pytest.mark.parametrize("given", ["prompts", {}, {"a": None}])
def test_bad_input_is_refused(given):
    with pytest.raises(InputError):
        NamedPrompts(given)


def test_descent_keeps_the_good_half_of_a_rewrite_of_two_prompts(tmp_path):
    for name, text in START.items():
        (tmp_path / name).write_text(text)
    prompts = NamedPrompts(load_tree(tmp_path))

    def run(rendered, task):
        texts = prompts.parse(rendered)
        assert task.prompt in fill(texts["plan"], {"ticket": task.prompt})
        is_right = WORD in texts["solve"] and HARM not in texts["plan"]
        return task.meta["gold"] if is_right or (WORD in texts["solve"] and task.id < "2") else "?"

    def model(request):
        return rewrite(plan=f"{START['plan']}{HARM}", solve=f"{START['solve']}{WORD}")

    tasks = [Task(str(n), f"ticket {n}", {"gold": f"team {n % 3}"}) for n in range(40)]
    propose = tree_reflector(model, strategy=prompts)
    result = evolve(
        tasks, scorer("exact"), run=run, propose=propose, strategy=prompts, max_calls=200
    )
    assert (result.verdict, result.final_reward) == ("improved", 1)
    assert result.state == START | {"solve": f"{START['solve']}{WORD}\n"}
    result.write_to(tmp_path, backup=False)
    assert load_tree(tmp_path) == result.state


def test_a_frozen_name_that_is_no_prompts_is_refused():
    with pytest.raises(InputError, match=r"no prompt is named 'plan'.*plan\.txt"):
        NamedPrompts({"plan.txt": "Plan.", "solve.txt": "Solve."}, frozen=["plan"])
