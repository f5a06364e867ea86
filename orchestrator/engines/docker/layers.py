"""What one build changed in its container, kept as an archive.

A cell's image is put together from these, so that an edit to one suite rebuilds no other, and several hosts
share one compile.
"""

import json
import shlex
import stat
import tarfile
import tempfile
from pathlib import Path
from typing import Any

from orchestrator import files
from orchestrator.engines.docker.client import translated
from orchestrator.engines.shell import Shell
from orchestrator.owner import scratch_dir

_MODIFIED, _ADDED, _DELETED = 0, 1, 2
_GO_DIRECTORY_BIT = 1 << 31


def path_of(key: str) -> Path:
    return files.cache_dir("layers") / f"{key}.tar"


def export(api: Any, container: str, layer: Path, ignored: tuple[str, ...]) -> None:
    with translated("cannot copy a build out"), files.replacing(layer) as partial, tarfile.open(partial, "w") as out:
        changes = {each["Path"]: each["Kind"] for each in api.diff(container) or []}
        parents = {path.rpartition("/")[0] for path in changes}
        deleted = [path for path, kind in changes.items() if kind == _DELETED]
        for path, kind in changes.items():
            parent = path.rpartition("/")[0]
            covered = changes.get(parent) == _ADDED or (kind == _MODIFIED and path in parents)
            if kind == _DELETED or covered or f"{path}/".startswith(ignored):
                continue
            if kind == _MODIFIED and _is_folder(api, container, path):
                continue
            _copy(api.get_archive(container, path)[0], parent.lstrip("/"), out)
        files.write_text(layer.with_suffix(".deleted"), json.dumps(deleted))


def _is_folder(api: Any, container: str, path: str) -> bool:
    from docker.utils import decode_json_header

    answer = api.head(api._url("/containers/{0}/archive", container), params={"path": path})
    mode = decode_json_header(answer.headers["x-docker-container-path-stat"])["mode"]
    return bool(mode & _GO_DIRECTORY_BIT) or stat.S_ISDIR(mode)


def _copy(chunks: Any, parent: str, out: tarfile.TarFile) -> None:
    with tempfile.TemporaryFile(dir=scratch_dir()) as received:
        received.writelines(chunks)
        received.seek(0)
        with tarfile.open(fileobj=received) as archive:
            for entry in archive:
                content = archive.extractfile(entry) if entry.isreg() else None
                entry.name = f"{parent}/{entry.name}".lstrip("/")
                if entry.islnk():
                    entry.linkname = f"{parent}/{entry.linkname}".lstrip("/")
                entry.pax_headers = {key: v for key, v in entry.pax_headers.items() if not key.endswith("path")}
                out.addfile(entry, content)


def apply(api: Any, shell: Shell, container: str, layer: Path) -> None:
    deleted = json.loads(layer.with_suffix(".deleted").read_bytes())
    if deleted:
        shell.ask("\n".join(f"rm -rf {shlex.quote(path)}" for path in deleted))
    layer.touch()
    with translated("cannot copy a build in"), layer.open("rb") as archive:
        api.put_archive(container, "/", archive)
