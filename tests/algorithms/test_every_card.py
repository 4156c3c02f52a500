"""What every card must do, shown on its own offline demo."""

import contextlib
import multiprocessing
import os
import signal
import warnings

import pytest

from agentdescent import InputError, Observer, RunWarning, algorithms, load_spec, plugin, run_spec
from agentdescent.plugins.registry import registry
from support.recorded_sandbox import recorded_sandbox
from support.sandboxing import skip_if_unconfined
from support.toys import timeless

CARDS = sorted(set(algorithms.names()) - {"descent", "plain"})
"""Those two pass the engine's own, wider suites."""


class Demo:
    def __init__(self, card, folder):
        self.card, self.folder = card, folder
        skip_if_unconfined(file := plugin("demos", card)(folder))
        self.spec = load_spec(file)
        self.result = self.run()

    def run(self, repo_path=None, observers=(), sandbox=recorded_sandbox, **keywords):
        with warnings.catch_warnings(), sandbox():
            warnings.simplefilter("ignore", RunWarning)
            return run_spec(self.spec.changed(keywords), repo_path=repo_path, observers=observers)


class DieAt(Observer):
    def __init__(self, calls):
        self.calls = calls

    def on_call(self, calls):
        if calls >= self.calls:
            os.kill(os.getpid(), signal.SIGKILL)


@pytest.fixture(
    scope="module", params=[pytest.param(c, marks=pytest.mark.xdist_group(c)) for c in CARDS]
)
def demo(request, tmp_path_factory):
    return Demo(request.param, tmp_path_factory.mktemp(request.param))


def test_it_says_what_it_is(demo):
    card = algorithms.get(demo.card)
    assert card.summary
    assert card.source
    assert card.kept
    assert card.lost
    assert all(param.help for param in card.params)
    assert registry().find(demo.card, "algorithms").origin.package


def test_its_demo_gains_or_reports_a_measure_of_its_own(demo):
    result = demo.result
    assert (result.algorithm, result.error) == (demo.card, None)
    if result.verdict == "unchanged":
        assert result.measures
    else:
        assert result.final_reward > result.baseline_reward


def test_it_keeps_its_budget(demo):
    budget = demo.result.usage.calls // 2
    result = demo.run(max_calls=budget)
    assert result.error is None
    assert result.usage.calls <= budget


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_it_resumes_after_a_kill_to_the_same_result(demo, tmp_path):
    calls = demo.result.usage.calls
    for death in (calls // 3, 2 * calls // 3):
        keywords = {"repo_path": tmp_path, "observers": [DieAt(death)]}
        process = multiprocessing.get_context("fork").Process(target=demo.run, kwargs=keywords)
        process.start()
        process.join()
        assert process.exitcode == -signal.SIGKILL
    # No replay here, which would hide a program that does not do the same twice.
    resumed = timeless(demo.run(tmp_path, sandbox=contextlib.nullcontext))
    whole = timeless(demo.result)
    assert (resumed.state, resumed.edits) == (whole.state, whole.edits)
    assert (resumed.final_reward, resumed.measures) == (whole.final_reward, whole.measures)
    in_flight = demo.spec.evolve.get("max_concurrency", 8)
    assert resumed.usage.calls <= calls + 2 * in_flight


def test_it_runs_barrier_free_or_refuses_by_name(demo):
    budget = demo.result.usage.calls
    try:
        result, refusal = demo.run(asynchronous=True, n_workers=3, max_calls=budget), ""
    except InputError as error:
        result, refusal = None, str(error)
    if result is None:
        assert "needs rounds, so it cannot run barrier-free" in refusal
    else:
        assert result.error is None
        assert 0 < result.usage.calls <= budget
