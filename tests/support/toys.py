"""A small world in which something can be learned, with no model.

A ticket is about one topic, and each topic has a label. The solver knows a topic's label once the
artifact says `topic3 means billing`, which is what the proposer offers after a failure.
"""

import random
import re
import threading
import warnings
from dataclasses import replace

from agentdescent import Model, Reply, RunWarning, Task, evolve

LABELS = ("billing", "bug", "sales", "other")
_TOPIC = re.compile(r"about (topic\d+)")


def tickets(count=60, topics=6, first=0):
    return [
        Task(f"t{i}", f"ticket {i} about topic{i % topics}", {"gold": LABELS[i % topics % 4]})
        for i in range(first, first + count)
    ]


def topic_of(text):
    return _TOPIC.search(text)[1]


def solve(rendered, task):
    return answer(f"{rendered}\n{task.prompt}")


def propose(rendered, task, output, reward):
    return f"{topic_of(task.prompt)} means {task.meta['gold']}"


def reward(task, output):
    return float(output == task.meta["gold"])


def answer(prompt):
    """What the world's model replies to the prompts that `actors_on` sends."""
    if prompt.startswith("REPEAT "):
        return prompt.removeprefix("REPEAT ").partition("\n")[0]
    known = re.search(rf"\b{topic_of(prompt)} means (\w+)", prompt)
    return known[1] if known else "unknown"


def actors_on(model):
    """A solver and a proposer that each make one request."""
    return {
        "run": lambda rendered, task: model(f"{rendered}\n{task.prompt}"),
        "propose": lambda rendered, task, output, score: model(
            f"REPEAT {propose(rendered, task, output, score)}\n{task.prompt}\n{rendered}"
        ),
    }


def judge_on(model):
    return lambda task, output: float(model(f"REPEAT {reward(task, output)}\n{task.id} {output}"))


class ToyModel(Model):
    """A provider with no server. `reply` takes the prompt, and may raise."""

    def __init__(self, reply=answer, *, retries=0):
        self.reply, self.retries, self.prompts = reply, retries, []

    def identity(self):
        return {"provider": "toy"}

    def send(self, messages):
        self.prompts.append(prompt := messages[-1]["content"])
        reply = self.reply(prompt)
        return reply if isinstance(reply, Reply) else Reply(reply)


class Counted:
    """A function that keeps the arguments of its calls, and the most that were in flight."""

    def __init__(self, function):
        self.function, self.calls, self.peak = function, [], 0
        self._in_flight, self._lock = 0, threading.Lock()

    def __call__(self, *args):
        with self._lock:
            self.calls.append(args)
            self._in_flight += 1
            self.peak = max(self.peak, self._in_flight)
        try:
            return self.function(*args)
        finally:
            with self._lock:
                self._in_flight -= 1


def chance(*parts):
    """A number from 0 to 1 that depends only on its arguments."""
    return random.Random(repr(parts)).random()


def learn(tasks=None, **keywords):
    """`evolve()` in this world, under the plain rules. Warnings are left to `result.warnings`."""
    keywords = {"run": solve, "propose": propose, "algorithm": "plain", **keywords}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RunWarning)
        return evolve(tasks or tickets(), keywords.pop("reward", reward), **keywords)


def timeless(result):
    """The result without what differs between two equal runs."""
    return replace(result, usage=replace(result.usage, seconds=0.0))
