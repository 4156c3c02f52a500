import asyncio
import os
import signal
import threading
import time
import warnings

import pytest

from agentdescent import (
    Answer,
    EvolutionResult,
    InputError,
    Observer,
    RewardError,
    RunWarning,
    Task,
    async_evolve,
    current_brief,
    evolve,
)
from support import toys
from support.toys import Counted, ToyModel, actors_on, chance, judge_on, learn, tickets, timeless


def test_the_quickstart(card):
    tasks = [Task(id=f"t{i}", prompt=f"item {i}") for i in range(12)]

    def reward(task, output):
        return 1.0 if "2026" in output else 0.0

    def run(rendered, task):
        return "answer" + (" 2026" if "year" in rendered else "")

    def propose(rendered, task, output, reward):
        return "always state the year"

    with warnings.catch_warnings():
        warnings.simplefilter("error", RunWarning)
        result = evolve(
            tasks,
            reward,
            run=run,
            propose=propose,
            algorithm=card,
            rounds=6,
            n_workers=3,
            max_concurrency=3,
        )
    assert result.rendered == "# Playbook\n- always state the year"
    assert (result.baseline_reward, result.final_reward, result.error) == (0.0, 1.0, None)
    assert result.outcomes() == {"committed": 1}
    assert result.verdict == "unconfirmed"  # Five sealed cases can confirm nothing.


def test_both_drivers_learn_the_world(card, asynchronous):
    result = learn(algorithm=card, asynchronous=asynchronous, rounds=30)
    assert (result.verdict, result.final_reward) == ("improved", 1.0)
    assert sum(edit.kept for edit in result.edits) == 6


def test_no_evaluation_is_paid_for_twice(card, asynchronous):
    run, propose = Counted(toys.solve), Counted(toys.propose)
    result = learn(run=run, propose=propose, algorithm=card, asynchronous=asynchronous)
    assert len(run.calls) == len(set(run.calls))
    assert result.usage.calls_by_role == {"solve": len(run.calls), "propose": len(propose.calls)}


@pytest.mark.parametrize("budget", [{}, {"max_calls": 170}, {"max_cost": 1.7}])
def test_one_result_at_any_concurrency(card, budget):
    def result_at(slots):
        def slow_and_noisy(prompt):
            time.sleep(chance(slots, prompt) / 2000)
            is_lapse = not prompt.startswith("REPEAT") and chance(prompt) < 0.2
            return "unknown" if is_lapse else toys.answer(prompt)

        model = ToyModel(slow_and_noisy)
        # Twins and equal outputs make jobs race for one request.
        twins = [Task(f"again-{task.id}", task.prompt, task.meta) for task in tickets(10)]
        return learn(
            twins + tickets(),
            **actors_on(model),
            **budget,
            reward=judge_on(model),
            usd_per_call=0.01,
            rounds=8,
            algorithm=card,
            max_concurrency=slots,
        )

    alone = timeless(result_at(1))
    assert alone.history
    assert timeless(result_at(3)) == timeless(result_at(16)) == alone


def test_calls_overlap_up_to_max_concurrency(asynchronous):
    three_at_once = threading.Event()

    def wait_for_company(rendered, task):
        if run.peak >= 3:
            three_at_once.set()
        assert three_at_once.wait(20)
        time.sleep(0.001)
        return toys.solve(rendered, task)

    run = Counted(wait_for_company)
    learn(run=run, n_workers=8, max_concurrency=3, rounds=2, asynchronous=asynchronous)
    assert run.peak == 3


def test_async_actors_share_one_loop_and_reach_the_door():
    model, loops = ToyModel(), set()

    async def run(rendered, task):
        loops.add(asyncio.get_running_loop())
        return await asyncio.to_thread(model, f"{rendered}\n{task.prompt}")

    async def propose(*args):
        assert current_brief().allowed_answers == sorted(toys.LABELS)
        return toys.propose(*args)

    async def reward(task, output):
        return toys.reward(task, output)

    result = learn(run=run, propose=propose, reward=reward)
    assert timeless(result) == timeless(learn())
    assert result.usage.calls_by_role["solve"] == len(model.prompts)
    assert len(loops) == 1


def test_it_runs_inside_an_event_loop():
    async def run(rendered, task):
        await asyncio.sleep(0)
        return toys.solve(rendered, task)

    async def notebook_cell():
        return async_evolve(tickets(), toys.reward, run=run, propose=toys.propose, rounds=30)

    assert asyncio.run(notebook_cell()).final_reward == 1.0


def test_an_agent_and_its_trace_and_feedback_reach_the_proposer():
    briefs = []

    class Agent:
        def solve(self, rendered, task):
            return Answer(toys.solve(rendered, task), trace="looked it up")

        def propose(self, *args):
            briefs.append(current_brief())
            return toys.propose(*args)

    def reward(task, output):
        return toys.reward(task, output), "wrong desk"

    assert learn(run=None, propose=None, agent=Agent(), reward=reward).verdict == "improved"
    assert {(brief.trace, brief.feedback) for brief in briefs} == {("looked it up", "wrong desk")}


@pytest.mark.parametrize("value", [float("nan"), 1.5, -0.1, None, "1", (1.0, 2)])
def test_a_bad_reward_names_its_case_and_spends_no_more(value):
    run = Counted(toys.solve)
    with pytest.raises(RewardError, match=r"case t\d+") as raised:
        learn(run=run, reward=lambda task, output: value)
    assert raised.value.result.stop_reason == "error"
    assert len(run.calls) <= 4


@pytest.mark.parametrize(
    ("keywords", "named"),
    [
        ({"n_workers": 0}, "n_workers"),
        ({"held_out_frac": 1}, "held_out_frac"),
        ({"max_seconds": float("nan")}, "max_seconds"),
        ({"prices": {"input": 1}}, "output"),
        ({"prices": {"gpt": {"input": 1, "outptu": 2}}}, "Did you mean 'output'"),
        ({"run": None}, "run="),
        ({"propose": None}, "propose="),
        ({"run": lambda rendered, task: 3}, "must return a string"),
        ({"propose": lambda *_: ["a"]}, "must be a string or None"),
    ],
)
def test_bad_input_is_named(keywords, named):
    with pytest.raises(InputError, match=named):
        learn(**keywords)


@pytest.mark.parametrize(
    ("keywords", "reason", "rounds"),
    [
        ({"rounds": 2}, "rounds", 2),
        ({"target_reward": 0.5}, "target_reward", 1),
        ({"stop_when": lambda info: info.round == 2}, "stop_when", 3),
        ({"patience": 2, "propose": lambda text, task, *_: f"mind {task.id}"}, "patience", 2),
        ({"max_rollouts": 10}, "max_rollouts", 3),
    ],
)
def test_each_stop(keywords, reason, rounds):
    result = learn(**keywords)
    assert (result.stop_reason, len(result.history)) == (reason, rounds)
    assert result.interval is not None


def test_an_unlimited_run_with_nothing_left_to_learn_ends(card):
    assert learn(max_calls=10**6, algorithm=card).stop_reason == "converged"


def test_watchers_see_every_round_and_call(capsys):
    calls, rounds, finished = [], [], []

    class Watcher(Observer):
        on_call, on_finish = staticmethod(calls.append), staticmethod(finished.append)

    result = learn(rounds=3, observers=[Watcher()], on_round=rounds.append, verbose=True)
    assert (rounds, finished) == (result.history, [result])
    assert len(calls) == max(calls) == result.usage.calls
    assert capsys.readouterr().out.startswith("round 0  reward=0.667  items=4  +1/-0\n")


def test_a_result_reads_back_the_same(tmp_path):
    result = learn(repeats=2, rounds=2)
    result.save(tmp_path / "result.json")
    assert EvolutionResult.load(tmp_path / "result.json") == result


class TestCtrlC:
    @pytest.fixture(autouse=True)
    def default_handler(self):
        before = signal.signal(signal.SIGINT, signal.default_int_handler)
        yield
        signal.signal(signal.SIGINT, before)

    @staticmethod
    def pressing(presses, then_wait_for):
        """A solver that is interrupted on its first sight of the sixth lesson."""
        once, heard = threading.Lock(), threading.Event()

        class Listener(Observer):
            def on_note(self, note):
                if "Ctrl-C" in note:
                    heard.set()

        def run(rendered, task):
            if rendered.count("means") == 6 and once.acquire(blocking=False):
                os.kill(os.getpid(), signal.SIGINT)
                if presses == 2 and heard.wait(20):
                    os.kill(os.getpid(), signal.SIGINT)
                (then_wait_for or heard).wait(20)
            return toys.solve(rendered, task)

        return {"run": Counted(run), "observers": [Listener()]}

    def test_gives_the_best_so_far_and_loses_no_call(self, folder):
        interrupted = self.pressing(1, None)
        result = learn(repo_path=folder, **interrupted)
        assert (result.stop_reason, result.error, result.interval) == ("cancelled", None, None)
        assert result.rendered.count("means") == 4
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler

        again = Counted(toys.solve)
        assert timeless(learn(repo_path=folder, run=again)) == timeless(learn())
        assert not set(again.calls) & set(interrupted["run"].calls)

    def test_twice_does_not_wait_for_a_call_that_hangs(self):
        never = threading.Event()
        keywords = self.pressing(2, never)
        assert learn(**keywords).stop_reason == "cancelled"
        assert keywords["run"]._in_flight
        never.set()

    def test_under_another_handler(self):
        def as_asyncio_does(*_):
            raise KeyboardInterrupt

        signal.signal(signal.SIGINT, as_asyncio_does)
        never = threading.Event()
        result = learn(**self.pressing(1, never))
        never.set()
        assert (result.stop_reason, result.rendered.count("means")) == ("cancelled", 4)


def test_writing_the_same_result_again_changes_nothing(tmp_path):
    result, file = learn(), tmp_path / "playbook.md"
    result.write_to(file)
    assert result.write_to(file) is None
    assert [path.read_text() for path in tmp_path.iterdir()] == [result.rendered]
