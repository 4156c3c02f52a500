"""The main job, in short form, on a real local model."""

import csv
import json
import subprocess
import sys

import pytest

pytestmark = [pytest.mark.model, pytest.mark.short]


def test_a_bare_prompt_is_improved_on_real_data(public_data, tmp_path):
    cases = public_data / "banking77" / "eight_intents.csv"
    (tmp_path / "prompt.txt").write_text("You are a helpful assistant.\n")
    command = [sys.executable, "-m", "agentdescent", "improve", "prompt.txt", cases]
    options = ["--model", "local:google/flan-t5-base", "--max-calls", "60", "--yes", "--json"]
    finished = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    run = json.loads(finished.stdout)
    assert run["verdict"] == "improved"
    assert run["calls"] <= 60
    assert run["baseline_reward"] < 0.1 < 0.5 < run["final_reward"]
    assert run["rendered"].startswith("You are a helpful assistant.")
    with cases.open(encoding="utf-8", newline="") as file:
        assert all(row["category"] in run["rendered"] for row in csv.DictReader(file))
