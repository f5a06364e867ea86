"""Finds, in a session, the files behind the names that processes used, and who put them there."""

import os
import posixpath
import re
import shlex
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from orchestrator.cuda.binaries import PACKAGE_FOLDERS
from orchestrator.session.answers import ask_bytes, ask_in_parts, lines_of, over_paths
from orchestrator.session.shell import Shell
from orchestrator.support.frozen import frozen

_SMALLEST_BINARY_BYTES = 64
_SYSTEM_PREFIXES = ("/usr", "/usr/local")
_FOLDER_IN_A_VALUE = re.compile(r"/[^\s:;,='\"]+")

_DESCRIBE_PLACE = """
mark place ''
printf '%s\\n' "=$PWD" "=$PATH" "=${CONDA_PREFIX:-}"
cd -P -- "$1" && printf '%s\\n' "=$PWD"
mark variables ''
export -p
"""

# NVIDIA's HPC SDK keeps math_libs/12.4 beside cuda/12.4.
_DEFINE_ARCHIVES = """
archives() {
  for folder; do
    [ -d "$folder" ] || continue
    stat -L --printf '%s\\t%Y\\t%n\\0' -- "$folder"/*.a "$folder"/lib*/*.a \\
      "$folder"/lib/*-linux-gnu/*.a "$folder"/targets/*/lib/*.a \\
      "$folder/../../math_libs/${folder##*/}"/lib64/*.a
  done
}
"""

# pip records a project that it built from a folder with `dir_info`.
_DESCRIBE_PACKAGES = """
packages() {
  for site; do
    mark wheels ''
    printf '%s\\n' "$site"/nvidia_*.dist-info
    mark built "$site"
    grep -ls dir_info "$site"/*.dist-info/direct_url.json | while IFS= read -r origin; do
      grep -o '^[^,]*\\.so[^,]*' "${origin%/*}/RECORD"
    done
  done
}
prefixes() {
  mark prefixes ''
  for folder; do [ ! -d "$folder/conda-meta" ] || printf '%s\\n' "$folder"; done
}
exec 2>/dev/null
"""


@frozen
class Place:
    """Where the user's commands start."""

    source: str  # the suite's folder, with no link in its path
    workdir: str
    search_path: tuple[str, ...] = ()
    conda_prefix: str = ""
    named_folders: frozenset[str] = frozenset()  # the paths in any variable's value


@frozen
class Packages:
    """What package managers have recorded around some files."""

    conda_prefixes: frozenset[str] = frozenset()
    wheel_folders: frozenset[str] = frozenset()  # the .dist-info of NVIDIA's wheels
    built_here: frozenset[str] = frozenset()  # libraries that pip built from a folder


@frozen
class ListedFile:
    """A file, with its size in bytes and its time in seconds since 1970."""

    path: str
    size: int
    modified: float


def find_place(shell: Shell, prelude: str, source: str) -> Place:
    """Where commands with this prelude start."""
    script = f"{prelude}\nset -- {shlex.quote(source)}{_DESCRIBE_PLACE}"
    printed = dict(ask_in_parts(shell, script))
    values = [line[1:] for line in lines_of(printed.get("place", b"")) if line.startswith("=")]
    if len(values) != 4:  # the commands removed their own folder
        return Place(source=source, workdir=source)
    workdir, search_path, conda_prefix, real_source = values
    return Place(
        source=real_source,
        workdir=workdir,
        search_path=tuple(search_path.split(":")),
        conda_prefix=conda_prefix,
        named_folders=frozenset(_FOLDER_IN_A_VALUE.findall(os.fsdecode(printed["variables"]))),
    )


def list_files(shell: Shell, folder: str) -> list[ListedFile]:
    """The files under a folder that are long enough to be compiled, but for installed packages."""
    return _parse_listing(ask_bytes(shell, _list_command(folder, PACKAGE_FOLDERS)))


def list_static_libraries(shell: Shell, place: Place, prefixes: Iterable[str]) -> list[ListedFile]:
    """The static libraries that a build may have linked.

    Its link lines are not seen, so this looks in the suite's folder, in these prefixes, among the
    system's libraries, and in every folder that a variable names.
    """
    folders = sorted({*prefixes, *place.named_folders, *_SYSTEM_PREFIXES})
    script = _DEFINE_ARCHIVES + over_paths("archives", folders)
    script += f"{_list_command(place.source, ())} | grep -az '\\.a$'"
    listed = _parse_listing(ask_bytes(shell, script))
    real_paths = _real_paths(shell, [file.path for file in listed])
    files = {}
    for file in listed:
        if path := real_paths.get(file.path):
            files[path] = replace(file, path=path)
    return list(files.values())


def resolve(shell: Shell, names: Collection[str], place: Place) -> dict[str, list[str]]:
    """The real paths of the files that each name may have meant.

    A process may have changed its folder or its PATH, and neither is logged. So a name that is not
    absolute stands for every file under the suite's folder whose path ends so.
    """
    relative = [name for name in names if not name.startswith("/")]
    in_source = _files_ending_with(shell, relative, place.source)
    candidates = {}
    for name in names:
        candidates[name] = [posixpath.join(place.workdir, name)]
        if not name.startswith("/"):
            ending = _ending(name)
            candidates[name] += [path for path in in_source if path.endswith(ending)]
    real_paths = _real_paths(shell, sorted(set().union(*candidates.values())))
    resolved = {}
    for name, paths in candidates.items():
        resolved[name] = sorted(set(filter(None, map(real_paths.get, paths))))
    return resolved


def find_on_path(shell: Shell, names: Iterable[str], place: Place) -> list[str]:
    """The real paths of the programs that these bare names start."""
    lookups = over_paths("look_up", names)
    if not lookups:
        return []
    script = f"""
        look_up() {{
          for name; do
            found=$(PATH={shlex.quote(":".join(place.search_path))}; command -v -- "$name") &&
              readlink -e -- "$found"
          done
        }}
        cd {shlex.quote(place.workdir)}
        {lookups}"""
    return lines_of(ask_bytes(shell, script))


def find_packages(shell: Shell, paths: Iterable[str]) -> Packages:
    """The conda prefixes and Python packages around these files."""
    folders: set[str] = set()
    sites = set()
    for path in paths:
        folders.update(map(str, PurePosixPath(path).parents[:-1]))
        if "/nvidia/" in path:
            sites.add(path.rpartition("/nvidia/")[0])
    sites.update(folder for folder in folders if folder.endswith("-packages"))
    outside_sites = sorted(folder for folder in folders if "-packages/" not in folder)
    script = over_paths("prefixes", outside_sites) + over_paths("packages", sorted(sites))
    if not script:
        return Packages()

    found: dict[str, set[str]] = {"prefixes": set(), "wheels": set(), "built": set()}
    for title, printed in ask_in_parts(shell, _DESCRIBE_PACKAGES + script):
        kind, _, site = title.partition(" ")
        for line in lines_of(printed):
            found[kind].add(posixpath.join(site, line))
    return Packages(
        conda_prefixes=frozenset(found["prefixes"]),
        wheel_folders=frozenset(found["wheels"]),
        built_here=frozenset(found["built"]),
    )


def _ending(name: str) -> str:
    """What every path that a relative name can mean ends with: /bin/t for ../bin/t."""
    parts = posixpath.normpath(name).split("/")
    return "/" + "/".join(part for part in parts if part != "..")


def _files_ending_with(shell: Shell, names: Sequence[str], source: str) -> list[str]:
    if not names:
        return []
    endings = sorted(set(map(_ending, names)))
    # A Python environment is large, so it is searched only for a name that points into one.
    skipped = [folder for folder in PACKAGE_FOLDERS if folder not in "".join(endings)]
    patterns = shell.write("audit-endings", "\n".join(endings))
    script = f"{_list_command(source, skipped)} | grep -azFf {shlex.quote(patterns)}\n"
    script += f"rm -f {shlex.quote(patterns)}"
    return [file.path for file in _parse_listing(ask_bytes(shell, script), smallest=0)]


def _list_command(folder: str, skipped: Iterable[str]) -> str:
    """Shell text that prints each file's size, time and path. An image may lack find, or du."""
    # A folder of such a name above the suite's own must not hide it.
    names = [name for name in (".git", *skipped) if f"/{name}/" not in folder]
    find = ["find", folder]
    du = ["du", "-0abl", "--time", "--time-style=+%s.%N", folder]
    for name in names:
        find += ["-name", name, "-prune", "-o"]
        du.append(f"--exclude={name}")
    find += ["!", "-type", "d", "-printf", r"%s\t%T@\t%p\0"]
    return f"if command -v find >/dev/null; then {shlex.join(find)}; else {shlex.join(du)}; fi"


def _parse_listing(printed: bytes, smallest: int = _SMALLEST_BINARY_BYTES) -> list[ListedFile]:
    files = []
    folders = set()
    for line in filter(None, os.fsdecode(printed).split("\0")):
        size, modified, path = line.split("\t", 2)
        folders.add(posixpath.dirname(path))
        # du lists folders too, each after what it holds.
        if path not in folders and int(size) >= smallest:
            files.append(ListedFile(path=path, size=int(size), modified=float(modified)))
    return files


def _real_paths(shell: Shell, paths: Sequence[str]) -> dict[str, str]:
    """Of those paths that are files."""
    define = """
        resolve() {
          for path; do
            shift
            [ ! -f "$path" ] || set -- "$@" "$path"
          done
          [ $# != 0 ] || return
          mark given ''; printf '%s\\0' "$@"
          mark real ''; readlink -mz -- "$@"
        }
    """
    parts = ask_in_parts(shell, f"exec 2>/dev/null{define}{over_paths('resolve', paths)}")
    real_paths: dict[str, str] = {}
    for (_, given), (_, real) in zip(parts[::2], parts[1::2], strict=True):
        pairs = zip(os.fsdecode(given).split("\0"), os.fsdecode(real).split("\0"), strict=False)
        real_paths.update(pairs)
    return real_paths
