import pickle

import pytest

from agentdescent import InputError, LLMAgent, Task, reflector


@pytest.fixture
def request_for(scripted):
    def ask(task, rendered="Sort the ticket.", output="no idea", **options):
        model = scripted("NONE")
        reflector(model, **options)(rendered, task, output, 0.25)
        return model.requests[0]

    return ask


def test_the_request_shows_all_that_the_run_knows(request_for, brief):
    brief(
        feedback="too vague",
        trace="opened the tracker",
        allowed_answers=["billing", "shipping"],
        proposal_form="Reply with a haiku.",
        turned_down=["Be bold (did not help)"],
    )
    meta = {"gold": "late", "hint": "see the date", "inputs": {"tier": "pro"}, "group": "g-17"}
    request = request_for(Task("t", "Where is it?", meta))
    for shown in (
        *("Sort the ticket.", "Where is it?", "no idea", "0.25", "\nlate\n", "hint: see the date"),
        *("tier: pro", "too vague", "opened the tracker", "billing\nshipping", "a haiku", "bold"),
    ):
        assert shown in request
    assert "g-17" not in request


@pytest.mark.parametrize("template", [None, "{prompt} {gold} {feedback} {allowed_answers}"])
@pytest.mark.parametrize("gold", [{"city": "Oslo"}, '{"city": "Oslo"}', "oslo"])
def test_without_show_meta_nothing_gives_the_answer_away(request_for, brief, template, gold):
    brief(feedback="city should be Oslo", allowed_answers=["Oslo", "Rome"], turned_down=["Oslo!"])
    task = Task("t", "Where?", {"gold": gold, "hint": "fjord"})
    request = request_for(task, template=template, show_meta=False).casefold()
    assert "city should be [hidden]" in request
    assert not any(secret in request for secret in ("oslo", "rome", "fjord"))


def test_long_fields_lose_their_middle_but_the_prompt_is_whole(request_for):
    prompt = "Keep this line.\n" * 2000
    long = "START" + "x" * 100_000 + "END"
    request = request_for(Task("t", long, {"gold": long, "notes": long}), prompt, output=long)
    assert prompt in request
    assert request.count("START") == request.count("xEND") == 4
    assert len(request) < len(prompt) + 15_000


def test_two_failures_share_a_prefix_that_holds_the_prompt_and_labels(request_for, brief):
    requests = []
    for name in ("one", "two"):
        brief(allowed_answers=["billing", "shipping"], feedback=name, turned_down=[name])
        requests.append(request_for(Task(name, name, {"gold": name}), output=name))
    first_difference = next(n for n, (a, b) in enumerate(zip(*requests, strict=True)) if a != b)
    shared = requests[0][:first_difference]
    assert "Sort the ticket." in shared
    assert "shipping" in shared


def test_a_template_is_filled_once_and_other_braces_stay(request_for):
    template = '{rendered}|{prompt}|{output}|{reward}|{gold}|{"a": {other}}|{{gold}}'
    request = request_for(Task("t", r"{gold} \1", {"gold": 7}), "{prompt}", template=template)
    assert request == r'{prompt}|{gold} \1|no idea|0.25|7|{"a": {other}}|{gold}'


def test_a_reflector_and_an_agent_survive_pickling(task):
    propose = pickle.loads(pickle.dumps(reflector(str.upper, template="mention the {reward}")))
    assert propose("Sort.", task, "x", 0.5) == "MENTION THE 0.5"
    assert pickle.loads(pickle.dumps(LLMAgent(str.upper))).solve("a", Task("t", "b")) == "A\n\nB"


def test_a_model_name_in_place_of_a_model_is_refused_at_once():
    with pytest.raises(InputError, match="needs a model"):
        reflector("openai:gpt")


def test_an_agent_proposes_with_its_second_model_if_it_has_one(scripted, task):
    solver, thinker = scripted("Be exact."), scripted("Be brief.")
    assert LLMAgent(solver, reflect=thinker).propose("Sort.", task, "x", 0) == "Be brief."
    assert LLMAgent(solver).propose("Sort.", task, "x", 0) == "Be exact."
