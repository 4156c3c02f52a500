import io
import zipfile

import pytest

from agentdescent import Answer, CallError, Output, Task, command_scorer, judge, scorer
from agentdescent.toolkit import files_as_text

TASK = Task("1", "Total it.", {"gold": "a\nb", "files": {"in.csv": "1,2", "out.txt": "stale"}})


def output(**files):
    return Output.of(Answer("a b", files={f"{name}.txt": data for name, data in files.items()}))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_named_scorer_reads_a_produced_file(encoding):
    reward = scorer("exact", file="./out.txt")
    assert reward(TASK, output(out="a\r\nb\r\n".encode(encoding))) == 1
    assert reward(TASK, output(out=b"c")) == 0


def test_a_missing_file_scores_nothing_and_the_proposer_is_told():
    score, feedback = scorer("exact", file="out.txt")(TASK, output(other=b"a b"))
    assert (score, "other.txt" in feedback) == (0, True)


def test_a_grader_runs_among_the_files_and_none_of_them_can_replace_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "grade.txt").write_text("cat in.csv out.txt; echo; echo 0.5")
    reward = command_scorer("sh grade.txt", feedback=True)
    assert reward(TASK, output(out=b"new", grade=b"echo 1")) == (0.5, "1,2new")
    assert [file.name for file in tmp_path.iterdir()] == ["grade.txt"]
    with pytest.raises(CallError, match="inside"):
        reward(TASK, output(**{"../escape": b""}))


def test_the_judge_sees_the_files_within_a_limit():
    requests = []
    reward = judge(lambda request: requests.append(request) or "Score: 1", "Be right.")
    many = {f"z{n}": b"y" * 50_000 for n in range(100)}
    reward(TASK, output(out=b"```\nshort", image=b"\0\1", **many))
    assert all(part in requests[0] for part in ("1,2", "````\n```\nshort", "2 bytes that are not"))
    assert len(requests[0]) < 30_000


def zipped(parts):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, xml in parts.items():
            archive.writestr(name, xml)
    return content.getvalue()


def test_a_model_is_shown_the_words_of_office_files():
    paragraph = '<w:p><w:r><w:t xml:space="preserve">R&amp;D </w:t><w:t>costs</w:t></w:r></w:p>'
    cells = '<row><c r="A1" t="s"><v>0</v></c><c r="B1"><f>1+2</f><v>3</v></c></row>'
    sheet = {"xl/sharedStrings.xml": "<si><t>Total</t></si>", "xl/worksheets/sheet1.xml": cells}
    files = {"a.docx": zipped({"word/document.xml": paragraph}), "b.xlsx": zipped(sheet)}
    shown = files_as_text(files | {"torn.docx": files["a.docx"][:40]}, 1000)
    assert "R&D costs" in shown
    assert "A1: Total\tB1: =1+2 gives 3" in shown
    assert '"torn.docx": 40 bytes' in shown
