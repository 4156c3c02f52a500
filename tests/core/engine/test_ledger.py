import subprocess

from agentdescent import DefaultPromotion, FileTree, Policies
from support.toys import learn


def test_git_log_tells_what_was_learned_and_why(card, folder, git):
    result = learn(repo_path=folder, algorithm=card, rounds=30)
    log = git("log", "-p")
    for lesson in result.state.values():
        assert f"\n+- {lesson}\n" in log
        assert f"\n    - {lesson}" in log.replace("- + ", "- ")
    assert " better and " in log
    assert git("log", "--format=%s").splitlines()[-1] == "Start"
    assert git("show", "stable:artifact.txt") == f"{result.rendered}\n"
    git("fsck", "--strict")


def test_stable_follows_dev_after_it_has_stood(folder, git):
    lessons = []

    def look(info):
        lessons.append([git("show", f"{b}:artifact.txt").count("means") for b in ("dev", "stable")])

    policies = Policies(promotion=DefaultPromotion(promote_after_k=2))
    learn(repo_path=folder, policies=policies, n_workers=1, rounds=4, on_round=look)
    assert lessons == [[1, 0], [2, 0], [3, 1], [4, 2]]


def test_dev_is_moved_by_compare_and_swap(folder, git):
    def meddle(info):
        if info.round == 0:
            git("update-ref", "refs/heads/dev", "dev~1")

    result = learn(repo_path=folder, rounds=2, on_round=meddle)
    assert result.outcomes() == {"committed": 1, "cas-conflict": 1}


def test_a_folder_is_kept_as_files(folder, git):
    files = {"a.b": "1", "a/b.md": "Größe ✓ 合計", "a0": "2"}
    learn(repo_path=folder, strategy=FileTree(files), rounds=0)
    assert git("ls-tree", "-r", "--name-only", "dev").split() == list(files)
    git("fsck", "--strict")


def test_the_repository_of_a_git_hook_is_not_touched(tmp_path, folder, git, monkeypatch):
    subprocess.run(["git", "init", "-q", tmp_path / "mine"], check=True)
    config = (tmp_path / "mine/.git/config").read_text()
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "mine/.git"))
    learn(repo_path=folder, rounds=1)
    assert (tmp_path / "mine/.git/config").read_text() == config
    assert not any((tmp_path / "mine/.git/refs/heads").iterdir())
    assert "means" in git("show", "dev:artifact.txt")
