"""From the text of a matrix file to its cells, or to its mistakes."""

import itertools
import json
import re

import jsonschema
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator.matrix.load import load_matrix
from orchestrator.matrix.settings import json_schema
from orchestrator.support import files, versions

SUITES = "suites: {s: {run: x}}\n"
seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)


FULL = """
matrix:
  cuda: [13.10, 11.8, 12.4.1, 13.0]
  os: [ubuntu22.04, ubuntu24.04]
  exclude: [{cuda: "<12.5", os: ubuntu24.04}, {cuda: [13.10], os: ubuntu22.04}]
  include:
    - {cuda: 11.2, os: ubuntu20.04, env: {OLD: 1}}
    - {cuda: 13.0, allow_failure: true}
env: {TAG: "cu{cuda_major}{cuda_minor} {{cuda}} ${HOME}"}
suites: {s: {run: x}, new: {run: x, when: {cuda: ">=12"}}}
"""


def test_axes_less_exclude_plus_include_give_the_cells_and_their_images(load):
    assert [(cell.id, cell.settings.image) for cell in load(FULL).cells] == [
        ("cuda11.2-ubuntu20.04", "nvidia/cuda:11.2.2-devel-ubuntu20.04"),
        ("cuda11.8-ubuntu22.04", "nvidia/cuda:11.8.0-devel-ubuntu22.04"),
        ("cuda12.4.1-ubuntu22.04", "nvidia/cuda:12.4.1-devel-ubuntu22.04"),
        ("cuda13.0-ubuntu22.04", "nvidia/cuda:13.0.3-devel-ubuntu22.04"),
        ("cuda13.0-ubuntu24.04", "nvidia/cuda:13.0.3-devel-ubuntu24.04"),
        ("cuda13.10-ubuntu24.04", "nvidia/cuda:13.10.0-devel-ubuntu24.04"),
    ]


def test_include_changes_every_cell_that_it_agrees_with(load):
    allowed = [cell.id for cell in load(FULL).cells if cell.settings.allow_failure]
    assert allowed == ["cuda13.0-ubuntu22.04", "cuda13.0-ubuntu24.04"]


def test_when_chooses_the_cells_of_a_suite(load):
    without = [cell.cuda for cell in load(FULL).cells if "new" not in cell.suites]
    assert without == ["11.2", "11.8"]


def test_env_is_filled_in_and_include_adds_to_it(load):
    assert load(FULL).cells[0].settings.env == {"TAG": "cu112 {cuda} ${HOME}", "OLD": "1"}


def test_a_range_expands_to_the_known_minors(load):
    cells = load('matrix: {cuda: ">=12.5,<13.1"}\n' + SUITES).cells
    assert [cell.cuda for cell in cells] == ["12.5", "12.6", "12.8", "12.9", "13.0"]


FAULTY = """matrix:
  cuda: [12.4, twelve]
  exclude:
    - {cuda: 11.8}
  include:
    - {cuda: 13.0, imag: x}
engin: docker
toolkit: cona
image: "x:{cdua}"
suites:
  a:
    path: nowhere
    run: x && y
    framework: gtest
    timeout: soon
    timeout: 1m
  b:
    frameworks: pytest
    retries: 2
known_issues:
  - {reason: r, when: {cdua: 12}, message: "("}
"""


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (2, "not a toolkit version"),
        (4, "matches nothing"),
        (6, "did you mean 'image'"),
        (7, "did you mean 'engine'"),
        (8, "did you mean 'conda'"),
        (9, "did you mean 'cuda'"),
        (12, "no folder 'nowhere'"),
        (13, "one simple command"),
        (15, "not a duration"),
        (16, "repeated key 'timeout'"),
        (17, "run: is required"),
        (18, "did you mean 'framework'"),
        (19, "needs a framework"),
        (21, "needs either `test`"),
        (21, "not a regular expression"),
        (21, "is not an axis"),
    ],
)
def test_every_mistake_is_reported_at_once_with_its_line(mistakes, line, words):
    assert re.search(rf"m\.yaml:{line}: .*{re.escape(words)}", mistakes(FAULTY))


def test_mistakes_in_flags_are_reported_with_those_in_the_file(mistakes):
    message = mistakes(FAULTY, only=["cuda=9.0"], suites=["c"])
    assert "--only: matches nothing" in message
    assert "--suite c" in message
    assert "m.yaml:2:" in message


CLEAN = (
    "matrix:\n  cuda: [12.4]\npackages: [gtest]\nsuites:\n  s:\n    run: ./é\n    timeout: 90s\n"
)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("[12.4]", "v12.4").replace("[gtest]", "gtest"),
        CLEAN.replace("12.4", "'12.4'").replace("90s", "90"),
        "---\n" + CLEAN.replace("90s", "1m30s") + "env:\n...\n",
        "x-base: &base {timeout: 1.5m, run: other}\n" + CLEAN.replace("timeout: 90s", "<<: *base"),
    ],
)
def test_a_file_as_people_save_it(load, content):
    assert load(content).cells == load(CLEAN).cells


BOMB = "x-0: &a0 [x, x]\n" + "".join(f"x-{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "expected one YAML document"),
        (CLEAN.encode("latin-1"), "save it as UTF-8"),
        ("matrix:\n\tcuda: 12.4", "not tabs"),
        ("matrix:\n  cuda: >=12.0\n" + SUITES, "quote"),
        (BOMB, "aliases expanded"),
        ("x-a: &a [*a]", "its own anchor"),
        ("[" * 100, "nested deeper"),
        ("#" * 2**21, "limit of 1 MiB"),
        (
            "matrix: {cuda: 12.4, "
            + ", ".join(f"a{n}: [1, 2, 3, 4]" for n in range(40))
            + "}\n"
            + SUITES,
            "over the limit",
        ),
        ("matrix: {cuda: 12.4}\nsuites: {s: ./tests}", "expected a mapping"),
        ("matrix: {cuda: [12.4, v12.4]}\n" + SUITES, "listed twice"),
        ("matrix: {cuda: 12.4, exlude: [{cuda: 12.4}]}\n" + SUITES, "did you mean 'exclude'"),
        ('matrix: {cuda: 12.4, os: "a\\nRUN x"}\n' + SUITES, "is not an image name"),
        ("matrix: {cuda: 12.4}\nsuites: {s: {run: x, when: {cuda: '>13'}}}", "matches nothing"),
        ("matrix: {cuda: 12.4}\nsuites: {s: {run: x, workdir: ../up}}", "leaves its folder"),
        ("matrix: {cuda: 12.4}\nsuites: {s: {run: !!python/name:os.system ''}}", "as a tag"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_files_name_their_cause(mistakes, content, words):
    assert words in mistakes(content)


def test_the_command_line_wins(load):
    axes = "matrix: {cuda: [12.4, 13.0], include: [{cuda: 13.0, incompatible: skip}]}\n"
    flags = {"gpus": '"device=0,1"', "incompatible": "fail"}
    (cell,) = load(f"{axes}gpus: auto\n{SUITES}", flags=flags, only=["cuda>=13"]).cells
    assert cell.cuda == "13.0"
    assert cell.settings.gpus == "device=0,1"
    assert cell.settings.incompatible == "fail"


def test_chosen_toolkits_keep_the_driver_that_only_picked(load):
    content = "matrix: {cuda: 12.4, driver: all}\n" + SUITES
    cells = load(content, only=["driver=535"], toolkits=["12.0", "12.1"]).cells
    assert [cell.id for cell in cells] == ["cuda12.0-driver535", "cuda12.1-driver535"]


names = st.text(st.characters(codec="utf-8", exclude_categories=["C", "Z"]), min_size=1, max_size=6)


@seeded
@given(
    st.lists(names, min_size=1, max_size=4, unique=True),
    st.lists(names, min_size=1, max_size=3, unique=True),
)
def test_any_values_give_the_product_with_distinct_safe_ids(tmp_path_factory, first, second):
    path = tmp_path_factory.mktemp("m") / "m.yaml"
    content = {"matrix": {"cuda": ["12.4"], "a": first, "b": second}, "suites": {"s": {"run": "x"}}}
    path.write_text(yaml.safe_dump(content), encoding="utf-8")
    cells = load_matrix(path).cells
    assert sorted((cell.axes["a"], cell.axes["b"]) for cell in cells) == sorted(
        itertools.product(first, second)
    )
    assert len({cell.id.lower() for cell in cells}) == len(cells)
    assert all(re.fullmatch(r"[A-Za-z0-9._-]+", cell.id) for cell in cells)


version_fields = st.tuples(st.integers(10, 14), st.integers(0, 12))


@seeded
@given(st.lists(version_fields, min_size=2, max_size=8, unique=True))
def test_exclude_removes_exactly_its_range_and_cells_come_in_version_order(
    tmp_path_factory, toolkits
):
    ordered = [f"{major}.{minor}" for major, minor in sorted(toolkits)]
    middle = len(ordered) // 2
    listed = [f"{major}.{minor}" for major, minor in toolkits]
    section = {"cuda": listed, "exclude": [{"cuda": f"<{ordered[middle]}"}]}
    path = tmp_path_factory.mktemp("m") / "m.yaml"
    path.write_text(yaml.safe_dump({"matrix": section}) + SUITES)
    assert [cell.cuda for cell in load_matrix(path).cells] == ordered[middle:]


@pytest.mark.parametrize(
    ("text", "inside", "outside"),
    [
        ("<=12.4", "12.4.1", "12.5"),
        (">12.4", "12.10", "12.4.1"),
        (">=12", "12.0", "11.8"),
        (">=ubuntu22.04", "ubuntu24.04", "ubi90"),
    ],
)
def test_ranges(text, inside, outside):
    assert inside in versions.Range.parse(text)
    assert outside not in versions.Range.parse(text)


SHIPPED_MATRICES = [
    files.SHIPPED / "matrix.yaml",
    *sorted(files.SHIPPED.glob("examples/*/matrix.yaml")),
]


@pytest.mark.parametrize("path", SHIPPED_MATRICES, ids=lambda path: path.parent.name)
def test_a_shipped_matrix_fits_the_schema_and_loads_without_warnings(path):
    schema = json.loads(json.dumps(json_schema()))
    jsonschema.validate(yaml.safe_load(path.read_text()), schema)
    matrix = load_matrix(path)
    assert matrix.cells
    assert matrix.warnings == ()


@pytest.mark.parametrize(
    ("settings", "is_valid"),
    [
        ({"timout": 1}, False),
        ({"split": 1}, False),
        ({"split": 8}, True),
        ({"split": True}, True),
        ({"exit_codes": [0, 1], "prebuilt": "vendor/*.so", "allow_skips": True}, True),
    ],
    ids=str,
)
def test_the_schema_checks_a_suites_settings(settings, is_valid):
    content = {"matrix": {"cuda": 12.4}, "suites": {"s": {"run": "x", **settings}}}
    assert jsonschema.Draft202012Validator(json_schema()).is_valid(content) is is_valid
