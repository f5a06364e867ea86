import itertools
import json

import jsonschema
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator.matrix.load import Choices, load_matrix
from orchestrator.matrix.settings import json_schema
from orchestrator.support import files, versions
from orchestrator.support.errors import InputError

SUITES = "suites: {s: {run: x}}\n"
seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)


@pytest.fixture
def load(tmp_path):
    def load(content, **choices):
        path = tmp_path / "m.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_matrix(path, Choices(**choices))

    return load


def mistakes(load, content, **choices):
    with pytest.raises(InputError) as error:
        load(content, **choices)
    return str(error.value)


def test_axes_exclude_and_include(load):
    matrix = load(
        """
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
    )
    assert [
        (c.id, c.settings.image, c.settings.allow_failure, list(c.suites)) for c in matrix.cells
    ] == [
        ("cuda11.2-ubuntu20.04", "nvidia/cuda:11.2.2-devel-ubuntu20.04", False, ["s"]),
        ("cuda11.8-ubuntu22.04", "nvidia/cuda:11.8.0-devel-ubuntu22.04", False, ["s"]),
        ("cuda12.4.1-ubuntu22.04", "nvidia/cuda:12.4.1-devel-ubuntu22.04", False, ["s", "new"]),
        ("cuda13.0-ubuntu22.04", "nvidia/cuda:13.0.3-devel-ubuntu22.04", True, ["s", "new"]),
        ("cuda13.0-ubuntu24.04", "nvidia/cuda:13.0.3-devel-ubuntu24.04", True, ["s", "new"]),
        ("cuda13.10-ubuntu24.04", "nvidia/cuda:13.10.0-devel-ubuntu24.04", False, ["s", "new"]),
    ]
    assert matrix.cells[0].settings.env == {"TAG": "cu112 {cuda} ${HOME}", "OLD": "1"}


def test_a_range_expands_to_the_known_minors(load):
    cells = load('matrix: {cuda: ">=12.5,<13.1"}\n' + SUITES).cells
    assert [cell.cuda for cell in cells] == ["12.5", "12.6", "12.8", "12.9", "13.0"]


def test_every_mistake_is_reported_at_once_with_its_line(load):
    message = mistakes(
        load,
        """matrix:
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
""",
        only=["cuda=9.0"],
        suites=["c"],
    )
    for line, words in [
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
    ]:
        assert any(f"m.yaml:{line}:" in each and words in each for each in message.splitlines()), (
            line,
            message,
        )
    assert "--only: matches nothing" in message and "--suite c" in message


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
        ("matrix: {cuda: [12.4, v12.4]}\n" + SUITES, "listed twice"),
        ("matrix: {cuda: 12.4, exlude: [{cuda: 12.4}]}\n" + SUITES, "did you mean 'exclude'"),
        ('matrix: {cuda: 12.4, os: "a\\nRUN x"}\n' + SUITES, "is not an image name"),
        ("matrix: {cuda: 12.4}\nsuites: {s: {run: x, when: {cuda: '>13'}}}", "matches nothing"),
        ("matrix: {cuda: 12.4}\nsuites: {s: {run: x, workdir: ../up}}", "leaves its folder"),
        ("matrix: {cuda: 12.4}\nsuites: {s: {run: !!python/name:os.system ''}}", "as a tag"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_files_name_their_cause(load, content, words):
    assert words in mistakes(load, content)


def test_the_command_line_wins(load):
    text = (
        "matrix: {cuda: [12.4, 13.0], include: [{cuda: 13.0, incompatible: skip}]}\ngpus: auto\n"
        + SUITES
    )
    (cell,) = load(
        text, flags={"gpus": '"device=0,1"', "incompatible": "fail"}, only=["cuda>=13"]
    ).cells
    assert (cell.cuda, cell.settings.gpus, cell.settings.incompatible) == (
        "13.0",
        "device=0,1",
        "fail",
    )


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
    assert all(
        cell.id.isascii() and cell.id.replace(".", "").replace("-", "").replace("_", "").isalnum()
        for cell in cells
    )


version_fields = st.tuples(st.integers(10, 14), st.integers(0, 12))


@seeded
@given(st.lists(version_fields, min_size=2, max_size=8, unique=True))
def test_exclude_removes_exactly_its_range_and_cells_come_in_version_order(
    tmp_path_factory, toolkits
):
    path, bound = tmp_path_factory.mktemp("m") / "m.yaml", sorted(toolkits)[len(toolkits) // 2]
    listed = ", ".join(f"{major}.{minor}" for major, minor in toolkits)
    path.write_text(
        f"matrix: {{cuda: [{listed}], exclude: [{{cuda: '<{bound[0]}.{bound[1]}'}}]}}\n{SUITES}"
    )
    assert [versions.parse(cell.cuda) for cell in load_matrix(path).cells] == sorted(
        t for t in toolkits if t >= bound
    )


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
    assert inside in versions.Range.parse(text) and outside not in versions.Range.parse(text)


def test_the_schema_accepts_the_shipped_matrices_and_no_unknown_key():
    schema = json.loads(json.dumps(json_schema()))
    for path in [files.SHIPPED / "matrix.yaml", *files.SHIPPED.glob("examples/*/matrix.yaml")]:
        jsonschema.validate(yaml.safe_load(path.read_text()), schema)
        assert load_matrix(path).cells
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(
            {"matrix": {"cuda": 12.4}, "suites": {"s": {"run": "x", "timout": 1}}}, schema
        )
