"""The names in a folder that `files`, git or .dockerignore allow."""

import os
import posixpath
import subprocess
from collections.abc import Collection, Iterable, Sequence
from dataclasses import field
from pathlib import Path

from orchestrator.build.left_out import Reason
from orchestrator.support.errors import InputError
from orchestrator.support.folders import entries_of, matching, walk
from orchestrator.support.frozen import frozen

_GIT = ("git", "-c", "safe.directory=*", "-c", "core.fsmonitor=")


@frozen
class Listing:
    """A folder's content, by relative paths."""

    names: Collection[str]  # files, links and empty folders; some may be gone by now
    left_out: dict[str, Reason]  # a folder stands for all that is in it


@frozen
class _Neighbours:
    """What is seen in the folders that hold a list's names."""

    unlisted: list[str] = field(default_factory=list)
    listed_folders: list[str] = field(default_factory=list)  # in git's list, submodules


def list_folder(folder: Path, patterns: Sequence[str] = ()) -> Listing:
    """What the patterns match. Without any: git's files, or else what .dockerignore allows."""
    if patterns:
        names: set[str] = set()
        for pattern in patterns:
            names.update(matching(folder, pattern))
        return _with_the_rest_left_out(folder, names, Reason.NOT_MATCHED)
    if checkout_of(folder) and (tracked := _git_files(folder)):
        return _list_checkout(folder, tracked)
    # Also for a folder that its checkout ignores whole: the user named it, so it is wanted.
    if (folder / ".dockerignore").is_file():
        return _with_the_rest_left_out(folder, _docker_context(folder), Reason.DOCKERIGNORE)
    return Listing(names=set(walk(folder)), left_out={})


def checkout_of(folder: Path) -> Path | None:
    """The top of the git checkout that a folder is in."""
    for candidate in (folder, *folder.parents):
        if (candidate / ".git").exists():
            return candidate
    return None


def parents_of(names: Iterable[str]) -> set[str]:
    """Every folder on the way to these names. The top one is the empty string."""
    parents = {""}
    for parent in {name.rpartition("/")[0] for name in names}:
        while parent not in parents:
            parents.add(parent)
            parent = parent.rpartition("/")[0]
    return parents


def _with_the_rest_left_out(folder: Path, names: set[str], reason: Reason) -> Listing:
    neighbours = _look_beside(folder, names)
    left_out = dict.fromkeys(neighbours.unlisted, reason)
    for emptied in set(neighbours.listed_folders) - parents_of(names):
        for child in entries_of(f"{folder}/{emptied}"):
            left_out[f"{emptied}/{child.name}"] = reason
    return Listing(names=names, left_out=left_out)


def _look_beside(folder: Path, names: set[str]) -> _Neighbours:
    found = _Neighbours()
    parents = parents_of(names)
    for parent in parents:
        prefix = f"{parent}/".lstrip("/")
        # git still lists the files of a folder that was removed.
        for child in entries_of(f"{folder}/{parent}"):
            name = prefix + child.name
            if name in names:
                if child.is_dir(follow_symlinks=False):
                    found.listed_folders.append(name)
            elif name not in parents and child.name != ".git":
                found.unlisted.append(name)
    return found


def _docker_context(folder: Path) -> set[str]:
    import docker  # by its top name, since another thread may be importing it too

    rules = []
    for line in (folder / ".dockerignore").read_text(encoding="utf-8-sig").splitlines():
        rule = line.strip()
        if rule and not rule.startswith("#"):
            rules.append(rule)
    # The SDK always keeps the file that it takes for the Dockerfile.
    paths = docker.utils.exclude_paths(str(folder), rules, dockerfile=".dockerignore")
    return {path.replace(os.sep, "/") for path in paths}


def _list_checkout(folder: Path, git_files: set[str]) -> Listing:
    """Adds to git's files what it does not list: empty folders, and the files of submodules."""
    neighbours = _look_beside(folder, git_files)
    unlisted = neighbours.unlisted
    empty_folders = _empty_folders(folder, unlisted)
    names = git_files | (empty_folders - _git_ignored(folder, empty_folders))
    kept = names | parents_of(empty_folders & names)
    left_out = {name: Reason.GIT_IGNORES for name in unlisted if name not in kept}
    for name in neighbours.listed_folders:
        if (folder / name / ".git").exists():
            submodule = _list_checkout(folder / name, _git_files(folder / name))
            names.update(f"{name}/{inner}" for inner in submodule.names)
            for inner, reason in submodule.left_out.items():
                left_out[f"{name}/{inner}"] = reason
    return Listing(names=names, left_out=left_out)


def _empty_folders(folder: Path, candidates: Iterable[str]) -> set[str]:
    """The innermost folders of those candidates that hold no file at any depth."""
    found: set[str] = set()
    for name in candidates:
        path = folder / name
        if _is_folder(path) and all(_is_folder(path / inner) for inner in walk(path)):
            found.update(posixpath.join(name, inner) for inner in walk(path))
            found.add(name)
    return found - parents_of(found)


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path) and not os.path.islink(path) and path.name != ".git"


def _git_files(folder: Path) -> set[str]:
    """Tracked files, and untracked ones that are not ignored."""
    return _ask_git(folder, ["ls-files", "-z", "--cached", "--others", "--exclude-standard"])


def _git_ignored(folder: Path, names: Collection[str]) -> set[str]:
    if not names:
        return set()
    # The ./ keeps a name that starts with a colon from being read as a pathspec.
    question = "".join(f"./{name}\0" for name in names)
    ignored = _ask_git(folder, ["check-ignore", "-z", "--stdin"], question, none_found=1)
    return {name.removeprefix("./") for name in ignored}


def _ask_git(folder: Path, arguments: list[str], stdin: str = "", none_found: int = 0) -> set[str]:
    """The names that git prints. `none_found` is its exit status when there are none."""
    try:
        answer = subprocess.run(
            [*_GIT, *arguments], cwd=folder, input=os.fsencode(stdin), capture_output=True
        )
    except OSError as error:
        raise _git_failure(folder, str(error)) from error
    if answer.returncode not in (0, none_found):
        raise _git_failure(folder, os.fsdecode(answer.stderr).strip())
    return {name.rstrip("/") for name in os.fsdecode(answer.stdout).split("\0") if name}


def _git_failure(folder: Path, detail: str) -> InputError:
    return InputError(
        f"git cannot list the files of {folder} ({detail}); mend that, or set `files`"
    )
