import random

import pytest

from agentdescent_algorithms.descent.credit import Credit, Prior, Row


def rollouts(effects, count, seed=0, tasks=30):
    rng = random.Random(seed)
    levels = [rng.uniform(0.35, 0.65) for _ in range(tasks)]
    for _ in range(count):
        task, mask = rng.randrange(tasks), [name for name in effects if rng.random() < 0.5]
        chance = levels[task] + sum(effects[name] for name in mask)
        yield Row(task, mask, float(rng.random() < chance))


def beliefs(effects, count, seed=0):
    credit = Credit(list(rollouts(effects, count, seed)), dict.fromkeys(effects, Prior()))
    return {name: credit.belief(name, Prior()) for name in effects}


def test_many_effects_are_recovered_from_the_same_rollouts():
    effects = {"a": 0.15, "b": -0.15, "c": 0.0, "d": 0.1, "e": -0.1}
    for name, belief in beliefs(effects, 3000).items():
        assert belief.mean == pytest.approx(effects[name], abs=0.04)


def test_a_large_effect_is_believed_after_few_rollouts():
    rows = [Row(task, ["ruin"] * (task % 2), float(task % 2 == 0)) for task in range(16)]
    belief = Credit(rows, {"ruin": Prior()}).belief("ruin", Prior())
    assert belief.mean < -0.4
    assert belief.chance_positive < 0.01


def test_edits_that_do_nothing_are_seldom_believed_in():
    idle = dict.fromkeys("abcdefghij", 0.0)
    chances = [b.chance_positive for seed in range(10) for b in beliefs(idle, 300, seed).values()]
    assert sum(chance > 0.95 for chance in chances) <= 5


def test_easy_tasks_do_not_flatter_the_edit_that_happened_to_meet_them():
    easy = [Row(task, ["lucky"] * (n > 0), 1.0) for task in range(10) for n in range(6)]
    hard = [Row(task, ["lucky"] * (n == 0), 0.0) for task in range(10, 20) for n in range(6)]
    assert abs(Credit(easy + hard, {"lucky": Prior()}).belief("lucky", Prior()).mean) < 0.02
