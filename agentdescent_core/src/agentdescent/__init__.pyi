from agentdescent._public import *  # noqa: F403
from agentdescent_anthropic import claude as claude
from agentdescent_cli_agent import cli_agent as cli_agent
from agentdescent_datasets import hf_rows as hf_rows
from agentdescent_datasets import read_table as read_table
from agentdescent_local import local_model as local_model
from agentdescent_openai import openai_compatible as openai_compatible
from agentdescent_reflection import LLMAgent as LLMAgent
from agentdescent_reflection import reflector as reflector
from agentdescent_reflection import tree_reflector as tree_reflector
from agentdescent_router import AgentDescent as AgentDescent
from agentdescent_router import AsyncAgentDescent as AsyncAgentDescent
from agentdescent_router import AsyncConfig as AsyncConfig
from agentdescent_router import RoundStat as RoundStat
from agentdescent_router import run_fork_baseline as run_fork_baseline
from agentdescent_rules import MCTS as MCTS
from agentdescent_rules import Archive as Archive
from agentdescent_rules import Beam as Beam
from agentdescent_rules import ClusterParallel as ClusterParallel
from agentdescent_rules import DifficultyWeighted as DifficultyWeighted
from agentdescent_rules import ParetoFrontier as ParetoFrontier
from agentdescent_rules import ReflectiveFusion as ReflectiveFusion
from agentdescent_rules import ReflectiveStaleness as ReflectiveStaleness
from agentdescent_rules import TensorParallel as TensorParallel
from agentdescent_rules import reflective_merge as reflective_merge
from agentdescent_scorers import command_scorer as command_scorer
from agentdescent_scorers import judge as judge
from agentdescent_scorers import scorer as scorer
from agentdescent_strategies.append_rules import AppendRules as AppendRules
from agentdescent_strategies.file_tree import FileTree as FileTree
from agentdescent_strategies.file_tree import load_tree as load_tree
from agentdescent_strategies.keyed_rules import KeyedRules as KeyedRules
from agentdescent_strategies.single_slot import SingleSlot as SingleSlot
from agentdescent_workspaces import tree_runner as tree_runner

__version__: str
