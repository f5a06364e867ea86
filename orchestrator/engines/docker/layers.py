"""What one build changed in its container, kept as an archive.

A cell's image is put together from these, so that an edit to one suite rebuilds no other, and several hosts
share one compile.
"""

import hashlib
import json
import re
import shlex
import tarfile
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from docker.utils import decode_json_header

from orchestrator.build.recipe import ROOT
from orchestrator.engines.docker.client import translated
from orchestrator.engines.shell import Shell
from orchestrator.support import files
from orchestrator.support.owner import scratch_dir

_MODIFIED, _ADDED, _DELETED = 0, 1, 2
_LINKER_CACHE = "/etc/ld.so.cache"
_MOST_REQUESTS = 200
_GO_DIRECTORY_BIT = 1 << 31
_HARMLESS = re.compile(
    rf"^({ROOT}/suites|/var/(cache|log|lib/(apt|dpkg)))/|/\.(cache|nv|cmake)/|\.(pyc|log)$"
)


def path_of(key: str) -> Path:
    return files.cache_dir("layers") / f"{key}.tar"


def export(api: Any, container: str, layer: Path, own: str, ignored: tuple[str, ...]) -> None:
    with (
        translated("cannot copy a build out"),
        files.replacing(layer) as partial,
        tarfile.open(partial, "w") as out,
    ):
        changes = {each["Path"]: each["Kind"] for each in api.diff(container) or []}
        parents = {path.rpartition("/")[0] for path in changes}
        deleted = [path for path, kind in changes.items() if kind == _DELETED]
        outside = dict.fromkeys(deleted, "deleted")
        # Each path costs a request, so a folder with many changes is taken whole.
        if sum(path.startswith(f"{own}/") for path in changes) > _MOST_REQUESTS:
            changes = {
                path: kind for path, kind in changes.items() if not path.startswith(f"{own}/")
            } | {own: _ADDED}
        for path, kind in changes.items():
            parent = path.rpartition("/")[0]
            covered = changes.get(parent) == _ADDED or (kind == _MODIFIED and path in parents)
            if kind == _DELETED or covered or f"{path}/".startswith(ignored):
                continue
            if kind == _MODIFIED and _is_folder(api, container, path):
                continue
            _copy(api.get_archive(container, path)[0], parent.lstrip("/"), out, outside)
        files.write_text(layer.with_suffix(".json"), json.dumps(outside))


def _is_folder(api: Any, container: str, path: str) -> bool:
    answer = api.head(api._url("/containers/{0}/archive", container), params={"path": path})
    mode = decode_json_header(answer.headers["x-docker-container-path-stat"])["mode"]
    return bool(mode & _GO_DIRECTORY_BIT)


def _copy(chunks: Any, parent: str, out: tarfile.TarFile, outside: dict[str, str]) -> None:
    """Notes in `outside` the content of each file beyond the build's own folder."""
    with tempfile.TemporaryFile(dir=scratch_dir()) as received:
        received.writelines(chunks)
        received.seek(0)
        with tarfile.open(fileobj=received) as archive:
            for entry in archive:
                content = archive.extractfile(entry) if entry.isreg() else None
                entry.name = f"{parent}/{entry.name}".lstrip("/")
                if entry.islnk():
                    entry.linkname = f"{parent}/{entry.linkname}".lstrip("/")
                entry.pax_headers = {
                    key: v for key, v in entry.pax_headers.items() if not key.endswith("path")
                }
                out.addfile(entry, content)
                if not entry.isdir() and not _HARMLESS.search(f"/{entry.name}"):
                    if content:
                        content.seek(0)
                    outside[f"/{entry.name}"] = (
                        hashlib.sha256(content.read()).hexdigest() if content else entry.linkname
                    )


def _outside(layer: Path) -> dict[str, str]:
    changes: dict[str, str] = json.loads(layer.with_suffix(".json").read_bytes())
    return changes


def conflicts(layers: Mapping[str, Path]) -> dict[str, str]:
    """For each build that would overwrite another's file in their one image, or be overwritten, such a file."""
    first: dict[str, tuple[str, str]] = {}
    found = {}
    for name, layer in layers.items():
        for path, content in _outside(layer).items():
            other, its_content = first.setdefault(path, (name, content))
            if its_content != content and path != _LINKER_CACHE:
                found[name] = found[other] = path
    return found


def apply(api: Any, shell: Shell, container: str, layer: Path) -> None:
    deleted = [path for path, content in _outside(layer).items() if content == "deleted"]
    if deleted:
        shell.ask("\n".join(f"rm -rf {shlex.quote(path)}" for path in deleted))
    layer.touch()
    with translated("cannot copy a build in"), layer.open("rb") as archive:
        api.put_archive(container, "/", archive)
    if _LINKER_CACHE in _outside(layer):
        shell.ask(
            "ldconfig || /sbin/ldconfig"
        )  # this build's copy lacks the other builds' libraries
