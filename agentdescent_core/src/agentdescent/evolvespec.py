"""Load and run a spec: a run described in JSON."""

from agentdescent.errors import SpecError
from agentdescent.spec.job import run_spec
from agentdescent.spec.model import Spec, load_spec

__all__ = ["Spec", "SpecError", "load_spec", "run_spec"]
