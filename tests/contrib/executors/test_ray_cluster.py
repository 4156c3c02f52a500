"""Two Ray nodes on loopback, which see neither the driver's folder nor the tests' modules."""

import contextlib
import ipaddress
import os
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import psutil
import pytest

from agentdescent import InputError, Observer, Ray, on_driver, run_spec
from support import toys
from support.sandboxing import needs_sandbox, processes_with, unique_sleep
from support.toys import ToyModel, learn, tickets, timeless
from support.workers import eventually, shouting_program

pytestmark = [
    pytest.mark.cluster,
    needs_sandbox,
    pytest.mark.filterwarnings("ignore::agentdescent.RunWarning"),
]

_STORE = 100 * 2**20
_HEAD = f"""
import ray, sys
cluster = ray.init(
    address="local", num_cpus=1, num_gpus=0, include_dashboard=False,
    object_store_memory={_STORE}, _temp_dir=sys.argv[1], log_to_driver=False,
)
print(cluster.address_info["gcs_address"], flush=True)
sys.stdin.read()
"""
_SECOND = f"""
import sys
from ray._private.node import Node
from ray._private.parameter import RayParams
params = RayParams(
    gcs_address=sys.argv[1], num_cpus=1, num_gpus=0, object_store_memory={_STORE},
    node_manager_port=0, min_worker_port=0, max_worker_port=0, include_log_monitor=False,
)
params.dashboard_agent_listen_port = None
node = Node(params, head=False)
print("joined", flush=True)
sys.stdin.read()
"""
"""As `ray.cluster_utils` adds a node, but in a process of its own."""


class Traffic:
    """Notes the addresses of this process and all below it. As their proxy, it gets any request."""

    def __init__(self):
        self.addresses, self._over = set(), threading.Event()
        self.proxy = socket.create_server(("127.0.0.1", 0))
        self.proxy.setblocking(False)
        threading.Thread(target=self._watch, daemon=True).start()

    def look(self):
        ours = {os.getpid(), *(p.pid for p in psutil.Process().children(recursive=True))}
        for link in psutil.net_connections("inet"):
            if link.pid in ours:
                self.addresses |= {end.ip for end in (link.laddr, link.raddr) if end}

    def _watch(self):
        while not self._over.wait(1):
            self.look()

    def check(self):
        self.look()
        found = (ipaddress.ip_address(ip.removeprefix("::ffff:")) for ip in self.addresses)
        assert self.addresses
        assert [ip for ip in found if not ip.is_loopback] == []
        with pytest.raises(BlockingIOError):
            self.proxy.accept()

    def close(self):
        self._over.set()
        self.proxy.close()


@pytest.fixture(scope="module")
def traffic(tmp_path_factory):
    """Without the file in the home, Ray would ask the clouds' metadata addresses where it is."""
    home = tmp_path_factory.mktemp("ray-home")
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    with contextlib.closing(Traffic()) as traffic, pytest.MonkeyPatch.context() as patch:
        proxy = f"http://127.0.0.1:{traffic.proxy.getsockname()[1]}"
        settings = {
            "HOME": str(home),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            **dict.fromkeys(["http_proxy", "https_proxy"], proxy),
            "no_proxy": "127.0.0.1,localhost",
        }
        patch.delenv("RAY_ADDRESS", raising=False)
        for name, value in settings.items():
            patch.setenv(name, value)
        yield traffic


class Cluster:
    def __init__(self, stack, folder):
        self._stack, self.folder = stack, folder
        files = stack.enter_context(tempfile.TemporaryDirectory(prefix="ray-", dir="/tmp"))
        self.address = self._node("head", "-c", _HEAD, files).stdout.readline().strip()
        assert self.address
        self.second = self._node("second", "-c", _SECOND, self.address)
        assert "joined\n" in self.second.stdout

    def _node(self, name, *arguments):
        hidden = [
            word for path in (self.folder, Path(toys.__file__).parent) for word in ("--tmpfs", path)
        ]
        node = subprocess.Popen(
            ["bwrap", "--dev-bind", "/", "/", *hidden, sys.executable, "-u", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={**os.environ, "NODE_NAME": name},
        )
        self._stack.enter_context(node)
        self._stack.callback(kill, node)
        return node


def kill(node):
    with contextlib.suppress(psutil.NoSuchProcess):
        top = psutil.Process(node.pid)
        for process in [top, *top.children(recursive=True)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()


@pytest.fixture(scope="module")
def cluster(traffic, tmp_path_factory):
    with contextlib.ExitStack() as stack:
        yield Cluster(stack, tmp_path_factory.mktemp("driver"))


def test_a_private_cluster_keeps_to_loopback_and_out_of_the_home(traffic):
    class Looking(Observer):
        def on_round(self, info):
            traffic.check()
            for process in set(psutil.Process().children(recursive=True)) - earlier:
                if process.name() in ("gcs_server", "raylet"):
                    homes.add(home := Path(process.environ()["HOME"]))
                    assert (home / "ray_bootstrap_config.yaml").exists()

    homes, earlier = set(), set(psutil.Process().children(recursive=True))
    variables, files = dict(os.environ), sorted(Path.home().rglob("*"))
    result = learn(
        tickets(8),
        run=lambda *_: os.environ["HOME"],
        rounds=1,
        executor=Ray(workers=1),
        observers=[Looking()],
    )
    (private,) = homes
    assert result.cases[0].baseline_output == str(Path.home()) != str(private)
    assert {name for name, _ in os.environ.items() ^ variables.items()} <= {"RAY_CLIENT_MODE"}
    assert sorted(Path.home().rglob("*")) == files
    assert not private.exists()
    eventually(lambda: set(psutil.Process().children(recursive=True)) <= earlier)


@pytest.mark.parametrize("address", ["nowhere", "http://127.0.0.1:1/x", "127.0.0.1:{port}"])
def test_a_wrong_address_is_a_clear_error(traffic, address):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match=r"is no cluster|No Ray cluster"):
            learn(executor=Ray(address.format(port=silent.getsockname()[1])))


@pytest.mark.short
def test_agent_code_on_two_nodes_equals_the_run_on_threads(cluster, traffic):
    spec = shouting_program(cluster.folder)
    remote = run_spec(spec.changed({"executor": {"ref": "ray", "address": cluster.address}}))
    assert (remote.baseline_reward, remote.final_reward) == (0, 1)
    assert timeless(remote) == timeless(run_spec(spec))
    traffic.check()


@pytest.mark.short
def test_a_node_that_is_killed_loses_nothing_finished_and_the_budget_holds(cluster, traffic):
    def run(rendered, task):
        answer = model(f"{rendered}\n{task.prompt}")
        if witness(os.environ.get("NODE_NAME"), marker.exists()):
            subprocess.run(["sleep", mark])
        return answer

    @on_driver
    def witness(node, sees_the_drivers_files):
        """The second node is to die in its fifth call, when the reply has been paid for."""
        seen.append((node, sees_the_drivers_files))
        return node == "second" and seen.count(("second", False)) == 5

    def kill_second():
        eventually(lambda: processes_with(mark), seconds=600)
        kill(cluster.second)

    (marker := cluster.folder / "marker").touch()
    model, mark, seen = ToyModel(), unique_sleep(), []
    keywords = {"tasks": tickets(30, 3), "run": run, "max_calls": 70, "n_workers": 4}
    threading.Thread(target=kill_second, daemon=True).start()
    lost, paid = learn(**keywords, executor=Ray(cluster.address)), [*model.prompts]
    assert cluster.second.poll() is not None
    assert set(seen) == {("head", False), ("second", False)}
    calm = learn(**keywords)
    assert sorted(paid) == sorted(model.prompts[len(paid) :])
    assert (lost.cases, lost.rendered, lost.error) == (calm.cases, calm.rendered, None)
    assert calm.usage.calls <= lost.usage.calls <= 70
    traffic.check()
