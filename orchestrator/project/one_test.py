"""A shell script that runs one test of a suite without the product, and exits as that test does."""

import posixpath
import re
import shlex

from orchestrator.execution import sanitizer
from orchestrator.matrix.settings import Suite
from orchestrator.matrix.values import split_assignments
from orchestrator.model.results import Row

# pytest's own -k matches parts of names, and so cannot choose just one test.
_PYTEST_PLUGIN = """def pytest_collection_modifyitems(items):
    dotted = lambda item: item.nodeid.replace(".py::", "::", 1).replace("::", ".").replace("/", ".")
    items[:] = [item for item in items if dotted(item) == {wanted!r}]
"""
_JUDGE_BY_JUNIT = """entry=$(find /results {places} -type f -name '*.xml' -exec cat {{}} + 2>/dev/null |
  tr '\\n' ' ' | sed 's/<testcase/\\n&/g' | grep -E {pattern}) || {{ echo 'the test left no result'; exit 3; }}
echo "$entry"
! echo "$entry" | grep -qE '<failure|<error'"""


def script(suite: Suite, row: Row, tool: str) -> str:
    lines = [f"cd {shlex.quote(posixpath.join('/src', suite.workdir))}", *suite.before]
    wrapper = sanitizer.wrapper(tool)
    if not suite.framework:
        # The command's own status need not show the failure, so the test's entry in its JUnit files decides.
        places = " ".join(
            re.sub(r"([^\w*?/.\[\]-])", r"\\\1", each.partition("**")[0] or ".")
            for each in suite.junit
        )
        judge = _JUDGE_BY_JUNIT.format(places=places, pattern=shlex.quote(_entry_pattern(row)))
        return "\n".join([*lines, f"{wrapper}/bin/sh -ec {shlex.quote(suite.run)} || true", judge])
    assignments, command = split_assignments(suite.run)
    lines += [f"set -a; {assignments}; set +a"] if assignments else []
    if suite.framework == "gtest":
        arguments = [f"--gtest_filter={row.classname}.{row.name or '*'}"]
    elif suite.framework == "ctest":
        arguments = [
            "--output-on-failure",
            "--no-tests=error",
            "-R",
            f"^{re.escape(row.classname)}$",
        ]
    else:
        plugin = _PYTEST_PLUGIN.format(
            wanted=f"{row.classname}.{row.name}".replace("::", ".").replace("/", ".")
        )
        lines += [
            f"printf %s {shlex.quote(plugin)} >/results/one_test.py",
            'export PYTHONPATH="$PYTHONPATH:/results"',
        ]
        arguments = ["-p", "one_test"] if row.classname else ["--collect-only"]
    return "\n".join([*lines, f"{wrapper}{command} {shlex.join(arguments)}"])


def _entry_pattern(row: Row) -> str:
    """Producers escape different characters, and the reader may have added to a name that several tests share."""

    def spelled(text: str) -> str:
        return "".join(
            each if each.isalnum() and each.isascii() else "(.|..|...|&[#a-zA-Z0-9]+;)"
            for each in text
        )

    names = dict.fromkeys([row.name, re.sub(r"( \[[^\]]*\])?( #\d+)?$", "", row.name, count=1)])
    name = f" name=[\"']({'|'.join(map(spelled, names))})[\"']"
    classname = f" classname=[\"']{spelled(row.classname)}[\"']"
    return f"{name}.*{classname}|{classname}.*{name}" if row.classname else name
