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
from agentdescent.diffs import Diff, State, Strategy, apply_diffs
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
    choices_hint,
)
from agentdescent.evolution import Agent, async_evolve, evolve
from agentdescent.evolvable import Evolvable, EvolvableStrategy
from agentdescent.files import read_text, write_atomically
from agentdescent.files.of_cases import files_as_text, input_files
from agentdescent.files.seclusion import in_empty_folder
from agentdescent.files.secret_files import holds_secrets
from agentdescent.line_changes import line_patches, merge_three_way
from agentdescent.metering import meter_of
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
    answer_or_error,
    as_plain_prompt,
)
from agentdescent.patches import Patch, apply_patches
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
from agentdescent.processes import as_argv, if_killed, run_program
from agentdescent.prose_changes import prose_patches
from agentdescent.redaction import hide_secrets, secrets_in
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
from agentdescent.settings import AggregatorConfig, Settings, validated
from agentdescent.sharing import DataParallel, Lease
from agentdescent.spec.job import run_spec
from agentdescent.spec.kinds import Kind, Setup
from agentdescent.spec.model import Spec, load_spec
from agentdescent.spec.refs import resolve as resolve_ref
from agentdescent.stats import Comparison, paired_interval
from agentdescent.tasks import Table, Task, as_text, gold_text, labels_of, tasks_from
from agentdescent.templates import fill, placeholders
from agentdescent.text import (
    digest,
    matches_glob,
    normalise,
    similarity,
    strip_fence,
    strip_thinking,
)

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
    "answer_or_error",
    "apply_diffs",
    "apply_patches",
    "as_argv",
    "as_plain_prompt",
    "as_text",
    "async_evolve",
    "choices_hint",
    "current_brief",
    "current_sample",
    "digest",
    "evolve",
    "files_as_text",
    "fill",
    "gold_text",
    "hide_secrets",
    "holds_secrets",
    "hookimpl",
    "if_killed",
    "in_empty_folder",
    "input_files",
    "labels_of",
    "line_patches",
    "load_spec",
    "matches_glob",
    "merge_three_way",
    "meter_of",
    "normalise",
    "paired_interval",
    "placeholders",
    "plugin",
    "plugins_of",
    "prose_patches",
    "read_text",
    "resolve_ref",
    "run_program",
    "run_spec",
    "secrets_in",
    "similarity",
    "strip_fence",
    "strip_thinking",
    "tasks_from",
    "validated",
    "write_atomically",
]
