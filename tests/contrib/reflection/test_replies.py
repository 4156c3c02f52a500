import pytest

from agentdescent import Task, UnusableReply, reflector

RULE = "Always name the unit."


def propose(reply, task, rendered="Sort the ticket."):
    return reflector(lambda request: reply)(rendered, task, "I cannot tell", 0.0)


@pytest.mark.parametrize(
    "reply",
    [
        RULE,
        f"<think>Maybe the units</think>\n{RULE}",
        f"```text\n{RULE}\n```",
        f"Rule: {RULE}",
        f'**New rule:** "{RULE}"',
        f"It forgot the unit.\n\nRule: {RULE}",
        f"It forgot the unit. <rule>{RULE}</rule> That should do.",
        f"Sure! Here is the new rule:\n```\n{RULE}\n```\nThis helps.",
    ],
)
def test_wrapping_is_taken_off(reply, task):
    assert propose(reply, task) == RULE


@pytest.mark.parametrize(
    "reply",
    [
        "Format code so:\n```python\nx = 1\n```",
        "None of the fields may be empty.",
        "Answer late_delivery when a parcel is overdue.",
        "Reply with the label and nothing else.",
        "Say late_delivery",
        "Wrap each reply in <the final output> and </output>.",
        "units: Always name them.",
        '<EDITS>{"edits": [{"path": "a.md", "content": "<rule>Be kind</rule>"}]}</EDITS>',
    ],
)
def test_a_proposal_is_left_as_it_is(reply, task):
    assert propose(reply, task) == reply
    assert propose(f"````md\n{reply}\n````", task) == reply


def test_a_category_is_not_taken_for_a_lead_in(task, brief):
    brief(proposal_form="Reply with `category: text`. The categories are: rule, tone.")
    assert propose(f"rule: {RULE}", task) == f"rule: {RULE}"


@pytest.mark.parametrize("whole_value", [False, True])
@pytest.mark.parametrize(
    "reply",
    ["NONE", "none.", "**NONE**", "<add>NONE</add>", "NONE - it is fine", "It is fine.\nNONE"],
)
def test_none_proposes_nothing(reply, whole_value, task, brief):
    brief(whole_value=whole_value)
    assert propose(reply, task) is None


@pytest.mark.parametrize("whole_value", [False, True])
@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (" \n", "empty"),
        (None, "not text"),
        ("<think>done</think>", "empty"),
        ("<think>Maybe the units", "inside its reasoning"),
        ("...", "no words"),
        ("Late delivery.", "the expected answer"),
        ("<add>late_delivery</add>", "the expected answer"),
        ("I cannot tell", "the output"),
        ("billing", "a label"),
        ("My parcel never came", "the input"),
        ("Sort the ticket.", "the current text"),
        ("Do not quote this case or give away its answer.", "the request"),
        ("a general rule", "the request"),
        ("My parcel never came, where is it? The expected answer: late_delivery", "the request"),
        ("replace> billing /replace> refunds /replace", "the request"),
        ("return /return> /return> /return> /return> /re", "repeats itself"),
    ],
)
def test_a_reply_that_is_no_proposal_raises_with_the_reason(
    reply, reason, whole_value, task, brief
):
    brief(whole_value=whole_value, allowed_answers=["billing", "late_delivery"])
    with pytest.raises(UnusableReply, match=reason):
        propose(reply, task)


def test_a_rule_may_follow_the_feedback_word_for_word(task, brief):
    brief(feedback=RULE)
    assert propose(RULE, task) == RULE


def test_a_case_without_a_gold_can_be_reflected_on():
    assert propose(RULE, Task("t", "How far?")) == RULE
