"""The router domain: a keyword table, learned with no model."""

from agentdescent_router.actors import (
    RouterStrategy,
    cluster_tasks,
    router_propose,
    router_reward,
    router_run,
)
from agentdescent_router.barrier_free import AsyncAgentDescent, AsyncConfig
from agentdescent_router.forks import run_fork_baseline
from agentdescent_router.in_rounds import AgentDescent, RoundStat
from agentdescent_router.skill import RouterSkill, router_eval
from agentdescent_router.universe import RouterTask, make_task_universe

AGENTDESCENT_API = 1

__all__ = [
    "AgentDescent",
    "AsyncAgentDescent",
    "AsyncConfig",
    "RoundStat",
    "RouterSkill",
    "RouterStrategy",
    "RouterTask",
    "cluster_tasks",
    "make_task_universe",
    "router_eval",
    "router_propose",
    "router_reward",
    "router_run",
    "run_fork_baseline",
]
