"""The core's public names. Users and plugins import them from `agentdescent`."""

from agentdescent.candidates import (
    AcceptDecision,
    Candidate,
    Edit,
    Merge,
    MergeReport,
    Proposal,
    Rollout,
    Trial,
)
from agentdescent.cards import Algorithm, BuildContext, Overrides, Param
from agentdescent.diffs import Diff, State, Strategy
from agentdescent.engine.context import AcceptanceContext, Context, ProposalContext
from agentdescent.engine.executor import Crew, Executor
from agentdescent.engine.observers import Observer
from agentdescent.engine.snapshots import Snapshot
from agentdescent.errors import (
    AgentDescentError,
    CallError,
    DataError,
    EditConflict,
    FatalCallError,
    GovernanceError,
    InputError,
    PassingCallError,
    PluginError,
    RewardError,
    RunWarning,
    SpecError,
    UnusableReply,
    UsageLimit,
    WorkerLost,
)
from agentdescent.evolution import Agent, async_evolve, evolve
from agentdescent.evolvable import Evolvable, EvolvableStrategy
from agentdescent.files.of_cases import input_files
from agentdescent.models import (
    Answer,
    Completion,
    HostAgent,
    Message,
    Meter,
    Model,
    Output,
    Prompt,
    Reply,
    WorkspaceAgent,
)
from agentdescent.patches import Patch
from agentdescent.plain import (
    DefaultAcceptance,
    DefaultConflict,
    DefaultFusion,
    DefaultPromotion,
    DefaultProposal,
    FullStaleness,
    GuardedStaleness,
    KeepContradictions,
    RoundRobin,
    Rule,
    SingleHead,
)
from agentdescent.plugins.confinement import Enclosure, Sandbox
from agentdescent.plugins.hookspecs import hookimpl
from agentdescent.plugins.offers import Check, Host, Provider, Score, Scorer
from agentdescent.plugins.registry import plugin, plugins_of
from agentdescent.policies import Policies, StaleAction
from agentdescent.result import (
    CaseReport,
    EditReport,
    EvolutionResult,
    GateReport,
    Grade,
    RoundInfo,
    Usage,
    VersionReport,
)
from agentdescent.scope import Brief, Scope, current_brief, current_sample
from agentdescent.settings import AggregatorConfig, Settings
from agentdescent.sharing import DataParallel, Lease, Parallelism
from agentdescent.spec.job import run_spec
from agentdescent.spec.kinds import Kind, Setup
from agentdescent.spec.model import Spec, load_spec
from agentdescent.spec.refs import resolve as resolve_ref
from agentdescent.stats import Comparison
from agentdescent.tasks import Table, Task, tasks_from

__all__ = [
    "AcceptDecision",
    "AcceptanceContext",
    "Agent",
    "AgentDescentError",
    "AggregatorConfig",
    "Algorithm",
    "Answer",
    "Brief",
    "BuildContext",
    "CallError",
    "Candidate",
    "CaseReport",
    "Check",
    "Comparison",
    "Completion",
    "Context",
    "Crew",
    "DataError",
    "DataParallel",
    "DefaultAcceptance",
    "DefaultConflict",
    "DefaultFusion",
    "DefaultPromotion",
    "DefaultProposal",
    "Diff",
    "Edit",
    "EditConflict",
    "EditReport",
    "Enclosure",
    "EvolutionResult",
    "Evolvable",
    "EvolvableStrategy",
    "Executor",
    "FatalCallError",
    "FullStaleness",
    "GateReport",
    "GovernanceError",
    "Grade",
    "GuardedStaleness",
    "Host",
    "HostAgent",
    "InputError",
    "KeepContradictions",
    "Kind",
    "Lease",
    "Merge",
    "MergeReport",
    "Message",
    "Meter",
    "Model",
    "Observer",
    "Output",
    "Overrides",
    "Parallelism",
    "Param",
    "PassingCallError",
    "Patch",
    "PluginError",
    "Policies",
    "Prompt",
    "Proposal",
    "ProposalContext",
    "Provider",
    "Reply",
    "RewardError",
    "Rollout",
    "RoundInfo",
    "RoundRobin",
    "Rule",
    "RunWarning",
    "Sandbox",
    "Scope",
    "Score",
    "Scorer",
    "Settings",
    "Setup",
    "SingleHead",
    "Snapshot",
    "Spec",
    "SpecError",
    "StaleAction",
    "State",
    "Strategy",
    "Table",
    "Task",
    "Trial",
    "UnusableReply",
    "Usage",
    "UsageLimit",
    "VersionReport",
    "WorkerLost",
    "WorkspaceAgent",
    "async_evolve",
    "current_brief",
    "current_sample",
    "evolve",
    "hookimpl",
    "input_files",
    "load_spec",
    "plugin",
    "plugins_of",
    "resolve_ref",
    "run_spec",
    "tasks_from",
]
