"""Reads a suite's own files in a session, and traces other toolkits' code in them to its origin."""

from collections.abc import Iterable, Sequence

from orchestrator.cuda import binaries
from orchestrator.cuda.binaries import Binary, DeviceCode, Judgement
from orchestrator.cuda.heading import Heading
from orchestrator.session import locate
from orchestrator.session.binaries import read_binaries, read_heads
from orchestrator.session.shell import Shell


def judge_own_code(
    shell: Shell, own: Sequence[Binary], heading: Heading, source: str, prefixes: Iterable[str]
) -> Judgement:
    """Other files are read only if some of the suite's own hold code from another toolkit."""
    suspects = []
    for binary in own:
        if binaries.foreign_code(binary, heading) or binaries.has_foreign_runtime(binary, heading):
            suspects.append(binary)
    prebuilt = _read_prebuilt(shell, suspects, heading, source)

    unexplained: set[DeviceCode] = set()
    for binary in suspects:
        # Beside another toolkit's runtime, the file is at fault whatever the libraries hold.
        if heading.bundled or not binaries.has_foreign_runtime(binary, heading):
            unexplained |= binaries.foreign_code(binary, heading)
    for binary in prebuilt:
        unexplained -= binary.device_code

    return binaries.judge_binaries(
        suspects,
        prebuilt=prebuilt,
        installed_code=_find_in_static_libraries(shell, frozenset(unexplained), prefixes),
        heading=heading,
        source=source,
    )


def _read_prebuilt(
    shell: Shell, suspects: Sequence[Binary], heading: Heading, source: str
) -> list[Binary]:
    """The suspects that `prebuilt` names, then any other such files that they may have linked."""
    named = [binary for binary in suspects if binaries.is_prebuilt(binary.path, source, heading)]
    if not heading.prebuilt or len(named) == len(suspects):
        return named
    paths = set()
    for file in locate.list_files(shell, source):
        if binaries.is_prebuilt(file.path, source, heading):
            paths.add(file.path)
    paths.difference_update(binary.path for binary in named)
    heads = read_heads(shell, sorted(paths))
    return named + read_binaries(shell, heads, heads)


def _find_in_static_libraries(
    shell: Shell, wanted: frozenset[DeviceCode], prefixes: Iterable[str]
) -> frozenset[DeviceCode]:
    """That of the wanted code which an installed library holds. The largest are read last."""
    if not wanted:
        return wanted
    missing = wanted
    libraries = locate.list_static_libraries(shell, prefixes)
    for library in sorted(libraries, key=lambda file: file.size):
        for binary in read_binaries(shell, [library.path]):
            missing -= binary.device_code
        if not missing:
            break
    return wanted - missing
