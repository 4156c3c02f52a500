import pytest

from agentdescent import AppendRules, EditConflict, InputError, KeyedRules
from agentdescent.toolkit import apply_diffs


def diff(strategy, proposal, state=None):
    return strategy.to_diff(state or {}, proposal, "me", 0, "artifact")


def after(strategy, *proposals):
    state = strategy.initial()
    for proposal in proposals:
        state = apply_diffs(state, [diff(strategy, proposal, state)])
    return state


def test_an_empty_playbook_says_so():
    assert AppendRules().render({}) == "# Playbook\n(empty)"
    assert KeyedRules(["tone"], title="# Style").render({}) == "# Style\n\n(empty)"


def test_concurrent_lessons_fuse_in_order_and_equal_ones_coincide():
    rules = AppendRules()
    diffs = [diff(rules, text) for text in ("Zoom in.", "- Ask.", " Zoom in.\n", "-1 is odd.")]
    assert rules.render(apply_diffs({}, diffs)) == "# Playbook\n- Zoom in.\n- Ask.\n- -1 is odd."


@pytest.mark.parametrize(("proposal", "reason"), [(" be BRIEF. ", "already"), (" \n", "empty")])
def test_a_known_or_empty_lesson_changes_nothing(proposal, reason):
    rules, state = AppendRules(), {"given": "Be brief."}
    assert diff(rules, proposal, state) is None
    assert reason in rules.why_not(state, proposal)


@pytest.mark.parametrize(
    "proposal",
    ["tone: Calm.", " TONE : Calm.", "**Tone:** Calm.", "## tone\nCalm.", "- tone: Calm."],
)
def test_a_category_is_read_in_any_case_and_replaces_its_entry(proposal):
    assert after(KeyedRules(["Tone"]), "tone: Loud.", proposal) == {"Tone": "Calm."}


def test_categories_render_in_their_declared_order_with_other_text_last():
    rules = KeyedRules(["tone", "c++", "unused"])
    state = after(rules, "Note: ask.", "c++: Use RAII: always.", "tone: Calm.", "Smile.")
    assert rules.render(state) == (
        "# Playbook\n\n## tone\nCalm.\n\n## c++\nUse RAII: always.\n\n"
        "## other\n- Note: ask.\n- Smile."
    )
    assert rules.keys() == ["tone", "c++", "unused"]
    assert "tone, c++, unused" in rules.proposal_form


def test_two_entries_for_one_category_contradict():
    rules = KeyedRules(["tone"])
    with pytest.raises(EditConflict):
        apply_diffs({}, [diff(rules, "tone: Calm."), diff(rules, "tone: Loud.")])


@pytest.mark.parametrize("proposal", ["tone: Calm.", "tone:", "", "SMILE."])
def test_a_repeated_or_empty_entry_changes_nothing(proposal):
    rules = KeyedRules(["tone"])
    assert diff(rules, proposal, after(rules, "tone: Calm.", "Smile.")) is None


@pytest.mark.parametrize("categories", ["tone", [], [" "], ["tone", "Tone"]])
def test_bad_categories_are_refused(categories):
    with pytest.raises(InputError, match="categor"):
        KeyedRules(categories)
