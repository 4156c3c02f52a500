"""What can be done with runs. The command line and the MCP server are thin layers over this.

Each operation returns a JSON object, the one that its command prints under `--json`, and refuses
with `InputError`. `store` is a folder, by default `home()`. Plugins import nothing below this.

`plan`, `start`, `demo`, `draft_spec` and all that drive a run build a spec, which can import the
user's modules and change the working directory. A server gives each such call its own process.
"""

from agentdescent.files.documents import read_document, write_document
from agentdescent.runs.catalog import describe_algorithm, list_algorithms
from agentdescent.runs.demos import demo
from agentdescent.runs.measuring import confirm, read_cases, score
from agentdescent.runs.operations import (
    apply,
    cancel,
    diagnose,
    doctor,
    evolve,
    resume,
    resume_here,
    show,
    start,
    status,
    undo,
)
from agentdescent.runs.planning import draft_spec, plan
from agentdescent.runs.reading import Run, applied_paths, open_run
from agentdescent.runs.sequels import evolve_from, export, verify_since
from agentdescent.runs.stopping import hearing_requests
from agentdescent.runs.store import home
from agentdescent.spec.confinement import confined_reads, readable

__all__ = [
    "Run",
    "applied_paths",
    "apply",
    "cancel",
    "confined_reads",
    "confirm",
    "demo",
    "describe_algorithm",
    "diagnose",
    "doctor",
    "draft_spec",
    "evolve",
    "evolve_from",
    "export",
    "hearing_requests",
    "home",
    "list_algorithms",
    "open_run",
    "plan",
    "read_cases",
    "read_document",
    "readable",
    "resume",
    "resume_here",
    "score",
    "show",
    "start",
    "status",
    "undo",
    "verify_since",
    "write_document",
]
