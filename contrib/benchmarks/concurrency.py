"""How busy each driver keeps its call slots: `python -m benchmarks.concurrency`."""

from __future__ import annotations

import time
import warnings
from statistics import fmean

import click

from agentdescent import RunWarning
from benchmarks.simulated_model import TERRAINS, SimulatedModel
from benchmarks.simulation import run_card
from benchmarks.tables import print_header, print_row

TERRAIN = TERRAINS["many-lessons"]
CALLS = 1000


def timed(
    workers: int, asynchronous: bool, latency: float, seed: int
) -> tuple[float, float, float]:
    """Seconds, the share of slot time spent in calls, and the true score."""
    model = SimulatedModel(TERRAIN, seed, latency)
    started = time.perf_counter()
    claim = run_card(model, TERRAIN, CALLS, seed, n_workers=workers, asynchronous=asynchronous)
    seconds = time.perf_counter() - started
    return seconds, model.seconds_in_calls / (seconds * workers), model.true_accuracy(claim.prompt)


@click.command(help=__doc__)
@click.option("--latency", default=0.02, show_default=True, help="Median seconds for an answer.")
@click.option("--seeds", default=3, show_default=True)
def main(latency: float, seeds: int) -> None:
    warnings.simplefilter("ignore", RunWarning)
    timed(4, False, 0.0, 0)  # Imports are not what is measured.
    print_header("Driver", "Workers", "Speed-up", "Busy", "True")
    serial = None
    for workers, asynchronous in ((1, True), (16, False), (16, True)):
        runs = [timed(workers, asynchronous, latency, seed) for seed in range(seeds)]
        seconds, busy, true = map(fmean, zip(*runs, strict=True))
        serial = serial or seconds
        driver = "barrier-free" if asynchronous else "rounds"
        print_row(driver, workers, f"{serial / seconds:.1f}", f"{busy:.2f}", f"{true:.3f}")


if __name__ == "__main__":
    main()
