from dataclasses import replace
from statistics import fmean

import pytest

from agentdescent import AcceptDecision, Diff, EvolutionResult, Policies, Proposal, Rule
from agentdescent.toolkit import paired_interval
from support import toys
from support.reports import AWKWARD, AWKWARD_SHOWN, Document


class WithNotes:
    def initial(self):
        return {"text": "start"}

    def render(self, state):
        return state["text"]

    def to_diff(self, state, proposal, author, base_version, target):
        return None


class Scripted(Rule):
    """Submits one proposal in each round, and accepts it."""

    def __init__(self, *proposals):
        self.proposals = list(proposals)

    def on_round_end(self, ctx):
        if self.proposals:
            ctx.submit(self.proposals.pop(0))

    def accept(self, ctx):
        return AcceptDecision(True)


@pytest.fixture(scope="module")
def learned():
    return toys.learn(rounds=1, n_workers=1)


def test_a_gated_edit_has_the_interval_of_its_paired_cases(learned):
    (edit,), (start, result) = learned.edits, learned.versions
    wins = round(result.gate_reward * result.gate_cases)
    # The gate is made of train cases, and the one that the edit was written from is left out.
    differences = [1.0] * (wins - 1) + [0.0] * (result.gate_cases - wins)
    assert (edit.interval_kind, start.gate_reward) == ("paired", 0)
    assert edit.effect == pytest.approx(fmean(differences))
    assert edit.interval == pytest.approx(paired_interval(differences))
    assert (result.parent, result.is_result, result.change) == (0, True, edit.text)


def test_descent_gives_its_posterior_and_an_untested_edit_gets_nothing():
    def propose(rendered, task, output, reward):
        is_idle = toys.topic_of(task.prompt) == "topic0"
        return "Be kind." if is_idle else toys.propose(rendered, task, output, reward)

    result = toys.learn(algorithm="descent", propose=propose, max_calls=200)
    estimated = [edit for edit in result.edits if edit.interval_kind == "posterior"]
    assert estimated
    assert all(e.interval[0] < e.effect < e.interval[1] for e in estimated)
    (idle,) = [edit for edit in result.edits if "Be kind." in edit.text]
    assert (idle.effect, idle.interval) == (None, None)


def test_notes_and_copies_are_no_kept_edits_and_no_versions():
    rule = Scripted(
        Proposal(diff=Diff.of({"note": "private"})),
        Proposal("Migrate", Diff.of(), tags={"island": 1}),
        Proposal(diff=Diff.of({"note": "more private", "text": "start\nbetter"})),
    )
    result = toys.learn(strategy=WithNotes(), policies=Policies(acceptance=rule), rounds=3)
    assert result.outcomes() == {"committed": 3}
    assert [(e.text, e.fate) for e in result.edits] == [("better", "kept"), ("private", "internal")]
    versions = [(v.id, v.parent, v.change, v.is_result) for v in result.versions]
    assert versions == [(0, None, "", False), (3, 0, "better", True)]


def test_intervals_and_versions_survive_saving(learned, tmp_path):
    learned.save(tmp_path / "result.json")
    assert EvolutionResult.load(tmp_path / "result.json") == learned


def test_a_result_shows_briefly_in_a_console_and_as_text_in_a_notebook(learned):
    result = replace(learned, rendered=f"{AWKWARD}\n" + "line\n" * 5000, warnings=[AWKWARD])
    assert repr(result).startswith(f"<EvolutionResult {result.verdict}: 0.000 -> ")
    assert len(repr(result)) < 300
    cell = Document(result._repr_html_())
    assert cell.text.count(AWKWARD_SHOWN) == 2
    assert learned.edits[0].text in cell.text
    assert not {"script", "img", "svg"} & {tag for tag, _ in cell.tags}
    assert len(cell.html.encode()) < 30_000
