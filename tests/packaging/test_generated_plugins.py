"""A stranger's first hour: `plugins new`, pip, pytest and a run, in one fresh environment."""

import json
import os
import re
import shutil
import subprocess
import sys
import venv

import pytest

from support.members import ROOT
from support.model_server import ModelServer, Response

pytestmark = [pytest.mark.packaging, pytest.mark.xdist_group("generated_plugins")]
short = pytest.mark.short

NAMES = {
    "algorithm": ("algorithms", "my_method"),
    "strategy": ("strategies", "MyGlossary"),
    "policy": ("acceptance", "MyGate"),
    "agent": ("agents", "my-service"),
    "host": ("hosts", "my-editor"),
}
USE_THE_STRATEGY = """
from agentdescent import MyGlossary, Task, evolve

result = evolve(
    [Task(f"t{n}", f"What is RMA {n}?") for n in range(24)],
    lambda task, output: float("return" in output),
    run=lambda rendered, task: rendered,
    propose=lambda *_: "RMA = a return",
    strategy=MyGlossary(),
    rounds=4,
)
print(result.verdict, result.state)
"""


class Environment:
    def __init__(self, root):
        self.bin, self.work = root / "env/bin", root / "work"
        venv.create(root / "env", symlinks=True)
        self.work.mkdir()
        self.env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        self.env |= {"PATH": f"{self.bin}{os.pathsep}{os.environ['PATH']}"}
        self.env |= {"AGENTDESCENT_HOME": str(root / "store"), "no_proxy": "127.0.0.1"}

    def run(self, *words, cwd=None, **env):
        done = subprocess.run(
            [*map(str, words)], cwd=cwd or self.work, env=self.env | env, capture_output=True
        )
        assert done.returncode == 0, (done.stdout + done.stderr).decode()
        return done.stdout.decode()

    def install(self, *words, cwd=None):
        pip = [sys.executable, "-m", "pip", "--python", self.bin / "python"]
        self.run(*pip, "install", "--quiet", "--no-compile", *words, cwd=cwd)

    def cli(self, *words, **env):
        return json.loads(self.run("agentdescent", *words, "--json", **env))


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    environment = Environment(root := tmp_path_factory.mktemp("fresh"))
    environment.run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", root, cwd=ROOT)
    environment.install(f"{next(root.glob('*.whl'))}[mcp]", "hatchling", "pytest")
    return environment


@pytest.fixture(scope="module")
def folders(fresh):
    """One plugin of each kind, installed. The build backend is there, to save five downloads."""
    written = {k: fresh.cli("plugins", "new", k, name)["path"] for k, (_, name) in NAMES.items()}
    fresh.install("--no-build-isolation", *(f"./{folder}[test]" for folder in written.values()))
    return written


@short
def test_each_kind_is_discovered(fresh, folders):
    found = {(p["hook"], p["name"]): p for p in fresh.cli("plugins")["plugins"]}
    for kind, key in NAMES.items():
        assert (found[key]["package"], found[key]["error"]) == (
            folders[kind].replace("_", "-"),
            None,
        )


@short
def test_each_kind_passes_its_contract_suite(fresh, folders):
    printed = fresh.run("pytest", "-v", *folders.values())
    for folder in folders.values():
        assert re.search(rf"test_{folder}.py::TestContract::\w+ PASSED", printed)


@short
def test_the_card_the_rule_and_the_provider_take_part_in_a_run(fresh, folders):
    def answer(request):
        label = re.findall(r"is about (\w+)", request.prompt)[-1]
        solved = label if "one word" in request.prompt else "Hard to say."
        is_solver = request.body["model"] == "solver"
        return Response(body={"text": solved if is_solver else "<add>Reply with one word.</add>"})

    rows = [
        {"prompt": f"Ticket {n} is about {g}", "gold": g} for n in range(12) for g in ("tax", "pay")
    ]
    spec = {"kind": "text", "target": "Sort the ticket.", "data": {"inline": rows}}
    spec |= {"agent": "my-service:solver", "reflect": "my-service:proposer", "starters": False}
    spec |= {"evolve": {"rounds": 2}}

    def evolved(**fields):
        (fresh.work / "spec.json").write_text(json.dumps(spec | fields))
        with ModelServer(answer) as server:
            result = fresh.cli("evolve", "spec.json", "--yes", MY_SERVICE_URL=server.openai_url)
        assert (result["verdict"], result["calls"]) == ("improved", len(server.requests))
        [kept] = [edit for edit in result["edits"] if edit["kept"]]
        return kept["reason"]

    assert "+1.000 on the gate" in evolved(algorithm="my_method")
    assert "0 broken" in evolved(algorithm="plain", policies={"acceptance": "MyGate"})


@short
def test_the_strategy_takes_part_in_a_run(fresh, folders):
    assert fresh.run("python", "-c", USE_THE_STRATEGY) == "improved {'RMA': 'a return'}\n"


@short
def test_the_server_that_the_host_registers_makes_a_run(fresh, folders, tmp_path):
    import anyio
    from mcp import Client, StdioServerParameters

    fresh.cli("install", "my-editor", "--home", tmp_path)
    entry = json.loads((tmp_path / ".my_editor/servers/agentdescent.json").read_text())

    async def demo():
        async with Client(StdioServerParameters(**entry, env=fresh.env, cwd=fresh.work)) as client:
            return await client.call_tool("demo", {"algorithm": "my_method"})

    assert json.loads(anyio.run(demo).content[0].text)["final_reward"] == 1.0


def test_a_contributor_can_add_a_card_as_the_guide_says(tmp_path):
    environment = Environment(tmp_path)
    checkout = environment.work
    listed = environment.run("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=ROOT)
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (checkout / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, checkout / name)
    guide = (ROOT / "CONTRIBUTING.md").read_text("utf-8").partition("## Adding a card")[2]
    for title, block in re.findall(r'```\w+(?: title="(.*?)")?\n(.*?)```', guide, re.DOTALL):
        if title:
            (checkout / title).write_text(block)
        for line in [] if title else block.splitlines():
            if line == "pip install -e .":
                environment.install("-e", ".[dev,mcp]")
            else:
                printed = environment.run(*line.split())
    assert re.search(r"\b8 passed", printed)
    assert "### my_method" in (checkout / "docs/algorithms.md").read_text("utf-8")
    environment.run("pytest", "-q", "--collect-only")
