"""Names the CUDA libraries that a session's processes loaded, and finds their versions."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace

from orchestrator.cuda import libraries
from orchestrator.cuda.libraries import LoadedLibraries
from orchestrator.model.results import Library
from orchestrator.session.answers import ask_bytes
from orchestrator.session.binaries import read_binaries
from orchestrator.session.locate import Packages
from orchestrator.session.shell import Shell
from orchestrator.session.watch import Sightings

# The driver's library names its own helpers and profiles by its version.
_DRIVER_VERSION = r"(libnvidia-[a-z0-9]+\.so\.|application-profiles-)([0-9]{3}(\.[0-9]+)+)"
# On WSL and Jetson, the driver's library is not numbered as nvidia-smi numbers the driver.
_SYSTEM_FOLDER = "/usr/lib/"


def find_loaded(
    shell: Shell, seen: Sightings, real_paths: Mapping[str, Sequence[str]], packages: Packages
) -> LoadedLibraries:
    """`real_paths` has the files behind each name that was seen, or none if they are gone."""
    by_name: dict[str, list[Library]] = {}
    by_path: dict[str, Library] = {}
    for name in seen.libraries | seen.mapped:
        for path in real_paths[name] or [name]:
            library = libraries.identify(name, path, packages.wheel_folders)
            if library is None:
                continue
            if path not in by_path:
                by_path[path] = _completed_from_file(shell, library)
            by_name.setdefault(name, []).append(by_path[path])

    by_process = set()
    for names in seen.files_by_process.values():
        together = set()
        for name in names.intersection(by_name):
            together.update(by_name[name])
        by_process.add(frozenset(together))
    return LoadedLibraries(all=frozenset(by_path.values()), by_process=frozenset(by_process))


def _completed_from_file(shell: Shell, library: Library) -> Library:
    """A runtime or a driver whose name has no version, as one inside a wheel, has it inside."""
    if library.name == libraries.RUNTIME and not library.toolkits:
        for binary in read_binaries(shell, [library.path]):
            if binary.runtime:
                return replace(library, toolkits=(binary.runtime,))
    is_unnumbered_driver = library.name == libraries.DRIVER and not library.version
    if is_unnumbered_driver and not library.path.startswith(_SYSTEM_FOLDER):
        search = f"grep -aoE -m 1 '{_DRIVER_VERSION}' -- {shlex.quote(library.path)}"
        if named := re.search(_DRIVER_VERSION, ask_bytes(shell, search).decode()):
            return replace(library, version=named[2])
    return library
