"""Scorers: string and number matches, JSON fields, a model judge, a command."""

from agentdescent_scorers.choices import CHOICE
from agentdescent_scorers.command import command_scorer
from agentdescent_scorers.fields import JSON
from agentdescent_scorers.judging import judge
from agentdescent_scorers.lookup import scorer
from agentdescent_scorers.numeric import LAST_NUMBER, NUMERIC_CLOSE
from agentdescent_scorers.overlap import F1
from agentdescent_scorers.strings import CONTAINS, EXACT

AGENTDESCENT_API = 1

__all__ = [
    "CHOICE",
    "CONTAINS",
    "EXACT",
    "F1",
    "JSON",
    "LAST_NUMBER",
    "NUMERIC_CLOSE",
    "command_scorer",
    "judge",
    "scorer",
]
