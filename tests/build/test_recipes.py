"""Which suites share a build, and what changes its key."""

import json
import logging
import tarfile

import pytest

from orchestrator.build.explain import explain_build
from orchestrator.build.outcome import Base
from orchestrator.build.recipes import Recipes
from orchestrator.build.snapshots import snapshot_of
from orchestrator.build.sources import SourcesChanged
from orchestrator.build.variables import passed_variables
from orchestrator.matrix.load import Choices, load_matrix
from orchestrator.support.log import Log
from orchestrator.support.secrets import Secrets
from tests.build.trees import ELF, make, write

pytestmark = pytest.mark.usefixtures("cache")

BASE = Base(content="base")
BUILDS = {"path": "src", "build": "make", "run": "./tests"}


@pytest.fixture
def load(tmp_path):
    make(tmp_path, "src/a.cu", "other/b.cu")

    def load_suites(suites, only=(), **settings):
        content = {"matrix": {"cuda": ["12.4"]}, "suites": suites, **settings}
        path = write(tmp_path, "matrix.yaml", json.dumps(content))
        return load_matrix(path, Choices(suites=only))

    return load_suites


def recipe_of(matrix, suite="a", recipes=None):
    recipes = recipes or Recipes(matrix)
    return recipes.of(matrix.cells[0], suite, arch="80", keep_compat=False)


@pytest.mark.parametrize(
    "difference",
    [{"run": "./others"}, {"env": {"SIZE": "1"}}, {"libraries": ["cublas"]}, {"prebuilt": ["x"]}],
    ids=str,
)
def test_suites_that_build_alike_share_a_build(load, difference):
    matrix = load({"a": BUILDS, "b": BUILDS | difference})
    assert recipe_of(matrix, "a").key(BASE) == recipe_of(matrix, "b").key(BASE)


@pytest.mark.parametrize(
    "difference",
    [
        {"path": "other"},
        {"files": ["a.cu"]},
        {"build": "make all"},
        {"packages": ["gtest"]},
        {"libraries": ["cublas"]},
    ],
    ids=str,
)
def test_suites_that_build_otherwise_have_their_own(load, difference):
    matrix = load({"a": BUILDS, "b": BUILDS | difference}, toolkit="conda")
    assert [recipe_of(matrix, name).name for name in "ab"] == ["a", "b"]


def test_a_variable_that_the_build_names_sets_builds_apart(load):
    suite = BUILDS | {"build": "make $GOAL"}
    matrix = load({"a": suite | {"env": {"GOAL": "1"}}, "b": suite | {"env": {"GOAL": "2"}}})
    assert recipe_of(matrix, "b").suite_env == {"GOAL": "2"}


def test_a_shared_build_sees_only_the_variables_on_which_its_suites_agree(load):
    first = BUILDS | {"env": {"SAME": "1", "OTHER": "1"}}
    second = BUILDS | {"env": {"SAME": "1", "OTHER": "2"}}
    assert recipe_of(load({"a": first, "b": second})).suite_env == {"SAME": "1"}


def test_a_suite_gets_the_cells_packages_and_its_own(load):
    suites = {"a": BUILDS | {"packages": ["gtest<1.15"]}, "b": BUILDS | {"packages": ["gtest"]}}
    assert recipe_of(load(suites, packages=["cmake"])).packages == ("cmake", "gtest<1.15")


def test_choosing_a_suite_changes_no_image(load):
    first = BUILDS | {"sanitizer": "memcheck", "prebuilt": ["x"], "env": {"SIZE": "1"}}
    suites = {"a": first, "b": BUILDS}
    among_all = recipe_of(load(suites, toolkit="conda"), "b")
    alone = recipe_of(load(suites, only=["b"], toolkit="conda"), "b")
    assert alone.tag(BASE) == among_all.tag(BASE)


@pytest.mark.parametrize("setting", [{"prebuilt": ["x"]}, {"cuda_libraries": "bundled"}], ids=str)
def test_what_a_build_may_use_is_in_its_key(load, setting):
    plain = recipe_of(load({"a": BUILDS}))
    assert recipe_of(load({"a": BUILDS | setting})).key(BASE) != plain.key(BASE)


def keys_with_two_values(matrix, monkeypatch, name):
    keys = set()
    for value in ("512", "4096"):
        monkeypatch.setenv(name, value)
        keys.add(recipe_of(matrix).key(BASE))
    return keys


@pytest.mark.parametrize("name", ["SIZE", "MAX_TOKENS", "API_KEY", "HTTPS_PROXY"])
def test_every_pass_env_value_counts(load, monkeypatch, name):
    matrix = load({"a": BUILDS}, pass_env=[name])
    assert len(keys_with_two_values(matrix, monkeypatch, name)) == 2


def test_no_secret_value_counts(load, monkeypatch):
    matrix = load({"a": BUILDS}, secrets=["SIZE"], setup=["true"])
    assert len(keys_with_two_values(matrix, monkeypatch, "SIZE")) == 1


def test_a_cell_is_handed_both_kinds_of_variable(load, monkeypatch):
    monkeypatch.setenv("PASSED", "1")
    monkeypatch.setenv("HIDDEN", "2")
    matrix = load({"a": BUILDS}, pass_env=["PASSED", "NOT_SET_HERE"], secrets=["HIDDEN"])
    assert passed_variables(matrix.cells[0]) == {"PASSED": "1", "HIDDEN": "2"}


@pytest.mark.parametrize(("sees_host_files", "keys"), [(True, 2), (False, 1)])
def test_a_file_behind_a_link_counts_where_a_build_can_read_it(
    load, tmp_path, sees_host_files, keys
):
    matrix = load({"a": BUILDS})
    (tmp_path / "src/vendor").symlink_to(tmp_path / "other")
    base = Base(sees_host_files=sees_host_files)
    before = recipe_of(matrix).key(base)
    write(tmp_path, "other/b.cu", "edited")
    assert len({before, recipe_of(matrix).key(base)}) == keys


def test_after_a_file_was_rewritten_the_next_recipe_can_be_packed(load, tmp_path, old_files):
    matrix = load({"a": BUILDS})
    recipes = Recipes(matrix)
    outdated = recipe_of(matrix, recipes=recipes)
    write(tmp_path, "src/a.cu", "edited")
    with pytest.raises(SourcesChanged):
        outdated.sources.archive("x")
    current = recipe_of(matrix, recipes=recipes)
    write(tmp_path, "src/a.cu", "edited again")
    with current.sources.archive("x"):
        assert current.key(BASE) != outdated.key(BASE)


def explain(matrix, tmp_path):
    with Log(tmp_path / "build.log", Secrets()) as log:
        explain_build(recipe_of(matrix), BASE, log)
    return (tmp_path / "build.log").read_text()


def test_the_build_log_lists_what_is_left_out_and_why(load, tmp_path):
    write(tmp_path, "src/program", ELF)
    assert "  program: it is compiled" in explain(load({"a": BUILDS}), tmp_path)


def test_the_verbose_log_names_what_changed(load, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    explain(load({"a": BUILDS}), tmp_path)
    write(tmp_path, "src/a.cu", "edited")
    explain(load({"a": BUILDS | {"build": "make all"}}), tmp_path)
    assert "changed since the last run: `build`, the files (a.cu)" in caplog.text


@pytest.fixture
def snapshot(load, tmp_path):
    """Gives the snapshot of a tree of 30 files, of which one was taken already."""
    matrix = load({"a": BUILDS})
    make(tmp_path, *(f"src/d/{number}" for number in range(30)))
    snapshot_of(recipe_of(matrix))
    return lambda: snapshot_of(recipe_of(matrix))


def test_a_new_empty_folder_is_laid_over_a_snapshot(snapshot, tmp_path):
    (tmp_path / "src/empty").mkdir()
    assert snapshot().changed == ("empty",)


def test_a_folders_new_mode_is_laid_over_a_snapshot(snapshot, tmp_path):
    (tmp_path / "src/d").chmod(0o711)
    assert snapshot().changed == ("d",)


def test_a_file_that_became_a_folder_needs_a_new_snapshot(snapshot, tmp_path):
    before = snapshot().archive
    (tmp_path / "src/a.cu").unlink()
    (tmp_path / "src/a.cu").mkdir()
    assert snapshot().archive != before


def test_a_snapshot_that_was_cut_short_is_made_again(snapshot):
    archive = snapshot().archive
    archive.write_bytes(archive.read_bytes()[:2048])
    with tarfile.open(snapshot().archive) as whole:
        assert "a/src/d/9" in whole.getnames()
