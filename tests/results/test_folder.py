import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from orchestrator.results.folder import MARKER, open_folder, own_files
from orchestrator.support.errors import InputError


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def out():
    with open_folder(Path("out"), []) as folder:
        folder.file("report.html").write_text("green")
        folder.file("cells", "a", "s.log").write_text("log")
    return Path("out")


def visible(folder):
    return sorted(
        path.relative_to(folder).as_posix() for path in folder.rglob("[!.]*") if path.is_file()
    )


def test_default_folders_are_new_linked_and_ignored_by_git():
    with open_folder(None, [], resume=True) as first, open_folder(None, []) as second:
        assert first.path != second.path
    assert Path("orchestrate-results/latest").resolve() == second.path.resolve()
    assert Path("orchestrate-results/.gitignore").read_text() == "*\n"
    with open_folder(None, [], resume=True) as resumed:
        assert resumed.path == second.path


def test_an_earlier_run_goes_at_once_and_the_users_files_stay(out):
    (out / "cells/a/notes.txt").write_text("mine")
    (out / ".report.html.0123abcd.partial").write_text("half")
    with open_folder(out, []):
        assert visible(out) == ["cells/a/notes.txt"]
    assert not list(out.glob(".*.partial"))


def test_resume_keeps_cells_but_not_reports(out):
    with open_folder(out, [], resume=True) as folder:
        assert visible(out) == ["cells/a/s.log"]
        folder.clear("cells", "a")
        assert visible(out) == []


def test_files_of_others_are_not_overwritten(out):
    (out / "junit.xml").write_text("mine")
    with pytest.raises(InputError, match=r"junit\.xml was not written by"), open_folder(out, []):
        pass
    assert (out / "report.html").exists()
    (out / "junit.xml").rename(out / "x.log")
    with open_folder(out, []) as folder, pytest.raises(InputError, match="was not written by"):
        folder.file("x.log")


@pytest.mark.parametrize("name", ["out", "out/report.html", "out/cells", "link"])
def test_inputs_are_never_replaced(out, name):
    Path("link").symlink_to("out")
    with pytest.raises(InputError, match="would replace the input"), open_folder(out, [Path(name)]):
        pass
    assert visible(out) == ["cells/a/s.log", "report.html"]


def test_two_runs_never_share_a_folder(out):
    with open_folder(out, []), pytest.raises(InputError, match="another run"), open_folder(out, []):
        pass


def test_a_file_is_no_folder():
    Path("file").write_text("")
    with pytest.raises(InputError, match="cannot use file"), open_folder(Path("file"), []):
        pass


def test_nothing_leads_outside(out):
    Path("elsewhere").mkdir()
    Path("elsewhere/kept").write_text("")
    (out / "link").symlink_to("../elsewhere")
    with (out / MARKER).open("a") as record:
        record.write('\n"../elsewhere/kept"\n"link/kept"\n"cut sho')
    with open_folder(out, []) as folder:
        for parts in (("..", "x"), ("link", "x"), (str(Path("x").absolute()),)):
            with pytest.raises(InputError, match="leads out"):
                folder.file(*parts)
    assert Path("elsewhere/kept").exists()


def test_files_from_many_threads_are_all_recorded(out):
    with open_folder(out, []) as folder, ThreadPoolExecutor(8) as pool:
        list(
            pool.map(
                lambda number: folder.file("cells", f"c{number % 5}", f"{number}.log").touch(),
                range(100),
            )
        )
    with open_folder(out, []):
        assert visible(out) == []


def test_the_record_and_the_lock_survive_a_sudden_end(out):
    script = """
import os, pathlib
from orchestrator.results.folder import open_folder
with open_folder(pathlib.Path("out"), []) as folder:
    folder.file("cells", "b", "s.log").write_text("")
    os._exit(9)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert visible(out) == ["cells/b/s.log"]
    with open_folder(out, []):
        assert visible(out) == []


@pytest.mark.parametrize("name", ["test_bad.py", "deep/er/test_bad.py", ".env"])
def test_a_folder_of_other_files_is_refused_untouched(name):
    file = Path("gpu", name)
    file.parent.mkdir(parents=True)
    file.touch()
    before = set(Path("gpu").rglob("*"))
    with pytest.raises(InputError, match=f"{name} was not written"), open_folder(Path("gpu"), []):
        pass
    assert set(Path("gpu").rglob("*")) == before


def test_a_folder_with_only_placeholders_is_empty():
    Path("new/empty").mkdir(parents=True)
    Path("new/.gitkeep").touch()
    with open_folder(Path("new"), []):
        assert ".gitkeep" not in own_files(Path("new"))


def test_a_folder_of_runs_holds_no_other_files():
    with open_folder(None, []) as folder:
        folder.file("report.md").touch()
    with open_folder(Path("orchestrate-results"), []):
        assert (folder.path / "report.md").exists()


def test_own_files_are_the_top_level_names_that_were_written(out):
    (out / "test_mine.py").touch()
    (out / ".report.html.0123abcd.partial").touch()
    assert {path.name for path in out.iterdir()} - own_files(out) == {"test_mine.py"}
    assert "test_mine.py" not in own_files(out)


@pytest.mark.parametrize("name", [".", "missing", "results.json"])
def test_any_other_folder_has_no_own_files(name):
    Path("results.json").touch()
    assert own_files(Path(name)) == frozenset()
