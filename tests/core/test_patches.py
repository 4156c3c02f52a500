import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentdescent import EditConflict, Patch
from agentdescent.toolkit import apply_patches


@pytest.mark.parametrize(
    ("value", "patches", "expected"),
    [
        ("a\n", [Patch.append("k", "b"), Patch.append("k", "c")], "a\nb\nc\n"),
        ("", [Patch.append("k", "b"), Patch.append("k", "c")], "b\nc"),
        ("\n", [Patch.append("k", "b")], "b\n"),
        ("a\nb", [Patch.insert_after("k", "a\n", "x")], "a\nx\nb"),
        ("a", [Patch.append("k", "end"), Patch.insert_after("k", "a", "x")], "a\nx\nend"),
        ("a b", [Patch.replace("k", "a", "b"), Patch.replace("k", "b", "a")], "b a"),
        ("a", [Patch.append("k", "x"), Patch.replace("k", "a", "b")], "b\nx"),
        ("```\nx\n```", [Patch("k", new=" Go.", edge="end")], "```\nx\n```\nGo."),
        ("a", [Patch.append("k", "x"), Patch.delete("k", "a")], "x"),
        ("a b", [Patch.replace("k", "b", "c"), Patch("k", "b", "c", before="a ")], "a c"),
    ],
)
def test_patches_apply_together(value, patches, expected):
    assert apply_patches(value, patches) == expected


@pytest.mark.parametrize(
    ("value", "deleted", "expected"),
    [
        ("A. B. C.", ["A."], "B. C."),
        ("A. B. C.", ["B."], "A. C."),
        ("A. B. C.\n", ["B.", "C."], "A.\n"),
        ("A.\nB. C.\nD.", ["B."], "A.\nC.\nD."),
        ("A.\r\nB. C.\r\nD.", ["B.", "C."], "A.\r\nD."),
        ("A.\n\nB.\n  C.", ["B."], "A.\n\n  C."),
        ("- A. B.\n- C.", ["A."], "- B.\n- C."),
        ("- A. B.\n- C.", ["A.", "B."], "- C."),
        ("1. A.\n2. B.\n", ["B."], "1. A.\n"),
        ("unkind words", ["un"], "kind words"),
    ],
)
def test_a_deletion_leaves_no_hole(value, deleted, expected):
    assert apply_patches(value, [Patch.delete("k", text) for text in deleted]) == expected


@pytest.mark.parametrize(
    ("value", "patches", "reason"),
    [
        ("a", [Patch.delete("k", "x")], "exactly once"),
        ("aaa", [Patch.delete("k", "aa")], "exactly once"),
        ("a b", [Patch.replace("k", "a", "x"), Patch.replace("k", "a", "y")], "same text"),
        ("a b", [Patch.delete("k", "a b"), Patch.insert_after("k", "a", "x")], "same text"),
        ("", [Patch("k", new="a", edge="start"), Patch("k", new="b", edge="start")], "together"),
        ("a b", [Patch("k", "a", "x", edge="end")], "at the end"),
    ],
)
def test_patches_that_do_not_fit_conflict(value, patches, reason):
    with pytest.raises(EditConflict, match=reason):
        apply_patches(value, patches)


@given(st.text("ab \n", max_size=80), st.data())
def test_any_span_is_found_again_however_repetitive_the_value(value, data):
    start = data.draw(st.integers(0, len(value)))
    end = data.draw(st.integers(start, len(value)))
    patch = Patch.of_span("k", value, start, end, "\nX")
    assert apply_patches(value, [patch]) == value[:start] + "\nX" + value[end:]


def test_a_patch_reads_as_its_change():
    patches = [Patch.append("k", "x"), Patch.replace("k", "a", "b"), Patch.delete("k", "a")]
    assert [str(patch) for patch in patches] == ["x", "a -> b", "(removed) a"]
