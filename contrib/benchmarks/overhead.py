"""What the engine itself costs: python -m benchmarks.overhead [latency] [scale] [startup]

Each figure is a ratio of two measurements made in this run, so a slow machine affects both.
"""

from __future__ import annotations

import argparse
import itertools
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from agentdescent import Task, evolve

CALL_SECONDS = 0.02
WORKERS = (1, 4, 16)
ROUNDS = 40
TOPICS = 8
SCALES = (10_000, 100_000)


class World:
    """Eight lessons to learn, and a fifth of answers wrong whatever is learned."""

    def __init__(self, call_seconds: float) -> None:
        self._call_seconds = call_seconds
        self.spans: list[tuple[float, float]] = []

    def run(self, rendered: str, task: Task) -> str:
        self._call()
        is_known = f"- topic {task.meta['topic']}." in rendered
        return "right" if is_known and not task.meta["hopeless"] else "wrong"

    def propose(self, rendered: str, task: Task, output: str, reward: float) -> str:
        self._call()
        return f"topic {task.meta['topic']}."

    def evolve(self, cases: int, stored: bool, algorithm: str, workers: int, rounds: int) -> int:
        """Returns the number of calls."""
        rng = random.Random(0)
        tasks = [
            Task(str(i), f"case {i}", {"topic": i % TOPICS, "hopeless": rng.random() < 0.2})
            for i in range(cases)
        ]
        with tempfile.TemporaryDirectory() as folder:
            return evolve(
                tasks[80:],
                lambda task, output: float(output == "right"),
                run=self.run,
                propose=self.propose,
                gate_tasks=tasks[:32],
                test_tasks=tasks[32:80],
                algorithm=algorithm,
                n_workers=workers,
                rounds=rounds,
                repo_path=folder if stored else None,
            ).usage.calls

    def _call(self) -> None:
        if self._call_seconds:
            started = time.perf_counter()
            time.sleep(self._call_seconds)
            self.spans.append((started, time.perf_counter()))


def waves_in(spans: Sequence[tuple[float, float]], workers: int) -> list[int]:
    """How many calls went side by side: a wave is those that began before its first one ended."""
    sizes, first_end = [0], min(spans)[1]
    for start, end in sorted(spans):
        if start >= first_end or sizes[-1] == workers:
            sizes.append(0)
            first_end = end
        sizes[-1] += 1
    return sizes


def on_a_bare_pool(waves: Sequence[int], workers: int) -> None:
    with ThreadPoolExecutor(workers) as pool:
        for size in waves:
            list(pool.map(time.sleep, [CALL_SECONDS] * size))


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def latency(algorithm: str, tries: int) -> Iterator[str]:
    yield "Whole runs of 20 ms calls, against the same waves on a bare thread pool (target +5%)"
    for stored, workers in itertools.product((False, True), WORKERS):
        pairs = []
        for _ in range(tries):
            world = World(CALL_SECONDS)
            rounds = ROUNDS * min(workers, 2)
            run = partial(world.evolve, 80 + rounds * workers, stored, algorithm, workers, rounds)
            ours = seconds(run)
            bare = seconds(partial(on_a_bare_pool, waves_in(world.spans, workers), workers))
            pairs.append((ours, bare))
        ours, bare = map(min, zip(*pairs, strict=True))
        yield (
            f"  repo_path={stored!s:5} workers={workers:<2} calls={len(world.spans):<5}"
            f"{ours:.2f} s / {bare:.2f} s = {ours / bare - 1:+.1%}"
        )


def scale(algorithm: str, tries: int) -> Iterator[str]:
    yield "CPU time per instant call, at about 100,000 calls against 10,000 (target 1.2 times)"
    for stored, workers in itertools.product((False, True), WORKERS):
        small, large = (_cpu_per_call(size, stored, algorithm, workers) for size in SCALES)
        yield (
            f"  repo_path={stored!s:5} workers={workers:<2} "
            f"{large * 1e6:.0f} us / {small * 1e6:.0f} us = {large / small:.2f}"
        )


def _cpu_per_call(size: int, stored: bool, algorithm: str, workers: int) -> float:
    rollouts = int(size / 1.2)  # A fifth of them lead to a proposal.
    started = time.process_time()
    calls = World(0).evolve(80 + rollouts, stored, algorithm, workers, rollouts // workers)
    return (time.process_time() - started) / calls


def startup(algorithm: str, tries: int) -> Iterator[str]:
    yield "agentdescent --help, against importing click and rich.console (target 3 times)"
    commands: list[list[str | Path]] = [
        [Path(sys.executable).with_name("agentdescent"), "--help"],
        [sys.executable, "-c", "import click, rich.console"],
    ]
    runs = [partial(subprocess.run, c, check=True, capture_output=True) for c in commands]
    times = [[seconds(run) for run in runs] for _ in range(5 * tries)]
    ours, bare = map(min, zip(*times, strict=True))
    yield f"  {ours * 1000:.0f} ms / {bare * 1000:.0f} ms = {ours / bare:.2f}"


def main() -> None:
    parts = {part.__name__: part for part in (latency, scale, startup)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--algorithm", default="plain")
    parser.add_argument("--tries", type=int, default=2, help="the fastest try counts")
    options = parser.parse_args()
    World(0).evolve(100, True, options.algorithm, 4, 2)  # Imports happen once, and are left out.
    for name in options.parts:
        for line in parts[name](options.algorithm, options.tries):
            print(line, flush=True)


if __name__ == "__main__":
    main()
