"""The core's public names. Users and plugins import them from `agentdescent`."""

from agentdescent.alignment import line_patches, merge_three_way, prose_patches
from agentdescent.diffs import Diff, State, Strategy, apply_diffs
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
)
from agentdescent.http_errors import Endpoint, HttpModel, answer_or_error, hide_secrets, secrets_in
from agentdescent.models import (
    Answer,
    Completion,
    Message,
    Model,
    Prompt,
    Reply,
    WorkspaceAgent,
    as_plain_prompt,
)
from agentdescent.patches import Patch, apply_patches
from agentdescent.plugins.hookspecs import hookimpl
from agentdescent.plugins.offers import Check, Host, Provider, Sandbox, Score, Scorer
from agentdescent.plugins.registry import plugin
from agentdescent.processes import as_argv, run_program
from agentdescent.scope import Brief, current_brief
from agentdescent.tasks import Table, Task, as_text, gold_text, labels_of, tasks_from
from agentdescent.text import matches_glob, normalise, similarity, strip_fence, strip_thinking

__all__ = [
    "AgentDescentError",
    "Answer",
    "Brief",
    "CallError",
    "Check",
    "Completion",
    "DataError",
    "Diff",
    "EditConflict",
    "Endpoint",
    "FatalCallError",
    "GovernanceError",
    "Host",
    "HttpModel",
    "InputError",
    "Message",
    "Model",
    "PassingCallError",
    "Patch",
    "PluginError",
    "Prompt",
    "Provider",
    "Reply",
    "RewardError",
    "RunWarning",
    "Sandbox",
    "Score",
    "Scorer",
    "SpecError",
    "State",
    "Strategy",
    "Table",
    "Task",
    "UnusableReply",
    "WorkspaceAgent",
    "answer_or_error",
    "apply_diffs",
    "apply_patches",
    "as_argv",
    "as_plain_prompt",
    "as_text",
    "current_brief",
    "gold_text",
    "hide_secrets",
    "hookimpl",
    "labels_of",
    "line_patches",
    "matches_glob",
    "merge_three_way",
    "normalise",
    "plugin",
    "prose_patches",
    "run_program",
    "secrets_in",
    "similarity",
    "strip_fence",
    "strip_thinking",
    "tasks_from",
]
