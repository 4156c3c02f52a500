import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentdescent import EditConflict, FileTree, InputError, load_tree

FILES = {"SKILL.md": "one\ntwo\nthree\n", "src/a.py": "x = 1\nx = 1\n", "tests/t.py": "pass\n"}


def proposal(*edits):
    return f"<EDITS>{json.dumps({'rationale': 'why', 'edits': edits})}</EDITS>"


def write(path, content="x"):
    return {"path": path, "content": content}


def diff(tree, reply):
    return tree.to_diff(tree.initial(), reply, "me", 0, "tree")


def edited(content, *edits):
    tree = FileTree({"f": content})
    reply = proposal(*({"path": "f", **edit} for edit in edits))
    assert tree.why_not(tree.initial(), reply) is None
    return diff(tree, reply).ops["f"]


tricky = st.lists(st.sampled_from(["`", "```", "\n", "\r", 'File "a":\n', "x", '"'])).map("".join)


@given(st.dictionaries(st.text() | tricky, st.text() | tricky, max_size=4))
def test_any_files_survive_rendering(files):
    tree = FileTree({})
    rendered = tree.render(files)
    assert FileTree.parse(rendered) == files
    assert FileTree.parse(tree.render({"nested": rendered})) == {"nested": rendered}


@pytest.mark.parametrize("text", ["# Playbook", "", FileTree({}).render(FILES)[:-3]])
def test_other_text_is_not_taken_for_a_tree(text):
    with pytest.raises(InputError, match="not rendered by FileTree"):
        FileTree.parse(text)


def test_files_are_created_and_deleted():
    tree = FileTree(FILES)
    made = diff(tree, proposal(write("./new/b.md"), {"path": "src/a.py", "delete": True}))
    assert tree.files(tree.compose(tree.initial(), [made])).keys() == {
        "SKILL.md",
        "new/b.md",
        "tests/t.py",
    }


BODY = json.dumps({"edits": [write("b.md", 'Use <EDITS>{"a": 1}</EDITS>\n```')]})


@pytest.mark.parametrize(
    "reply",
    [
        f"Sure {{as asked}}!\n<EDITS>\n```json\n{BODY}\n```\n</EDITS>\nDone.",
        f"```\n<edits>{BODY}\n```",
        f"I will use an <EDITS> block.\n<EDITS>{BODY}</EDITS> That was the <EDITS> block.",
        f'The form is <EDITS>{{"edits": [...]}}</EDITS>, so: <EDITS>{BODY}</EDITS>',
        f"{proposal(write('draft.md'))} No, better: <EDITS>{BODY}</EDITS>",
        "<EDITS>" + BODY.replace("\\n", "\n") + "</EDITS>",
    ],
)
def test_the_block_is_read_tolerantly(reply):
    assert diff(FileTree(FILES), reply).ops == {"b.md": 'Use <EDITS>{"a": 1}</EDITS>\n```'}


@pytest.mark.parametrize(
    ("content", "old", "new", "expected"),
    [
        ("min=30\nn = 3\n", "n=3", "n=4", "min=30\nn=4\n"),
        ("n = 3\nn=3\n", "n=3", "n=4", "n = 3\nn=4\n"),
        ("a\nb\nc\n", "b\n", "x", "a\nx\nc\n"),
        ("a\nb\nc\n", "\nb", "x", "a\nx\nc\n"),
        ("a\nb\nc\n", "\nb\n", "", "a\nc\n"),
        ("a\nb\nc\n", "b\n", "", "a\nc\n"),
        ("a\n  n = 3\nc\n", "n=3\n", "", "a\nc\n"),
        ("a\r\nb\r\nc\r\n", "a\nb", "x\ny", "x\r\ny\r\nc\r\n"),
        ("def f():\n    a\n    b\n", "a\nb\n", "if a:\n  b\n", "def f():\n    if a:\n      b\n"),
        ("请引用来源。", "引用", "注明", "请注明来源。"),
    ],
)
def test_a_unique_match_is_replaced_and_lines_stay_apart(content, old, new, expected):
    assert edited(content, {"old": old, "new": new}) == expected


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("n = 3", "n = 3\nx\ny"),
        ("n = 3  # why\nz\n", "n = 3  # why\nx\ny\nz\n"),
        ("n = 3\r\nz\r\n", "n = 3\r\nx\r\ny\r\nz\r\n"),
    ],
)
def test_inserts_get_lines_of_their_own_in_order(content, expected):
    inserts = [{"after": "n=3", "insert": text} for text in ("x", "y\n")]
    assert edited(content, *inserts) == expected


def test_a_rewritten_file_keeps_crlf():
    assert edited("a\r\n", {"content": "a\nb\n"}) == "a\r\nb\r\n"


def test_a_file_already_above_the_limit_may_change_but_not_grow():
    tree = FileTree({"f": "x" * 20}, max_file_bytes=10)
    assert diff(tree, proposal(write("f", "y" * 20))) is not None
    assert diff(tree, proposal(write("f", "y" * 21))) is None


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (proposal(write("ok.md"), write("tests/t.py")), "frozen"),
        (proposal({"path": "tests/t.py", "delete": True}), "frozen"),
        (proposal(write("Tests/new.py")), "frozen"),
        (proposal(write("a.sh")), "Edit only: *.md, *.py"),
        (proposal(write("../x.md")), "outside"),
        (proposal(write("src/../tests/t.py")), "outside"),
        (proposal(write("/x.md")), "outside"),
        (proposal(write("C:/x.md")), "outside"),
        (proposal(write("..\\x.md")), "not a file's path"),
        (proposal(write("././tests/t.py")), "not a file's path"),
        (proposal(write("a\0.md")), "not a file's path"),
        (proposal(write("")), "not a file's path"),
        (proposal(write("src/.GIT/x.md")), "git"),
        (proposal(write("SKILL.md/x.md")), "both a file and a folder"),
        (proposal(write("d.md/x.md"), write("d.md")), "both a file and a folder"),
        (proposal(write("skill.md")), "only in case"),
        (proposal(write("a.md"), write("b.md"), write("c.md")), "at most 2"),
        (proposal(write("a.md", "é" * 51)), "102 bytes"),
        (proposal(write("a.md", "\ud800")), "UTF-8"),
        (proposal(write("SKILL.md", FILES["SKILL.md"])), "change nothing"),
        (proposal({"path": "SKILL.md", "old": "threee", "new": ""}), "nearest line is 'three'"),
        (proposal({"path": "src/a.py", "old": "x=1", "new": ""}), "more than once"),
        (proposal({"path": "SKILL.md", "after": " ", "insert": "x"}), "empty"),
        (proposal({"path": "no.md", "old": "a", "new": "b"}), "does not exist"),
        (proposal({"path": "SKILL.md", "old": "one"}), "exactly one of"),
        (proposal({"path": "SKILL.md", "content": "x", "delete": True}), "exactly one of"),
        (proposal({"path": "SKILL.md", "delete": "false"}), "exactly one of"),
        (proposal("SKILL.md"), '"path"'),
        (proposal(), "one or more"),
        (proposal(write("a.md"), write("b.md"))[:-20], "cannot be read"),
        ("Try harder.", "no JSON"),
    ],
)
def test_a_refusal_gives_no_diff_and_a_reason(reply, reason):
    tree = FileTree(FILES, ["*.md", "*.py"], frozen="tests/**", max_file_bytes=100)
    assert diff(tree, reply) is None
    assert reason in tree.why_not(tree.initial(), reply)


def test_the_proposal_form_states_the_limits():
    form = FileTree(FILES, ["*.md"], ["tests/**"], 3, 500).proposal_form
    assert all(part in form for part in ("<EDITS>", "*.md", "tests/**", "3 file", "500 bytes"))


def test_a_diff_splits_by_file_and_by_run_of_lines():
    tree = FileTree(FILES)
    whole = diff(tree, proposal(write("SKILL.md", "1\ntwo\n3\n"), write("b.md")))
    parts = tree.split(FILES, whole)
    assert [tree.compose(FILES, [part]) for part in parts] == [
        {**FILES, "b.md": "x"},
        {**FILES, "SKILL.md": "1\ntwo\nthree\n"},
        {**FILES, "SKILL.md": "one\ntwo\n3\n"},
    ]
    assert tree.compose(FILES, parts) == tree.compose(FILES, [whole])


def test_two_diffs_cannot_make_one_name_a_file_and_a_folder():
    tree = FileTree({})
    with pytest.raises(EditConflict, match="folder"):
        tree.compose({}, [diff(tree, proposal(write(path))) for path in ("a", "a/b")])


@pytest.mark.parametrize("files", ["skills/", {"../x": ""}, {"a": b"bytes"}])
def test_bad_initial_files_are_refused(files):
    with pytest.raises(InputError):
        FileTree(files)


def test_load_tree_reads_only_text_and_keeps_its_bytes(tmp_path):
    kept = {"a.md": "\ufeffGröße\r\n", "sub/b.py": "", ".hidden/c": "c"}
    skipped = {
        ".git/config": b"x",
        "__pycache__/a": b"x",
        "i.png": b"\x89P",
        "z": b"a" * 9000 + b"\0",
    }
    for name, data in {**{name: text.encode() for name, text in kept.items()}, **skipped}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(data)
    (tmp_path / "link.md").symlink_to("a.md")
    (tmp_path / "linked").symlink_to("sub")
    os.mkfifo(tmp_path / "pipe")
    assert load_tree(tmp_path) == kept


def test_load_tree_names_what_is_not_a_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="typo does not exist"):
        load_tree(tmp_path / "typo")
    with pytest.raises(InputError, match="not a folder"):
        load_tree(tmp_path / "file")
