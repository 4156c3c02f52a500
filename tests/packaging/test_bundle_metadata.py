import pytest

from tools.bundle_metadata import BundleMetadata


def bundled(root, **members):
    for name, fields in members.items():
        (root / name).mkdir()
        (root / name / "pyproject.toml").write_text(f'[project]\nname = "{name}"\n{fields}')
    metadata = {}
    BundleMetadata(str(root), {"members": ["*"]}).update(metadata)
    return metadata


def test_the_bundle_declares_what_its_members_do(tmp_path):
    metadata = bundled(
        tmp_path,
        one='dependencies = ["a"]\noptional-dependencies.x = ["c"]\nentry-points.g.p = "one:P"',
        two='dependencies = ["a", "b"]\noptional-dependencies.x = ["d"]\nscripts.s = "two:s"',
    )
    assert metadata == {
        "dependencies": ["a", "b"],
        "optional-dependencies": {"x": ["c", "d"]},
        "scripts": {"s": "two:s"},
        "entry-points": {"g": {"p": "one:P"}},
    }


@pytest.mark.parametrize("table", ["scripts", "entry-points.g"])
def test_a_name_declared_twice_is_refused(tmp_path, table):
    with pytest.raises(ValueError, match="declared by both one and two"):
        bundled(tmp_path, one=f'{table}.p = "one:P"', two=f'{table}.p = "two:P"')
