import pytest

from agentdescent import Diff, Patch, SingleSlot


def diff(slot, proposal):
    return slot.to_diff(slot.initial(), proposal, "me", 0, "prompt")


def test_a_proposal_is_the_whole_value_under_the_key():
    slot = SingleSlot("Old.", key="prompt")
    assert diff(slot, " New.\n").ops == {"prompt": "New."}
    assert slot.render(slot.initial()) == "Old."


@pytest.mark.parametrize(("proposal", "reason"), [("One.\nTwo.", "same"), (" ab ", "too short")])
def test_an_unchanged_or_short_value_is_no_diff(proposal, reason):
    slot = SingleSlot("One.\r\nTwo.\r\n", min_chars=3)
    assert diff(slot, proposal) is None
    assert reason in slot.why_not(slot.initial(), proposal)


def test_line_ends_survive_a_rewrite_its_parts_and_a_cards_own_patch():
    slot = SingleSlot("Be brief.\r\n")
    whole = diff(slot, "Be brief.\nCite sources.")
    appended = Diff.of(patches=[Patch.append("value", "Cite sources.")])
    for diffs in ([whole], slot.split(slot.initial(), whole), [appended]):
        assert slot.compose(slot.initial(), diffs) == {"value": "Be brief.\r\nCite sources.\r\n"}


def test_a_rewrite_splits_into_parts_that_can_be_kept_apart():
    slot = SingleSlot("Be brief. Use French.")
    state = slot.initial()
    parts = slot.split(state, diff(slot, "Be very brief. Cite sources."))
    assert [slot.render(slot.compose(state, [part])) for part in parts] == [
        "Be brief. Use French. Cite sources.",
        "Be very brief. Use French.",
        "Be brief.",
    ]
    assert {(part.author, part.target) for part in parts} == {("me", "prompt")}


def test_a_rewrite_that_only_reorders_stays_one_diff():
    slot = SingleSlot("Be brief. Use French.")
    reordered = diff(slot, "Use French. Be brief.")
    assert slot.split(slot.initial(), reordered) == [reordered]


def test_a_diff_of_patches_splits_by_patch():
    slot = SingleSlot("Be brief.")
    patches = [Patch.append("value", "One. Two."), Patch.delete("value", "Be brief.")]
    parts = slot.split(slot.initial(), Diff.of(patches=patches))
    assert [part.patches for part in parts] == [(patch,) for patch in patches]
