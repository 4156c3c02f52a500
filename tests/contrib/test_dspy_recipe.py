"""The manual's recipe for DSPy, as it is printed, with the real DSPy and a loopback model."""

import json
import re

import pytest

from agentdescent import openai_compatible, scorer, tasks_from
from support.manual import pages
from support.manual.project import ROWS, RULE, answer
from support.model_server import ModelServer, error

pytestmark = [pytest.mark.recipes, pytest.mark.filterwarnings("ignore::agentdescent.RunWarning")]

ONE_STEP = 'program = dspy.ChainOfThought("ticket -> team")'
TWO_STEPS = """
class Triage(dspy.Module):
    def __init__(self):
        self.read = dspy.Predict("ticket -> notes")
        self.sort = dspy.ChainOfThought("ticket, notes -> team")

    def forward(self, ticket):
        return self.sort(ticket=ticket, notes=self.read(ticket=ticket).notes)


program = Triage()"""


@pytest.fixture
def follow(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DSPY_CACHEDIR", str(tmp_path / "cache"))
    monkeypatch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "true")
    import dspy

    dspy.configure_cache(enable_disk_cache=False, enable_memory_cache=False)
    (recipe,) = [b.text for b in pages.blocks("docs/recipes.md") if "import dspy" in b.text]
    assert ONE_STEP in recipe

    def follow(model, program=ONE_STEP, max_calls=100):
        text = recipe.replace(ONE_STEP, program).replace("max_calls=100", f"{max_calls=}")
        with ModelServer(model) as server:
            names = {
                "model": openai_compatible("m", base_url=server.openai_url),
                "tasks": tasks_from(ROWS, prompt="question", gold="answer"),
                "reward": scorer("exact"),
            }
            exec(text, names)
        return names, server

    return follow


def in_fields(request):
    if "<EDITS>" in request.prompt:
        return answer(request)
    fields = dict.fromkeys(re.findall(r"<(\w+)>\n{\1}", request.prompt))
    return "\n".join(f"<{field}>\n{answer(request)}\n</{field}>" for field in fields)


@pytest.mark.short
def test_the_instructions_improve_and_every_request_is_counted(follow):
    names, server = follow(in_fields)
    result, program = names["result"], names["program"]
    assert result.error is None
    assert (result.verdict, result.baseline_reward, result.final_reward) == ("improved", 0, 1)
    assert result.usage.calls == len(server.requests) <= 100
    assert RULE not in program.predict.signature.instructions
    program.load("program.json")
    assert RULE in program.predict.signature.instructions


def test_a_program_of_two_steps_keeps_to_the_budget(follow):
    names, server = follow(in_fields, TWO_STEPS, max_calls=90)
    result = names["result"]
    assert result.usage.calls == len(server.requests) <= 90
    assert [name for name, text in result.state.items() if RULE in text] == ["sort.predict"]
    assert {(case.baseline_reward, case.final_reward) for case in result.cases} == {(0, 1)}


def test_a_wrong_key_stops_the_run(follow):
    names, server = follow(lambda request: error(401, "Incorrect API key."))
    assert (names["result"].stop_reason, len(server.requests)) == ("error", 1)


def test_a_reply_that_does_not_parse_scores_0_and_its_second_try_is_counted(follow):
    names, server = follow(lambda r: "NONE" if "<EDITS>" in r.prompt else "Hello.", max_calls=40)
    assert (names["result"].baseline_reward, names["result"].error) == (0, None)
    assert names["result"].usage.calls == len(server.requests) <= 40
    assert any("Respond with a JSON object" in json.dumps(body) for body in server.bodies)
