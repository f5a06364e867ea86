"""Axes that name a compiler, a Python or a platform, against what ran."""

import pytest

from orchestrator.cuda import tools
from orchestrator.cuda.tools import Family, Tool


def problems(axes, *ran):
    found = []
    for title in ran:
        family, version = title.split()
        found.append(Tool(family=Family(family), version=version, evidence="/bin/it"))
    return tools.axis_problems(axes, found)


@pytest.mark.parametrize(
    ("axes", "ran"),
    [
        ({"gcc": "12"}, ["gcc 12.4.0"]),
        ({"gcc": "g++-12.4"}, ["gcc 12.4.0"]),
        ({"gcc": "default"}, ["gcc 12.4.0"]),
        ({"gcc": "9"}, ["python 3.11"]),
        ({"clang": "18"}, ["clang 18.1.8", "gcc 12.4.0"]),
        ({"clang": "18", "gcc": "12"}, ["clang 18.1.8"]),
        ({"python": "py312"}, ["python 3.12"]),
        ({"python": "3.12.4"}, ["python 3.11", "python 3.12"]),
    ],
)
def test_an_axis_that_nothing_contradicts(axes, ran):
    assert problems(axes, *ran) == []


@pytest.mark.parametrize(
    ("axes", "ran"),
    [
        ({"gcc": "9"}, ["gcc 12.4.0"]),
        ({"gcc": "12.2"}, ["gcc 12.4.0"]),
        ({"gcc": "11"}, ["gcc 11.4.0", "gcc 12.4.0"]),
        ({"gcc": "12"}, ["clang 18.1.8"]),
        ({"clang": "18"}, ["gcc 12.4.0"]),
        ({"python": "3.1"}, ["python 3.10"]),
    ],
)
def test_an_axis_that_is_only_a_label(axes, ran):
    (problem,) = problems(axes, *ran)
    assert f"but {ran[-1]} ran" in problem.message


@pytest.mark.parametrize(
    ("platform", "is_wrong"),
    [
        ("linux/amd64", False),
        ("linux-x86_64", False),
        ("workstation", False),
        ("linux/arm64", True),
        ("sbsa", True),
        ("windows/amd64", True),
    ],
)
def test_a_platform_on_x86(platform, is_wrong):
    assert bool(tools.platform_problem({"platform": platform}, "x86_64")) is is_wrong


@pytest.mark.parametrize(
    "path",
    ["/v/bin/python3.12", "/lib/libpython3.12.so.1.0", "/l/_ssl.cpython-312-x86_64-linux-gnu.so"],
)
def test_a_file_that_shows_its_python(path):
    assert tools.python_of_file(path).version == "3.12"
