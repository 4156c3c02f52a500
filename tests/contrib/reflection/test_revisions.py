import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentdescent import UnusableReply, reflector

PROMPT = "Sort {ticket} into a queue.\n- Be polite. Use n = 3 tries.\n- Never mention prices.\n"
LONG = "".join(f"Policy {n}: handle case number {n * 37} with care.\n" for n in range(40))


@pytest.fixture
def revise(task, brief):
    brief(whole_value=True, proposal_form="Reply with the whole new text.")
    return lambda model, prompt=PROMPT: reflector(model)(prompt, task, "no idea", 0.0)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("<add>Be brief.</add>", PROMPT + "Be brief.\n"),
        ("Because:\n<ADD>\nBe brief.\n</ADD><add>Be fair.", PROMPT + "Be brief.\nBe fair.\n"),
        ("<replace>polite</replace> <with>kind</with>", PROMPT.replace("polite", "kind")),
        ("<replace>n=3</replace><with>n = 5</with>", PROMPT.replace("3", "5")),
        ("<remove>Be polite.</remove>", PROMPT.replace("Be polite. ", "")),
        ("<remove>Use n = 3 tries.</remove>", PROMPT.replace(" Use n = 3 tries.", "")),
        (
            "<remove>Never mention prices.</remove><add>Be brief.</add>",
            PROMPT.replace("- Never mention prices.", "Be brief."),
        ),
        (
            "<replace>tries.\n- Never</replace><with>tries.\n- Smile.\n- Never</with>",
            PROMPT.replace("- Never", "- Smile.\n- Never"),
        ),
        ("Rule: Never mention rivals.", PROMPT + "Never mention rivals.\n"),
        ("Never mention rivals. Ask first.", PROMPT + "Never mention rivals. Ask first.\n"),
        ("Sort it well", PROMPT + "Sort it well\n"),
        (
            "Sort {ticket} into a queue.\n- Be very polite.\nAnswer in one word.",
            PROMPT.replace("polite", "very polite") + "Answer in one word.\n",
        ),
        (
            "Sort the ticket into a queue.\n- Be polite. Answer in one word.",
            PROMPT + "Answer in one word.\n",
        ),
    ],
)
def test_the_new_text_is_the_prompt_with_the_change(revise, scripted, reply, expected, line_end):
    revised = revise(scripted(reply), PROMPT.replace("\n", line_end))
    assert revised == expected.replace("\n", line_end)


def test_small_edits_are_asked_for_in_place_of_the_whole_text(revise, scripted):
    model = scripted("NONE")
    revise(model)
    assert "<add>" in model.requests[0]
    assert "whole new text" not in model.requests[0]


def test_a_long_prompt_rewritten_as_one_sentence_survives(revise, scripted):
    assert revise(scripted("Handle all with care."), LONG) == LONG + "Handle all with care.\n"


def test_a_rewrite_that_only_adds_is_taken_as_written(revise, scripted):
    reply = "You are a helpful assistant. Answer in one word."
    assert revise(scripted(reply), "You are a helpful assistant.") == reply


@pytest.mark.parametrize(
    ("head", "gap", "cue"),
    [("Sort it.", "\n\n", "Ticket: {ticket}\nQueue:\n"), ("Sort it.", "\r\n", "Queue:")],
)
def test_a_closing_cue_stays_last(revise, scripted, head, gap, cue):
    assert revise(scripted("Be brief."), head + gap + cue) == gap.join([head, "Be brief.", cue])


def test_an_empty_prompt_gets_its_first_line(revise, scripted):
    assert revise(scripted("Be brief."), "") == "Be brief."


@pytest.mark.parametrize("reply", ["<add>Never mention prices.</add>", "Be polite."])
def test_a_line_that_is_there_already_proposes_nothing(revise, scripted, reply):
    assert revise(scripted(reply)) is None


def test_tags_that_belong_to_the_prompt_are_not_edits(revise, scripted):
    prompt = "Mark new words as <add>word</add>.\nMark old ones as <remove>word</remove>."
    assert revise(scripted(prompt + "\nBe brief."), prompt) == prompt + "\nBe brief."


@pytest.mark.parametrize(
    ("prompt", "miss", "reason"),
    [
        (PROMPT, "<replace>Be rude.</replace><with>Be kind.</with>", "not in the instructions"),
        (PROMPT, "<remove>lite</remove>", "not in the instructions"),
        (PROMPT, "<replace>Sort {ticket}</replace><with>Sort it</with>", "drop {ticket}"),
        (PROMPT, "<replace>Be polite.</replace><with>Be ki", "incomplete"),
        (LONG, "<remove>with care</remove>", "occurs 40 times"),
        (LONG, f"<replace>{LONG}</replace><with>Take care.</with>", "most of the instructions"),
        ("Be nice.", "<remove>Be nice.</remove>", "most of the instructions"),
    ],
)
def test_an_edit_that_does_not_fit_gets_one_repair(revise, scripted, prompt, miss, reason):
    model = scripted(miss, "<add>Be brief.</add>")
    assert revise(model, prompt).split() == [*prompt.split(), "Be", "brief."]
    first, repair = model.requests
    assert repair.startswith(first)
    assert reason in repair
    with pytest.raises(UnusableReply, match=reason):
        revise(scripted(miss, miss), prompt)


def test_a_copy_of_the_sample_edits_is_not_worth_a_repair(revise, scripted):
    for reply in ("<add>the new line</add>", "<remove>the old passage</remove>"):
        with pytest.raises(UnusableReply, match="repeats the request"):
            revise(scripted(reply))


SENTENCES = ["Sort {ticket} now.", "Be polite.", "Use metric units.", "# Tone", "Cite a source."]


def test_no_untagged_reply_loses_a_sentence(revise):
    def texts(sentences):
        parts = st.tuples(st.sampled_from(sentences), st.sampled_from([" ", "\n", "\n\n"]))
        return st.lists(parts.map("".join), min_size=1, max_size=6).map("".join)

    @given(texts(SENTENCES), texts([*SENTENCES, "Write in French."]))
    def check(prompt, reply):
        revised = revise(lambda request: f"{reply}\nKeep a log.", prompt)
        assert "Keep a log." in revised
        assert all(word in revised.split() for word in prompt.split())

    check()
