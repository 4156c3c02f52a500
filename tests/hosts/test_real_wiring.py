"""After `agentdescent install`, the real CLI lists our skill and calls our server."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from agentdescent import plugin
from support.cli import cli
from support.streaming_server import Call

pytest.importorskip("mcp")
pytestmark = pytest.mark.hosts

REPOSITORY = Path(__file__).parents[2]
ROWS = [{"prompt": f"What is {n} + 1?", "gold": str(n + 1)} for n in range(12)]
SPEC = {"kind": "text", "target": "Add the numbers.", "data": {"inline": ROWS}}
CLAUDE_SERVER = "mcp__plugin_agentdescent_agentdescent"
SESSIONS = {
    "claude-code": f"claude -p --permission-mode dontAsk --allowedTools {CLAUDE_SERVER}",
    "codex": "codex exec --skip-git-repo-check -",
    "opencode": "opencode run --title Plan",
    "dsh": "dsh --profile headless Plan",
}
CHECKS = {
    "claude-code": ("claude mcp list", r"plugin:agentdescent:agentdescent"),
    "codex": ("codex mcp list", r"agentdescent .* mcp .* enabled"),
    "opencode": ("opencode mcp list", r"agentdescent \S*connected"),
    "dsh": ("dsh --profile web --dump-config", r"serverName: agentdescent"),
}


@pytest.fixture(autouse=True)
def project(real, monkeypatch):
    (real.home / "project").mkdir()
    monkeypatch.chdir(real.home / "project")
    monkeypatch.setenv("PWD", str(real.home / "project"))
    monkeypatch.delenv("AGENTDESCENT_HOME")


def run(command, *more):
    program, *words = command.split()
    done = subprocess.run(
        [program, *more, *words], input="Plan", capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done
    return done.stdout


def doctor_on(real):
    checks = cli("doctor", "--json").json["checks"]
    return next(check["detail"] for check in checks if check["name"] == f"host {real.name}")


def call_of(real, tool, **arguments):
    if real.name == "claude-code":
        return Call(f"{CLAUDE_SERVER}__{tool}", arguments)
    return real.mcp_call("agentdescent", tool, arguments)


def assert_that_a_session_plans(real, *options):
    call = call_of(real, "plan", spec=SPEC)

    def model(asked):
        if not asked.tools or (asked.results and '"ok"' in asked.results[-1]):
            return "Done"
        # A real model is slow enough for a server to start that the host does not wait for.
        deferred = [call.name] * (real.name == "claude-code" and call.name in asked.text)
        is_offered = any(tool.endswith(call.name) for tool in [*asked.tools, *deferred])
        return (
            "Never offered" if asked.results[90:] else call if is_offered else real.shell("sleep 1")
        )

    real.server.model = model
    assert "Done" in run(SESSIONS[real.name], *options)
    first, *_, last = [asked for asked in real.server.asked if asked.tools]
    assert re.search(r"(- `?|<name>)(agentdescent:)?agentdescent\b", first.text)
    result = last.results[-1]
    reply = json.JSONDecoder().raw_decode(result[result.index("{") :])[0]
    assert (reply["ok"], sum(reply["cases"].values())) == (True, len(ROWS))


@pytest.mark.short
def test_an_installed_host_lists_the_skill_and_calls_plan(real):
    assert not doctor_on(real).startswith(("registered", "connected"))
    cli("install", real.name)
    folder = real.home / ".agentdescent" / "plugins" / "claude-code"
    options = ["--plugin-dir", str(folder)] if real.name == "claude-code" else []
    assert doctor_on(real).startswith("registered only")

    command, shown = CHECKS[real.name]
    if real.name != "claude-code":  # Its check is the session itself.
        assert re.search(shown, run(command))
    # Of these commands, only OpenCode's starts the server.
    assert doctor_on(real).startswith("connected" if real.name == "opencode" else "registered only")

    assert_that_a_session_plans(real, *options)
    assert doctor_on(real).startswith("connected")

    cli("uninstall", real.name)
    assert not doctor_on(real).startswith(("registered", "connected"))


@pytest.mark.parametrize("real", ["claude-code", "codex"], indirect=True)
def test_the_repository_is_a_marketplace(real):
    program, verb = ("codex", "add") if real.name == "codex" else ("claude", "install")
    subprocess.run([program, "plugin", "marketplace", "add", REPOSITORY], check=True)
    run(f"{program} plugin {verb} agentdescent@agentdescent")
    command, shown = CHECKS[real.name]
    assert re.search(shown, run(command))
    assert doctor_on(real).startswith(("registered only", "connected"))
    assert_that_a_session_plans(real)
    assert doctor_on(real).startswith("connected")


def test_a_rollout_does_not_start_the_installed_server(real):
    cli("install", real.name)
    assert plugin("agents", real.name).factory(workspace=".")("Hello") == "ok"
    (asked,) = real.server.asked
    assert not [tool for tool in asked.tools if "agentdescent" in tool]
    assert doctor_on(real).startswith("registered only")


@pytest.mark.parametrize("real", ["claude-code", "codex"], indirect=True)
def test_our_own_plugin_under_test_cannot_start_a_run(real):
    call = call_of(real, "start", spec={**SPEC, "agent": real.name})
    real.server.model = lambda asked: asked.results[0] if asked.results else call
    ours = REPOSITORY / "agentdescent_hosts" / "wiring" / "plugin"
    agent = plugin("agents", real.name).factory(workspace=os.curdir).testing(plugin=ours)
    assert "AGENTDESCENT_NESTED is set" in agent("Improve this prompt.")
    assert cli("status", "--json").json["runs"] == []
