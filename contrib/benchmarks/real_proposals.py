"""Whether each card makes a usable proposal from a real model's replies.

`python -m benchmarks.real_proposals --model NAME --base-url URL`. A card runs its offline demo with
the real model as the proposer, until an edit that the model wrote has passed the screen and been
judged. Edits that the card makes with no model, such as its seeds, do not count. Usable is not
the same as good: read the replies, which are kept.
"""

from __future__ import annotations

import json
import re
import tempfile
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path
from typing import Any

import click

from agentdescent import (
    EvolutionResult,
    FatalCallError,
    Message,
    Model,
    Reply,
    RoundInfo,
    RunWarning,
    Spec,
    UnusableReply,
    load_spec,
    openai_compatible,
    plugin,
    plugins_of,
    run_spec,
)
from agentdescent.toolkit import as_plain_prompt, digest
from benchmarks.tables import print_header, print_row

_NOT_JUDGED = ("refused", "oversized", "undecided")
_ONE_AT_A_TIME = {"n_workers": 1, "max_concurrency": 1}


class Rationed(Model):
    """A served model that answers only so often. Its replies are kept in a folder, to be read."""

    asked = 0

    def __init__(self, keep: str, calls: int, **options: Any) -> None:
        self._model, self._keep, self._calls = openai_compatible(**options), Path(keep), calls

    def identity(self) -> Mapping[str, Any]:
        return self._model.identity()

    def send(self, messages: Sequence[Message]) -> Reply:
        if Rationed.asked >= self._calls:
            raise FatalCallError("No calls are left.")
        Rationed.asked += 1
        file = self._keep / f"{digest(messages, Rationed.asked)}.json"
        if not file.exists():
            text = self._model.send(messages).text
            file.write_text(json.dumps({"request": messages, "reply": text}), encoding="utf-8")
        return Reply(json.loads(file.read_bytes())["reply"])


class Silent(Model):
    def identity(self) -> Mapping[str, Any]:
        return {}

    def send(self, messages: Sequence[Message]) -> Reply:
        raise UnusableReply("No reply.")


class InventedTasksOnly(Model):
    """The demo's own cases only measure, so its scripted solver may go on answering them."""

    def __init__(self, real: Model, scripted: Model, cases: Sequence[str]) -> None:
        self._real, self._scripted, self._cases = real, scripted, cases

    def identity(self) -> Mapping[str, Any]:
        return self._real.identity()

    def send(self, messages: Sequence[Message]) -> Reply:
        is_case = any(case in as_plain_prompt(messages) for case in self._cases)
        return (self._scripted if is_case else self._real).send(messages)


def ref(model: type[Model], /, **options: Any) -> dict[str, Any]:
    return {"ref": f"{__name__}:{model.__name__}", **options}


def demo_spec(card: str, folder: Path, params: Mapping[str, Any]) -> Spec:
    """With those of the parameters that the card has."""
    spec = load_spec(plugin("demos", card)(folder))
    own = spec.algorithm.get("params", {}) if isinstance(spec.algorithm, dict) else {}
    given = {p.name: params[p.name] for p in plugin("algorithms", card).params if p.name in params}
    algorithm = {"name": card, "params": own | given}
    return spec.changed(_ONE_AT_A_TIME, algorithm=algorithm, allow=[*spec.allow, __name__])


def with_solver(spec: Spec, real: Mapping[str, Any], folder: Path) -> Spec:
    rows = (folder / "cases.jsonl").read_text(encoding="utf-8").splitlines()
    cases = [json.loads(row)["prompt"] for row in rows]
    return spec.changed(agent=ref(InventedTasksOnly, real=real, scripted=spec.agent, cases=cases))


def judged(result: EvolutionResult) -> dict[str, str]:
    """Each edit that was judged, and in a word what became of it."""
    edits = (edit for edit in result.edits if not edit.reason.startswith(_NOT_JUDGED))
    return {e.text: "kept" if e.kept else re.split("[:,]", e.reason)[0] for e in edits}


def decisions(history: Sequence[RoundInfo]) -> int:
    return sum(n for info in history for why, n in info.reasons.items() if why not in _NOT_JUDGED)


def trial(
    card: str, keep: Path, params: Mapping[str, Any], solves: bool, options: Mapping[str, Any]
) -> tuple[str, int, int, str]:
    """The card, the requests that it made, its usable proposals, and what became of them."""
    warnings.simplefilter("ignore", RunWarning)
    (keep / card).mkdir(parents=True, exist_ok=True)
    Rationed.asked, real = 0, ref(Rationed, keep=str(keep / card), **options)
    with tempfile.TemporaryDirectory() as folder:
        spec = demo_spec(card, Path(folder), params)
        control, history = run_spec(spec.changed(reflect=ref(Silent))), []

        def has_proposed(info: RoundInfo) -> bool:
            history.append(info)
            return decisions(history) > decisions(control.history[: len(history)])

        spec = with_solver(spec, real, Path(folder)) if solves else spec
        result = run_spec(spec.changed(reflect=real), stop_when=has_proposed)
    result.save(keep / card / "result")
    fates = Counter(fate for text, fate in judged(result).items() if text not in judged(control))
    return card, Rationed.asked, fates.total(), ", ".join(f"{n} {f}" for f, n in fates.items())


def value_of(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


@click.command(help=__doc__)
@click.option("--model", required=True)
@click.option("--base-url", required=True)
@click.option("--cards", help="By default, all that have a demo.")
@click.option("--calls", default=12, show_default=True, help="The most for one card.")
@click.option("--max-tokens", default=500, show_default=True)
@click.option("--temperature", default=0.3, show_default=True, help="Self-play needs about 1.")
@click.option("--param", multiple=True, help="NAME=VALUE, for each card that has this parameter.")
@click.option("--solves", is_flag=True, help="The model also solves the tasks that a card invents.")
@click.option("--at-once", default=4, show_default=True)
@click.option("--keep", type=click.Path(path_type=Path), default=".proposals", show_default=True)
def main(
    cards: str | None, param: Sequence[str], solves: bool, at_once: int, keep: Path, **options: Any
) -> None:
    names = cards.split(",") if cards else sorted(plugins_of("demos").keys() - {"default"})
    params = {name: value_of(text) for name, _, text in (pair.partition("=") for pair in param)}
    options |= {"timeout": 3600, "truncated": "keep"}
    print_header("Card", "Requests", "Usable proposals", "What became of them")
    with ProcessPoolExecutor(at_once) as pool:
        trials = [pool.submit(trial, n, keep.resolve(), params, solves, options) for n in names]
        for done in as_completed(trials):
            print_row(*done.result())


if __name__ == "__main__":
    main()
