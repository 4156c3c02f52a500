import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from agentdescent import FatalCallError, InputError, UnusableReply, local_model, plugin

SEQ2SEQ = "google/flan-t5-small"
CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPTS = [
    "Translate to German: Good morning.",
    "Is this review positive or negative? The film was a joy from start to end.",
    "What is the capital of France?",
]
LONG_ANSWER = "Translate to German: The old man walked slowly to the station in the rain."


def asked(prompt):
    return [{"role": "user", "content": prompt}]


def test_a_missing_extra_is_named_with_the_way_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    model = local_model(SEQ2SEQ)
    assert 'pip install ".[local]"' in model.problem()
    assert not plugin("agents", "local").check().ok
    with pytest.raises(FatalCallError, match="extra `local`"):
        model("hi")


def test_decoding_is_greedy_unless_a_temperature_is_set():
    def params(**options):
        return local_model(SEQ2SEQ, **options).identity()["params"]

    assert params() == params(temperature=0) == {"do_sample": False, "max_new_tokens": 128}
    assert params(temperature=0.7)["do_sample"]


@pytest.mark.parametrize(
    "options", [{"max_tokens": 0}, {"batch_size": 0}, {"truncated": 1}, {"num_return_sequences": 2}]
)
def test_bad_options_are_refused_by_name(options):
    with pytest.raises(InputError, match=next(iter(options))):
        local_model(SEQ2SEQ, **options)


@pytest.mark.model
@pytest.mark.parametrize("name", [SEQ2SEQ, CHAT])
def test_batched_replies_equal_single_ones(name):
    model = local_model(name, max_tokens=12, truncated="keep")
    singly = [model.send(asked(prompt)) for prompt in PROMPTS]
    with ThreadPoolExecutor(len(PROMPTS)) as pool:
        batched = list(pool.map(pickle.loads(pickle.dumps(model)).send, map(asked, PROMPTS)))
    assert batched == singly
    assert "positive" in singly[1].text


@pytest.mark.model
@pytest.mark.short
def test_only_a_reply_that_did_not_end_is_cut_off():
    whole = local_model(SEQ2SEQ).send(asked(LONG_ANSWER))
    assert local_model(SEQ2SEQ, max_tokens=whole.output_tokens)(LONG_ANSWER) == whole.text
    with pytest.raises(UnusableReply, match="cut off") as caught:
        local_model(SEQ2SEQ, max_tokens=3)(LONG_ANSWER)
    assert caught.value.spent.output_tokens == 3


@pytest.mark.model
def test_a_long_prompt_is_read_whole_or_refused():
    model = local_model(SEQ2SEQ, max_tokens=4, truncated="keep")
    assert model.send(asked("word " * 700 + PROMPTS[1])).input_tokens > 700
    with pytest.raises(UnusableReply, match="5,001 tokens"):
        model("word " * 5000)


@pytest.mark.model
def test_an_unknown_parameter_or_an_empty_folder_is_fatal(tmp_path):
    with pytest.raises(FatalCallError, match="temprature"):
        local_model(SEQ2SEQ, temprature=1)("hi")
    with pytest.raises(FatalCallError, match="Cannot load"):
        local_model(str(tmp_path))("hi")


@pytest.mark.model
def test_a_cached_model_prints_nothing():
    local_model(SEQ2SEQ)(PROMPTS[0])
    script = f"from agentdescent import local_model; local_model({SEQ2SEQ!r})({PROMPTS[0]!r})"
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert finished.stdout + finished.stderr == b""
