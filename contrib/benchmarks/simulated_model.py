"""A simulated model whose true accuracy under any prompt is known exactly.

Each question is on a subject. The model knows a subject once the prompt holds a good hint for it.
Hints are opaque tokens, so only measurement can tell a good one from the rest.
"""

from __future__ import annotations

import hashlib
import random
import re
import threading
import time
from collections import Counter
from dataclasses import dataclass, field

START = "Answer the question."
_HINT = re.compile(r"hint#[0-9a-f]{10}")


@dataclass(frozen=True)
class Terrain:
    """`advice` gives the odds of each kind of hint.

    `good` teaches the subject. `costly` does too, and takes 7% off everything. `ruinous` mends the
    one question, and takes 60% off the rest. `rote` mends the one question. `misleading` halves
    the subject's accuracy. `idle` does nothing.
    """

    questions: int = 300
    subjects: int = 16
    untaught: float = 0.3
    taught: float = 0.9
    wobble: float = 0.15
    """The share of answers that any change to the prompt redraws."""
    cost_per_hint: float = 0.002
    repeats_cancel: bool = False
    advice: dict[str, float] = field(
        default_factory=lambda: {"good": 40, "costly": 10, "rote": 10, "misleading": 15, "idle": 25}
    )


TERRAINS = {
    "many-lessons": Terrain(),
    "ruinous": Terrain(advice={"good": 40, "ruinous": 6, "rote": 10, "misleading": 14, "idle": 30}),
    "cancelling": Terrain(repeats_cancel=True, cost_per_hint=0.008),
    "near-ceiling": Terrain(subjects=6, untaught=0.86, taught=0.97),
    "few-cases": Terrain(questions=40, subjects=3),
    "nothing-to-learn": Terrain(
        questions=120, untaught=0.6, wobble=0.4, advice={"rote": 35, "misleading": 15, "idle": 50}
    ),
}


class SimulatedModel:
    def __init__(self, terrain: Terrain, seed: int, latency: float = 0.0) -> None:
        self._terrain, self._seed, self._latency = terrain, seed, latency
        self._lock = threading.Lock()
        self._hints: dict[str, tuple[str, int]] = {}
        self._times_advised = Counter[int]()
        self._delays = random.Random(seed)
        self._frequency = [(rank + 2) ** -0.9 for rank in range(terrain.subjects)]
        subjects = range(terrain.subjects)
        self._subject = random.Random(seed).choices(subjects, self._frequency, k=terrain.questions)
        self.calls = 0
        self.seconds_in_calls = 0.0

    def answers_correctly(self, prompt: str, question: int) -> bool:
        self._pay(1)
        names = sorted(set(_HINT.findall(prompt)))
        hints = [self._hints[name] for name in names]
        if ("rote", question) in hints or ("ruinous", question) in hints:
            return True
        wobbled = self._luck("wobble", question, names) < self._terrain.wobble
        luck = self._luck("answer", question, names if wobbled else None)
        return luck < self._accuracy(hints, self._subject[question])

    def advise(self, failed: list[int]) -> list[str]:
        """One call gives a line for each failure."""
        self._pay(4)
        return [self._hint_for(question) for question in failed]

    def true_accuracy(self, prompt: str) -> float:
        hints = [self._hints[name] for name in set(_HINT.findall(prompt))]
        scores = (f * self._accuracy(hints, s) for s, f in enumerate(self._frequency))
        return float(sum(scores) / sum(self._frequency))

    def _accuracy(self, hints: list[tuple[str, int]], subject: int) -> float:
        terrain = self._terrain
        everywhere = Counter(kind for kind, _ in hints)
        here = Counter(kind for kind, question in hints if self._subject[question] == subject)
        lessons = here["good"] + here["costly"]
        taught = lessons == 1 if terrain.repeats_cancel else lessons > 0
        return float(
            (terrain.taught if taught else terrain.untaught)
            * (0.5 if here["misleading"] else 1)
            * 0.93 ** everywhere["costly"]
            * 0.4 ** everywhere["ruinous"]
            * (1 - terrain.cost_per_hint) ** len(hints)
        )

    def _hint_for(self, question: int) -> str:
        advice = self._terrain.advice
        with self._lock:
            self._times_advised[question] += 1
            rng = random.Random(f"{self._seed}/{question}/{self._times_advised[question]}")
            name = f"hint#{rng.getrandbits(40):010x}"
            self._hints[name] = (rng.choices([*advice], [*advice.values()])[0], question)
        return f"Remember {name}."

    def _luck(self, *about: object) -> float:
        return (
            int.from_bytes(hashlib.sha256(repr((self._seed, about)).encode()).digest()[:6]) / 2**48
        )

    def _pay(self, length: int) -> None:
        with self._lock:
            self.calls += 1
            seconds = self._latency * length * self._delays.lognormvariate(0, 0.7)
            self.seconds_in_calls += seconds
        if seconds:
            time.sleep(seconds)
