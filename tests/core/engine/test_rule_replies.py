"""What a rule may return, and what a caller may pass, beside the expected shapes."""

import time
from types import SimpleNamespace as rule

import pytest

from agentdescent import DataParallel, InputError, SingleSlot
from support.toys import Counted, chance, learn, solve, tickets


@pytest.mark.parametrize(
    "policies",
    [
        {"fusion": rule(select=lambda artifact, diffs: list(diffs))},
        {"fusion": rule(select=lambda artifact, diffs: diffs[0])},
        {"acceptance": rule(accept=lambda ctx: True)},
        {"promotion": rule(observe=lambda reports: True)},
        {"selection": rule(select=lambda ctx, n: ctx.head)},
        {"proposal": rule(propose=lambda ctx: [None, *map(ctx.propose, ctx.failures)])},
    ],
)
def test_plain_replies_are_understood(policies):
    assert learn(policies=policies, rounds=40).final_reward == 1.0


@pytest.mark.parametrize(
    ("slot", "methods"),
    [
        ("fusion", {"select": lambda artifact, diffs: "all"}),
        ("acceptance", {"accept": lambda ctx: None}),
        ("promotion", {"observe": lambda reports: "stable"}),
        ("selection", {"select": lambda ctx, n: [0]}),
        ("conflict", {"resolve": lambda artifact, cards: [0]}),
    ],
)
def test_any_other_reply_is_an_error_that_names_the_slot(slot, methods):
    with pytest.raises(InputError, match=f"The {slot} rule returned"):
        learn(policies={slot: rule(**methods)})


@pytest.mark.parametrize(
    "keywords",
    [
        {"parallel": DataParallel},
        {"initial_state": "text"},
        {"initial_state": {"x": "text"}, "strategy": SingleSlot()},
        {"executor": 3},
        {"on_round": 3},
        {"target_reward": 98},
    ],
)
def test_a_keyword_of_the_wrong_shape_is_refused_before_any_call(keywords):
    run = Counted(solve)
    with pytest.raises(InputError, match=next(iter(keywords))):
        learn(run=run, **keywords)
    assert not run.calls


def test_a_run_that_stop_when_ended_goes_on_without_it(tmp_path):
    assert len(learn(repo_path=tmp_path, rounds=4, stop_when=lambda info: True).history) == 1
    assert len(learn(repo_path=tmp_path, rounds=4).history) == 4


def test_seeds_are_merged_before_the_first_selection():
    heads = []
    seeding = rule(
        on_start=lambda ctx: ctx.submit("topic1 means bug"),
        select=lambda ctx, n: heads.append(ctx.head.rendered) or ctx.head,
    )
    learn(policies={"selection": seeding}, rounds=1)
    assert "topic1 means bug" in heads[0]


@pytest.mark.parametrize("seed", range(6))
def test_with_no_barrier_every_commit_still_builds_on_the_head(seed):
    def slow(rendered, task):
        time.sleep(0.004 * chance(seed, rendered, task.id))
        return solve(rendered, task)

    parents = []
    watch = rule(
        observe=lambda reports: parents.extend(
            r.candidate.parent.id for r in reports if r.committed
        )
    )
    keywords = {"asynchronous": True, "n_workers": 8, "rounds": 8, "policies": {"promotion": watch}}
    learn(tickets(120, topics=24), run=slow, **keywords)
    assert parents == list(range(len(parents)))
    assert len(parents) > 1
