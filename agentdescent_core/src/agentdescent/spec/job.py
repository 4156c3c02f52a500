"""Turn a spec into a call to `evolve()`. Composing one calls no model."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agentdescent.cards import BuildContext
from agentdescent.engine.services import Plan
from agentdescent.errors import FatalCallError, SpecError
from agentdescent.evolution import evolve
from agentdescent.models import Message, Model, Reply
from agentdescent.planning import BuiltCard, actors_of, build_card, make_plan
from agentdescent.plugins.offers import Scorer
from agentdescent.plugins.registry import plugin, registry
from agentdescent.policies import Policies
from agentdescent.result import EvolutionResult
from agentdescent.spec.data import Cases, load_cases
from agentdescent.spec.kinds import Kind, Setup
from agentdescent.spec.model import KIND_FIELDS, Spec
from agentdescent.spec.refs import field, name_of, resolve
from agentdescent.tasks import Task

NO_MODEL = 'No model is named. Pass --model, or set "agent" in the spec, as in "openai:MODEL".'


@dataclass(frozen=True)
class Scoring:
    name: str
    reward: Callable[[Task, str], Any]
    scorer: Scorer | None = None
    judge: Any = None


@dataclass(frozen=True)
class Job:
    spec: Spec
    setup: Setup
    cases: Cases
    scoring: Scoring
    card: BuiltCard
    plan: Plan
    keywords: Mapping[str, Any]
    models: Sequence[Any]

    @property
    def problems(self) -> list[str]:
        """Why it cannot start yet, such as a missing key."""
        found = (model.problem() for model in self.models if isinstance(model, Model))
        return list(dict.fromkeys(problem for problem in found if problem))

    def run(self, **keywords: Any) -> EvolutionResult:
        for problem in self.problems:
            raise SpecError(problem)
        return evolve(self.cases.tasks, self.scoring.reward, **{**self.keywords, **keywords})


def run_spec(spec: Spec | Mapping[str, Any], **keywords: Any) -> EvolutionResult:
    """Run a spec. Keywords, such as `repo_path` or `on_round`, go to `evolve()`."""
    return compose(spec if isinstance(spec, Spec) else Spec.of(spec)).run(**keywords)


def compose(spec: Spec) -> Job:
    with field("kind"):
        kind: Kind = plugin("kinds", spec.kind)
    _check_fields(spec, kind)
    agent = _model(spec, "agent", spec.agent) or _Unnamed()
    reflect = _model(spec, "reflect", spec.reflect) or agent
    setup = kind.compose(spec, agent, reflect)
    with field("score"):
        scoring = _scoring(spec, reflect)
    cases = load_cases(spec, setup, needs_gold=scoring.scorer is not None)
    with field("algorithm"):
        card = build_card(spec.algorithm, BuildContext(spec, reflect, setup.strategy))
    actors: dict[str, Any] = {
        "run": setup.run,
        "propose": setup.propose,
        "reflect": reflect,
        "suggest": setup.suggest if spec.starters else None,
    }
    keywords = {
        "blast_radius": kind.blast_radius,
        **spec.settings,
        **{name: _keyword(spec, name, ref) for name, ref in spec.ref_keywords.items()},
        "strategy": setup.strategy,
        "algorithm": card,
        "policies": _policies(spec),
        "agg_config": spec.agg_config,
        "gate_tasks": cases.gate,
        "test_tasks": cases.test,
    }
    if keywords["blast_radius"] < kind.blast_radius:
        raise SpecError(f"evolve.blast_radius: a {kind.name} cannot be below {kind.blast_radius}.")

    def planned() -> Plan:
        return make_plan(cases.tasks, actors_of(scoring.reward, None, **actors), keywords)

    plan = planned()
    if plan.settings.limits.call_cap is None and (cap := _cap_for(plan, scoring)):
        keywords |= {"max_calls": cap, "rounds": plan.settings.stopping.rounds}
        plan = planned()
    return Job(
        spec, setup, cases, scoring, card, plan, keywords | actors, [agent, reflect, scoring.judge]
    )


def _cap_for(plan: Plan, scoring: Scoring) -> int | None:
    """A generous call budget for a spec that sets none, so that `plan` can promise a bound."""
    settings, split = plan.settings, plan.split
    workers, rollouts = settings.workers.n_workers, settings.limits.max_rollouts
    rounds = settings.stopping.rounds if rollouts is None else math.ceil(rollouts / workers)
    if rounds is None:
        return None
    gate = len(split.gate or split.train)
    search = max(8 * gate, (rounds + 2) * (4 * workers + 2 * gate))
    evaluations = max(search + 2 * len(split.test), 10 * len(split.test))
    return evaluations * settings.sampling.repeats * (2 if scoring.judge else 1)


def _check_fields(spec: Spec, kind: Kind) -> None:
    for name in KIND_FIELDS:
        if getattr(spec, name) is not None and name not in kind.fields:
            raise SpecError(f"{name}: the kind {kind.name} has no use for this field. Remove it.")


def _model(spec: Spec, where: str, ref: Any) -> Any:
    if ref is None:
        return None
    with field(where):
        model = resolve(ref, spec, "agents", "exports")
        if not callable(model):
            raise SpecError(f"{name_of(ref)} gave {model!r:.60}, which is no model.")
    return model


def _scoring(spec: Spec, default_judge: Any) -> Scoring:
    score = spec.score
    if isinstance(score, str) and ":" not in score:
        scorer = plugin("scorers", score)
        return Scoring(score, scorer.score, scorer)
    if isinstance(score, Mapping) and "cmd" in score:
        return Scoring("command", resolve({**score, "ref": "command_scorer"}, spec, "exports"))
    if isinstance(score, Mapping) and "rubric" in score:
        for name in score.keys() - {"rubric", "model"}:
            raise SpecError(f"a rubric takes only rubric and model, not {name}.")
        judge = _model(spec, "model", score.get("model")) or default_judge
        return Scoring("rubric", plugin("exports", "judge")(judge, score["rubric"]), judge=judge)
    if not isinstance(score, str) and (entry := registry().find(name_of(score), "scorers")):
        return Scoring(entry.name, entry.value.score, entry.value)
    return Scoring(name_of(score), resolve(score, spec, "exports"))


def _policies(spec: Spec) -> dict[str, Any]:
    rules: dict[str, Any] = {}
    for slot, ref in spec.policies.items():
        with field(f"policies.{slot}"):
            rule = None if ref is None else resolve(ref, spec, slot)
            rules |= Policies(**{slot: rule}).filled()
    return rules


def _keyword(spec: Spec, name: str, ref: Any) -> Any:
    with field(f"evolve.{name}"):
        return resolve(ref, spec, "executors" if name == "executor" else "exports")


class _Unnamed(Model):
    """Stands where a spec names no model, so that everything else can still be planned."""

    def identity(self) -> Mapping[str, Any]:
        return {}

    def problem(self) -> str:
        return NO_MODEL

    def send(self, messages: Sequence[Message]) -> Reply:
        raise FatalCallError(NO_MODEL)

    def in_workspace(self, path: Path) -> Model:
        return self
