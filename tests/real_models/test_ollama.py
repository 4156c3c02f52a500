"""The main job through `openai:`, against a real OpenAI-compatible server.

The model is the smallest that Ollama can import, and too weak to learn from. What is tested is
that the whole path works.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import time

import pytest

pytestmark = [pytest.mark.server, pytest.mark.short]

WEIGHTS = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODELFILE = '''FROM ./weights
TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
PARAMETER num_thread 1
'''


def wait_until_listening(port):
    for _ in range(300):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    pytest.fail("ollama did not start")


@pytest.fixture
def ollama_url(tmp_path):
    from huggingface_hub import snapshot_download

    assert shutil.which("ollama"), "put ollama on the PATH: conda-forge has it"
    snapshot = snapshot_download(WEIGHTS, allow_patterns=["*.json", "model.safetensors"])
    shutil.copytree(snapshot, tmp_path / "weights")
    (tmp_path / "Modelfile").write_text(MODELFILE)
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(tmp_path),
        "OLLAMA_HOST": f"127.0.0.1:{port}",
        "OLLAMA_NO_CLOUD": "1",
    }
    with (tmp_path / "ollama.log").open("w") as log:
        server = subprocess.Popen(["ollama", "serve"], env=env, stdout=log, stderr=log)
        try:
            wait_until_listening(port)
            subprocess.run(["ollama", "create", "small"], env=env, cwd=tmp_path, check=True)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()
            server.wait()


def test_a_short_run_through_a_real_server(ollama_url, public_data, tmp_path):
    (tmp_path / "prompt.txt").write_text("You are a helpful assistant.\n")
    command = [
        *(sys.executable, "-m", "agentdescent", "improve", "prompt.txt"),
        public_data / "banking77" / "eight_intents.csv",
        *("--model", "openai:small", "--base-url", ollama_url, "--max-calls", "40"),
        *("--model-param", "max_tokens=8", "--model-param", "truncated=keep"),
        *("--reflect-param", "max_tokens=24", "--yes", "--json"),
    ]
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    run = json.loads(finished.stdout)
    served = (tmp_path / "ollama.log").read_text().count('"/v1/chat/completions"')
    assert 20 < run["calls"] == served <= 40
    assert run["usage"]["input_tokens"] > run["usage"]["output_tokens"] > 0
    assert len(run["cases"]) == 8
    assert any(case["baseline_output"].strip() for case in run["cases"])
