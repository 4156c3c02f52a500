import csv
import json

import pytest

from agentdescent import Task, plugin

NAMES = ["exact", "contains", "choice", "json", "f1", "last_number", "numeric_close"]


def cases(golds):
    return [Task(str(number), "?", {"gold": gold}) for number, gold in enumerate(golds)]


def pick(tasks):
    scorers = [plugin("scorers", name) for name in NAMES]
    return max((s for s in scorers if s.suits(tasks)), key=lambda s: s.rank)


def golds_in(path):
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".csv":
        return [row["category"] for row in csv.DictReader(text.splitlines())]
    if path.suffix == ".jsonl":
        return [json.loads(line)["answer"] for line in text.strip().split("\n")]
    rows = json.loads(text)
    if isinstance(rows, dict):
        return [row["target"] for row in rows["examples"]]
    return [row["answer"] for row in rows]


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("banking77/eight_intents.csv", "exact"),
        ("banking77/test.csv", "exact"),
        ("bbh/dyck_languages.json", "exact"),
        ("bbh/hyperbaton.json", "choice"),
        ("bbh/object_counting.json", "last_number"),
        ("bbh/salient_translation_error_detection.json", "choice"),
        ("gsm8k/test_300.jsonl", "last_number"),
        ("hotpotqa/dev_300.json", "f1"),
    ],
)
@pytest.mark.parametrize("size", [12, 40, None])
def test_the_pick_for_public_data(public_data, file, name, size):
    tasks = cases(golds_in(public_data / file)[:size])
    picked = pick(tasks)
    assert (picked.name, picked.warns(tasks)) == (name, None)
    assert all(picked.score(task, task.meta["gold"]) == 1 for task in tasks)


@pytest.mark.parametrize(
    ("golds", "name"),
    [
        (["card arrival", "lost card", "top up"] * 2, "exact"),
        ([f"topic number {n % 300}" for n in range(3000)], "exact"),
        (["007", "12", "310"], "exact"),
        (["Y", "N"], "exact"),
        ([True, False], "exact"),
        (["2024-01-02", "1/2"], "exact"),
        (["SELECT * FROM a", "SELECT b FROM c WHERE d = 1"], "exact"),
        ([None, None], "exact"),
        ([], "exact"),
        (["A", "C", "B"], "choice"),
        ([0, 2.5, "1,080", "-3", "$4", "0.5"], "last_number"),
        ([{"a": "1"}, '{"a": 2}'], "json"),
        (["Ada Lovelace", "Paris", "the Royal Navy", "1815"], "f1"),
    ],
)
def test_the_pick_follows_the_form_of_the_golds(golds, name):
    assert pick(cases(golds)).name == name


@pytest.mark.parametrize(
    ("name", "golds", "warning"),
    [
        ("contains", ["yes", "no"] * 3, "lists every label"),
        ("contains", ["Paris", ""], "empty"),
        ("f1", ["lost card", "new card"] * 3, "labels"),
        ("exact", ["word " * 30], "rubric"),
        ("exact", ["a", None], "'1' has no gold"),
        ("last_number", ["007"], "read as 7"),
        ("numeric_close", ["1", "many"], "no number"),
        ("choice", ["(A)", "Paris"], "no option"),
        ("json", ["{}"], "no fields"),
    ],
)
def test_a_scorer_warns_where_it_would_mislead(name, golds, warning):
    assert warning in plugin("scorers", name).warns(cases(golds))
