"""Copies JUnit files out of a session. Only bytes come back, so no link or path can act on the host."""

import re
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path

from orchestrator.engines.shell import Shell
from orchestrator.support import limits
from orchestrator.support.errors import EngineError
from orchestrator.support.log import Secrets
from orchestrator.support.text import one_line, safe_name

# `take` gets what a glob matched; `descend` runs `each` in a folder and all folders below it.
_WALK = """
take() {
  for match; do
    if [ -d "$match" ]; then take_reports "$match"; elif [ -e "$match" ] || [ -L "$match" ]; then act "$match"; fi
  done
}
take_reports() {
  for entry in "$1"/* "$1"/.[!.]*; do
    if [ -d "$entry" ]; then
      if [ -L "$entry" ]; then act "$entry"; else take_reports "$entry"; fi
    else
      case $entry in *.[xX][mM][lL]) act "$entry" ;; esac
    fi
  done
}
descend() {
  each "$1"
  for inner in "$1"/* "$1"/.[!.]*; do
    if [ -d "$inner" ] && [ ! -L "$inner" ]; then descend "$inner"; fi
  done
}
"""
_SEND = """
act() {
  if [ -L "$1" ] || [ ! -f "$1" ]; then mark refused "$1"; else mark file "$1"; cat <"$1" || mark refused "$1"; fi
}
"""
_REMOVE = """
act() {
  case $1 in */*) folder=${1%/*}/ ;; *) folder=. ;; esac
  case $(readlink -f "$folder")/ in "$territory"*) rm -f -- "$1" && return ;; esac
  mark kept "$1"
}
"""


def _visit(patterns: Sequence[str]) -> str:
    lines = [_WALK]
    for index, pattern in enumerate(patterns):
        lines.append(f"mark pattern {index}")
        start, deep, rest = pattern.partition("**")
        if deep:
            below = rest.removeprefix("/") if rest.startswith("/") else f"*{rest or '.xml'}"
            lines.append(f'each() {{ take "$1"/{_glob(below)}; }}')
            lines.append(
                f'for top in {_glob(start.rpartition("/")[0] or ".")}; do descend "$top"; done'
            )
        else:
            lines.append(f"take {_glob(pattern)}")
    return "\n".join(lines)


def _glob(pattern: str) -> str:
    """Quoted, but for its wildcards."""
    parts = re.split(r"([*?]|\[[\w!.-]+\])", pattern)
    return "".join(
        part if index % 2 else shlex.quote(part) for index, part in enumerate(parts) if part
    )


def remove_stale(shell: Shell, folder: str, patterns: Sequence[str]) -> list[str]:
    """Files that were baked in are not this run's results. Gives those that could not be removed."""
    start = (
        f"cd {shlex.quote(folder)} || exit\nterritory=$(readlink -f {shlex.quote(shell.territory)})"
    )
    answer = shell.query(f"{start}{_REMOVE}{_visit(patterns)}") if patterns else ()
    return [data.decode(errors="replace") for kind, data in answer if kind == "kept"]


def fetch(
    shell: Shell,
    folder: str,
    patterns: Sequence[str],
    place: Callable[[str], Path],
    secrets: Secrets,
) -> tuple[list[Path], list[str]]:
    """The copies, and a sentence for each file that is missing. Only the first pattern may match nothing."""
    copies: dict[str, Path] = {}
    problems: list[str] = []
    names: set[str] = set()
    target, room = None, limits.JUNIT_BYTES
    pattern, unmatched = "", dict.fromkeys(patterns[1:])
    for kind, data in shell.query(f"cd {shlex.quote(folder)} || exit\n{_SEND}{_visit(patterns)}"):
        if kind == "data":
            room -= len(data)
            if room < 0:
                raise EngineError(
                    f"the JUnit files are over the limit of {limits.JUNIT_BYTES // limits.MIB} MiB"
                )
            if target:
                with target.open("ab") as file:
                    file.write(secrets.hide_bytes(data))
            continue
        if kind == "pattern":
            pattern, target = patterns[int(data)], None
            continue
        unmatched.pop(pattern, None)
        source, target = secrets.hide(data.decode(errors="replace")).removeprefix("./"), None
        name = source.removeprefix(f"{shell.scratch}/results/")
        if kind == "refused":
            problems.append(f"{one_line(name, 100)} is a link, or cannot be read as a file")
        elif len(copies) == limits.JUNIT_FILES:
            raise EngineError(
                f"there are more JUnit files than the limit of {limits.JUNIT_FILES:,}"
            )
        elif source not in copies:
            stem = name.removesuffix(".xml")
            stem = safe_name(
                stem if safe_name(stem).lower() not in names else f"{stem} {len(names)}"
            )
            names.add(stem.lower())
            target = copies[source] = place(f"{stem}.xml")
            target.write_bytes(b"")
    problems += [f"no JUnit file matches {one_line(each, 100)}" for each in unmatched if copies]
    return list(copies.values()), problems
