"""Every host, and every agent CLI's provider, passes the contract that we ship."""

from contextlib import ExitStack

import pytest

from agentdescent import plugin, plugins_of
from agentdescent.testing import AgentContract, HostContract
from support.contracts import relay, suites
from support.fake_hosts import FAKES


class ShippedHost(HostContract):
    users_files = {  # noqa: RUF012
        ".codex/config.toml": '# Mine\nmodel = "m"',
        ".config/opencode/opencode.json": '{\n\t"theme": "dark"\n}',
        ".dsh/cordis.patch.yml": "- id: model\n  disabled: true\n",
        ".claude/settings.json": "{}",
    }


globals().update(suites(ShippedHost, plugins_of("hosts")))


@pytest.mark.parametrize("fake", FAKES, indirect=True)
class TestAgentCli(AgentContract):
    @pytest.fixture(autouse=True)
    def stand_in(self, fake):
        self.name, self.fake = fake.name, fake
        with ExitStack() as self.stack:
            yield

    def make(self, backend):
        def prepare():
            try:
                self.fake.answers(backend(self.fake.prompt))
            except ConnectionError as error:
                self.fake.fails(str(error), 503)

        waiting = self.stack.enter_context(relay(self.fake.folder, prepare))
        # Some stand-ins write their session's log before they act.
        self.fake.acts(f"{waiting}\n{self.fake.keep.replace('mkdir', 'mkdir -p')}")
        return plugin("agents", self.name).factory("m")
