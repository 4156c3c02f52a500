"""Each kind's actors take their files along. The originals are gone before a worker starts."""

import contextlib
import shutil
import tempfile
from functools import partial

import pytest

from agentdescent import InputError, Spec, cli_agent, run_spec
from agentdescent_sandbox import confinement
from support.folder_agent import FolderAgent
from support.sandboxing import needs_sandbox, write_files
from support.toys import ToyModel, learn, tickets, timeless
from support.workers import Nearby, shouting_program

pytestmark = pytest.mark.filterwarnings("ignore::agentdescent.RunWarning")


def without(folder):
    return Nearby(1, partial(shutil.rmtree, folder))


@needs_sandbox
def test_a_program_runs_with_its_binaries_modes_setup_inputs_and_relay(tmp_path):
    spec, workers = shouting_program(tmp_path, cases=4), without(tmp_path / "program")
    result = run_spec(spec, executor=workers)
    assert (result.error, result.baseline_reward, result.final_reward) == (None, 0, 1)


@needs_sandbox
def test_a_worker_with_no_sandbox_runs_nothing(tmp_path, monkeypatch):
    lose_sandbox = partial(monkeypatch.setattr, confinement, "DEFAULT_SANDBOX", "missing")
    with pytest.raises(InputError, match=r"A worker on .* cannot run the actors.*missing"):
        run_spec(shouting_program(tmp_path), executor=Nearby(1, lose_sandbox))


def reader():
    def read(folder, request):
        skill = folder / ".host/skills/tips"
        assert (skill / "logo.bin").read_bytes() == b"\0\xff"
        return f"{(skill / 'SKILL.md').read_text().split()[-1]}"

    return FolderAgent(read)


def editor():
    edit = '<EDITS>{"edits": [{"path": "%s", %s}]}</EDITS>'
    over_the_logo = edit % ("logo.bin", '"content": "text"')
    mended = edit % ("SKILL.md", '"old": "nay", "new": "yes"')
    return ToyModel(lambda prompt: mended if "is taken" in prompt else over_the_logo)


def test_a_skill_folder_gives_the_run_that_it_gives_on_threads(tmp_path):
    skill = "---\nname: tips\ndescription: Tips.\n---\nSay nay\n"
    folder = write_files(tmp_path / "tips", {"SKILL.md": skill, "logo.bin": b"\0\xff"})
    fields = {
        "kind": "skill_dir",
        "target": "tips",
        "data": {"inline": [{"prompt": f"Case {n}", "gold": "yes"} for n in range(6)]},
        "agent": f"{__name__}:reader",
        "reflect": f"{__name__}:editor",
        "allow": [__name__],
        "algorithm": "plain",
        "evolve": {"rounds": 1, "n_workers": 1},
    }
    local = run_spec(spec := Spec.of(fields, tmp_path))
    assert local.final_reward == 1
    assert timeless(run_spec(spec, executor=without(folder))) == timeless(local)


def test_a_policy_slots_inner_runs_give_what_they_give_on_threads():
    world = "support.meta_world"
    data = {"problems": {"desk": f"{world}:desk"}, "slot_spec": f"{world}:stride_slot"}
    spec = {
        "kind": "policy_slot",
        "target": "task_sampler",
        "data": {**data, "seeds": [0, 1, 2, 3]},
        "agent": f"{world}:striding_model",
        "allow": ["support"],
        "evolve": {"rounds": 0, "n_workers": 1},
    }
    remote = run_spec(spec, executor=Nearby(1))
    assert (remote.error, remote.usage.calls > 20) == (None, True)
    assert timeless(remote) == timeless(run_spec(spec))


def test_a_command_takes_the_script_that_it_names_along(tmp_path, monkeypatch):
    folder = write_files(tmp_path / "mine", {"tools/agent.sh": "echo billing"})
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with contextlib.chdir(folder):
        agent = cli_agent("sh tools/agent.sh")
    result = learn(
        tickets(4, 1),
        run=lambda rendered, task: agent.in_workspace(tmp_path)(task.prompt),
        rounds=0,
        executor=without(folder),
    )
    assert (result.final_reward, result.usage.failed_calls) == (1, 0)
