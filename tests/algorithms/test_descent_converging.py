"""descent stops once everything is solved, and not while there is something to learn."""

import itertools

import pytest

from agentdescent import Task, current_sample
from support.toys import chance, learn, propose, solve, tickets, timeless

BUDGET = 1500


def descend(tasks=None, **keywords):
    keywords = {"max_calls": BUDGET, "algorithm": "descent", **keywords}
    return learn(tasks or tickets(60, topics=10), **keywords)


@pytest.mark.parametrize("asynchronous", [False, True])
def test_it_stops_with_everything_solved(asynchronous):
    result = descend(asynchronous=asynchronous)
    assert (result.stop_reason, result.final_reward) == ("converged", 1.0)
    assert result.usage.calls < BUDGET / 2


def test_a_case_that_nothing_mends_does_not_keep_it_going():
    numbers = itertools.count()

    def proposer(rendered, task, output, reward):
        is_wrong = task.id == "wrong"
        return f"idea {next(numbers)}" if is_wrong else propose(rendered, task, output, reward)

    wrong = Task("wrong", "a ticket about topic0", {"gold": "nobody"})
    result = descend([wrong, *tickets(40, topics=10)], propose=proposer, max_calls=4000)
    assert (result.stop_reason, result.final_reward) == ("converged", 1.0)


@pytest.mark.parametrize("count", [20, 60])
def test_it_goes_on_while_answers_are_noisy(count):
    def slipping(rendered, task):
        slips = chance(rendered, task.id, current_sample()) < 0.2
        return "unknown" if slips else solve(rendered, task)

    result = descend(tickets(count, topics=10), run=slipping, max_calls=500)
    assert result.stop_reason == "max_calls"


def test_a_run_that_is_resumed_stops_at_the_same_place(tmp_path):
    def halting(rendered, task):
        if next(calls) == 150:
            raise KeyboardInterrupt
        return solve(rendered, task)

    calls = itertools.count()
    assert descend(run=halting, repo_path=tmp_path).stop_reason == "cancelled"
    resumed, whole = timeless(descend(run=halting, repo_path=tmp_path)), timeless(descend())
    assert (resumed.stop_reason, resumed.history) == ("converged", whole.history)
