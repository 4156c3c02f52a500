"""How `plan` grows with the number of cases: `python -m benchmarks.plan_scaling`.

Each figure is of a whole process, start-up included. It exits 1 if a target is missed.
"""

from __future__ import annotations

import csv
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

SIZES = (10_000, 100_000)
REPEATS = 3
MOST_RATIO = 12
MOST_MEGABYTES = 500


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def write_spec(folder: Path, cases: int) -> Path:
    """Tickets of 30 words, with 77 labels."""
    rng, words = random.Random(0), [f"word{number}" for number in range(5000)]
    rows = ((" ".join(rng.choices(words, k=30)), f"label_{n % 77}") for n in range(cases))
    with (folder / "cases.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["prompt", "gold"])
        writer.writerows(rows)
    spec = {
        "kind": "text",
        "target": "You are a helpful assistant.",
        "data": {"path": "cases.csv"},
        "evolve": {"shuffle": True},
    }
    (folder / "spec.json").write_text(json.dumps(spec))
    return folder / "spec.json"


def measure(spec: Path) -> Cost:
    command = [sys.executable, "-m", "agentdescent", "plan", str(spec), "--json"]
    began = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, peak / 1e6)


def main() -> int:
    costs = []
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            spec = write_spec(Path(folder), size)
            cost = min(measure(spec) for _ in range(REPEATS))
        costs.append(cost)
        print(
            f"{size:>7,} cases: {cost.seconds:.2f} s, {cost.cpu_seconds:.2f} s of CPU, "
            f"{cost.megabytes:.0f} MB"
        )
    small, large = costs
    ratio = large.seconds / small.seconds
    print(f"ratio: {ratio:.1f}, and {large.cpu_seconds / small.cpu_seconds:.1f} in CPU time")
    return int(ratio > MOST_RATIO or large.megabytes >= MOST_MEGABYTES)


if __name__ == "__main__":
    sys.exit(main())
