from pathlib import Path

import pytest

from agentdescent.toolkit import Redactor

KEY = "sk-ant-" + "a1B2" * 10


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (f"key={KEY}.", "key=***."),
        ("Bearer abcdef0123456789abcd", "Bearer ***"),
        ("https://ann:pw@example.test/a?api_key=0123456789abcdef&b=1", None),
        ("a task-" + "x" * 30, "a task-" + "x" * 30),
        (
            "+-----BEGIN PRIVATE KEY-----\n+" + "Ab9/" * 16 + "\n+-----END PRIVATE KEY-----",
            "+-----BEGIN PRIVATE KEY-----\n+***\n+-----END PRIVATE KEY-----",
        ),
        ("/srv/app/a.py /srv/apple /x/srv/app", "./a.py /srv/apple /x/srv/app"),
        ("a\r\nb\x07\U000e0041 שלום", "a\nb\\x07\\U000e0041 שלום"),
    ],
)
def test_what_is_masked_and_what_is_not(text, shown):
    shown = shown or "https://***@example.test/a?api_key=***&b=1"
    assert Redactor({Path("/srv/app"): ".", Path("/"): "root"})(text) == shown


def test_variables_are_masked_by_their_name_or_the_specs(monkeypatch):
    values = {"A_TOKEN": "t0k3n/t0k3n", "LLM": "pa55-pa55", "MAX_TOKENS": "100000000"}
    for name, value in {**values, "GIT_AUTHOR_NAME": "Some Name"}.items():
        monkeypatch.setenv(name, value)
    redact = Redactor(spec={"agent": {"api_key_env": "LLM"}})
    assert (redact("100000000 Some Name"), redact.masked) == ("100000000 Some Name", False)
    assert (redact("t0k3n%2Ft0k3n pa55-pa55"), redact.masked) == ("*** ***", True)


def test_a_password_is_masked_even_if_it_is_a_word_or_a_number(tmp_path):
    (tmp_path / ".env").write_text("DB_PASSWORD=correcthorse\nAPI_TOKEN=48151623421234\n")
    assert Redactor({tmp_path: "."})("correcthorse 48151623421234") == "*** ***"


def test_no_cut_leaves_part_of_a_key():
    redact, text = Redactor(), f"start {KEY} {'word ' * 40}{KEY} Bearer {'B2' * 9} end"
    assert not any("B2" in redact(text, limit) for limit in range(len(text)))
    assert (
        redact("abcdef" + "-" * 1000 + "xyz", 9) == "abcdef [... 1,000 characters left out ...] xyz"
    )
