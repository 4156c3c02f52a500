"""What the agents that run a host's CLI share. A host's package subclasses `HeadlessAgent`."""

from agentdescent_hosts.headless.agent import HeadlessAgent
from agentdescent_hosts.headless.call import Call, Ended, Outcome, TimedOut
from agentdescent_hosts.headless.failures import Failure, Fault
from agentdescent_hosts.headless.provider import factory_of, provider_of
from agentdescent_hosts.headless.reading import Json, at, events_in, object_in, text_in
from agentdescent_hosts.headless.settings import home_of, link, merged, settings_in
from agentdescent_hosts.headless.subjects import Subject, plugin_name, servers_in
from agentdescent_hosts.headless.tracing import Step

__all__ = [
    "Call",
    "Ended",
    "Failure",
    "Fault",
    "HeadlessAgent",
    "Json",
    "Outcome",
    "Step",
    "Subject",
    "TimedOut",
    "at",
    "events_in",
    "factory_of",
    "home_of",
    "link",
    "merged",
    "object_in",
    "plugin_name",
    "provider_of",
    "servers_in",
    "settings_in",
    "text_in",
]

AGENTDESCENT_API = 1
