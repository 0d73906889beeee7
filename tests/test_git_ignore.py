import subprocess

from hohonet.git_ignore import ignore_in_git


def offered(folder):
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    listing = ["git", "ls-files", "-z", "--others", "--exclude-standard"]
    return set(filter(None, subprocess.check_output(listing, cwd=folder, text=True).split("\0")))


def test_only_the_named_files_are_ignored_whatever_their_names(tmp_path):
    ours = ["room [1].png", "*.png", "#a", "!b", "end ", "back\\slash", "two\nlines", "shards/0.npz"]
    ignore_in_git(tmp_path / "out", [name.partition("/")[0] for name in ours])
    (tmp_path / "out/shards").mkdir()
    for name in [*ours, "room 1.png"]:
        (tmp_path / "out" / name).touch()
    assert offered(tmp_path) == {"out/room 1.png"}


def test_the_users_own_lines_stay_and_none_is_added_twice(tmp_path):
    (tmp_path / ".gitignore").write_text("*.log")
    for name in ("a.log", "a.png"):
        (tmp_path / name).touch()
    ignore_in_git(tmp_path, ["a.png"])
    once = (tmp_path / ".gitignore").read_text()
    ignore_in_git(tmp_path, ["a.png"])
    assert (tmp_path / ".gitignore").read_text() == once
    assert offered(tmp_path) == {".gitignore"}
