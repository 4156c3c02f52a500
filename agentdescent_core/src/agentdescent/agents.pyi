from agentdescent import Completion as Completion
from agentdescent import LLMAgent as LLMAgent
from agentdescent import Model as Model
from agentdescent import Reply as Reply
from agentdescent import claude as claude
from agentdescent import cli_agent as cli_agent
from agentdescent import local_model as local_model
from agentdescent import openai_compatible as openai_compatible
