"""One run, from its plan to its result."""

from __future__ import annotations

import math
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from agentdescent.allotment import allot, shortfall
from agentdescent.candidates import Candidate
from agentdescent.engine.context import Context
from agentdescent.engine.drivers import BarrierFree, in_rounds
from agentdescent.engine.evaluator import Question
from agentdescent.engine.executor import Executor
from agentdescent.engine.observers import Observer
from agentdescent.engine.reporting import build_result
from agentdescent.engine.rounds import Rounds
from agentdescent.engine.services import Plan, Services
from agentdescent.engine.steps import Steps
from agentdescent.engine.stops import OutOfBudget, RunStopped
from agentdescent.engine.storage import open_storage
from agentdescent.engine.verdict import Finding, open_test, unmeasured
from agentdescent.errors import CallError, InputError, describe
from agentdescent.models import Message, Model, Reply
from agentdescent.result import EvolutionResult
from agentdescent.scope import SCOPE
from agentdescent.text import digest


def execute(
    plan: Plan, repo_path: Path | None, executor: Executor, observer: Observer
) -> EvolutionResult:
    with ExitStack() as stack:
        stack.enter_context(closing(executor))
        storage = stack.enter_context(open_storage(repo_path, _identity(plan) if repo_path else {}))
        services = Services(plan, storage, executor, observer)
        stack.enter_context(closing(services.dispatcher))
        stack.enter_context(_stopping_on_interrupt(services))
        stack.enter_context(_stopping_at_deadline(services))
        result = services.strands.run(Run(services).to_the_end)
    observer.on_finish(result)
    return result


class Run:
    def __init__(self, services: Services) -> None:
        self._run = services
        self._warnings = list(services.plan.split.warnings)
        self._shortfall: str | None = None

    def to_the_end(self) -> EvolutionResult:
        run = self._run
        SCOPE.set(_PolicyScope(run))
        try:
            self._measure_start()
            self._search()
            final = self._best()
            finding = open_test(run, final)
            run.archive._promote(run.archive[0] if finding.verdict == "worse" else final)
            run.checkpoint()
        except RunStopped as stop:
            return self._result(None, stop.reason, stop.error)
        except KeyboardInterrupt:
            return self._result(None, "cancelled")
        except CallError as error:
            return self._result(None, "error", describe(error))
        except InputError as error:
            error.result = self._result(None, "error", describe(error))
            raise
        return self._result(finding, run.progress.stop_reason or "rounds", self._silent_failure())

    def _measure_start(self) -> None:
        """Size the gate and the test to the budget, and score the start on the gate."""
        run, start = self._run, self._run.archive[0]
        self._allot()
        run.observer.on_note("scoring the start")
        if run.settings.limits.call_cap or run.settings.limits.max_seconds:
            # One case alone shows what a case costs.
            run.evaluator.run([Question(start, run.gate.cases[0])])
            self._allot()
        if warning := self._shortfall:
            self._warnings.append(warning)
        if run.progress.gate_size is None:
            run.gate.measure(start)
            if run.gate.mean(start) is None:
                raise CallError(
                    f"No case could be scored: {run.evaluator.errors.most_common(1)[0][0]}"
                )
            run.progress.gate_size = len(run.gate.cases)
        run.observer.on_note("searching")

    def _allot(self) -> None:
        run, split = self._run, self._run.plan.split
        repeats, limits = run.settings.sampling.repeats, run.settings.limits
        total = run.budget.evaluations_in_all()
        sizes = allot(split, None if math.isinf(total) else int(total) // repeats)
        budget = ", ".join(f"{k}={v:g}" for k, v in vars(limits).items() if v is not None)
        self._shortfall = shortfall(split, sizes, budget)
        if not sizes.test:
            self._warnings.append(self._shortfall or "")
            raise OutOfBudget(run.budget.tightest_limit)
        gate = run.progress.gate_size or sizes.gate
        run.gate.resize(gate, sizes.test)
        decision = gate + len(run.gate.must_pass)
        run.budget.keep_back(gate=decision * repeats, test=2 * sizes.test * repeats)

    def _search(self) -> None:
        run = self._run
        steps = Steps(run)
        rounds = Rounds(run, steps)
        if not rounds.begin():
            return
        if run.settings.workers.asynchronous:
            BarrierFree(run, steps, rounds).drive()
        else:
            in_rounds(run, steps, rounds)
        rounds.finish()

    def _best(self) -> Candidate:
        best = getattr(self._run.plan.rules.promotion, "best", None)
        if best is None:
            return self._run.archive.head
        return self._run.archive[best().id]

    def _silent_failure(self) -> str | None:
        """A short run can end before a streak of failures has stopped it."""
        proposer = self._run.proposer
        if proposer.answers or not proposer.broken:
            return None
        return f"Every proposal failed: {proposer.errors.most_common(1)[0][0]}"

    def _result(
        self, finding: Finding | None, stop_reason: str, error: str | None = None
    ) -> EvolutionResult:
        run = self._run
        try:
            final = self._best() if len(run.archive) > 1 else run.archive.head
        except RunStopped:
            final = run.archive.head
        finding = finding or unmeasured(run.archive[0], final)
        stop_reason = "error" if error else stop_reason
        return build_result(run, final, finding, stop_reason, error, self._warnings)


class _PolicyScope:
    """A model that a policy calls directly passes the door, as if through `Context.ask`."""

    brief = None

    def __init__(self, run: Services) -> None:
        self._run = run

    def request(self, model: Model, messages: Sequence[Message]) -> Reply:
        if not self._run.strands.here:
            raise InputError("A policy may not call a model from another thread. Use ctx.map().")
        return Reply(Context(self._run).ask(messages, model))


def _identity(plan: Plan) -> dict[str, str]:
    parts = (plan.split.train, plan.split.gate, plan.split.test)
    return {
        "tasks or their split": digest([[vars(task) for task in part] for part in parts]),
        "starting artifact": digest(plan.strategy.render(plan.strategy.initial())),
        "algorithm": plan.algorithm,
        "seed": str(plan.settings.sampling.seed),
    }


@contextmanager
def _stopping_on_interrupt(run: Services) -> Iterator[None]:
    """Ctrl-C lets the calls in flight finish, since they are paid for. A second does not."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    if not on_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return

    def interrupt(*_: object) -> None:
        stop = RunStopped("cancelled")
        if run.door.stopped is None:
            run.door.close(stop)
            note = "stopping once the calls in flight end; Ctrl-C again stops now"
            threading.Thread(target=run.observer.on_note, args=[note]).start()
        else:  # From a thread, since the interrupted code may hold a lock that this needs.
            threading.Thread(target=run.dispatcher.abandon, args=[stop]).start()
            signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


@contextmanager
def _stopping_at_deadline(run: Services) -> Iterator[None]:
    if run.settings.limits.max_seconds is None:
        yield
        return
    stop = OutOfBudget("max_seconds")
    timer = threading.Timer(max(0.0, run.budget.seconds_left), run.dispatcher.abandon, [stop])
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
