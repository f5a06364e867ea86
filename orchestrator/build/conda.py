"""Installs conda-forge packages into the cache, with no conda on the machine."""

import contextlib
import logging
import os
import shutil
import stat
import tarfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from orchestrator.build import conda_checks, packages
from orchestrator.build.sources import digest_of
from orchestrator.support import files, versions
from orchestrator.support.errors import OrchestrateError
from orchestrator.support.once import Locks
from orchestrator.support.steps import timed
from orchestrator.support.text import one_line

if TYPE_CHECKING:
    import rattler

logger = logging.getLogger(__name__)

_READY = ".ready"
_NOT_PACKED = (
    "locale-archive.tmpl",
    "cc1obj",
    "cc1objplus",
    "conda-meta",
    conda_checks.SIZES,
    _READY,
)
_CCACHE_SECONDS = 30
_CCACHE_RETRY_SECONDS = 3600

_prefix_locks = Locks()
_whole_prefixes: set[Path] = set()  # this run has checked them


def install(
    specs: Sequence[str], platform: str, cuda: str = "", seen_at: str = "", timeout: float = 7200
) -> Path:
    """A prefix with these packages. `seen_at` is its path in an image, if it is meant for one."""
    toolkits = files.cache_dir("toolkits")
    # Packages hold the path by which they were installed, and that may lead through a link.
    home = seen_at
    if not seen_at and toolkits.is_symlink():
        home = str(toolkits)
    prefix = toolkits / digest_of(specs, platform, versions.minor_of(cuda), home)
    try:
        with _prefix_locks[prefix], FileLock(f"{prefix}.lock"):
            if not _is_installed(prefix):
                with timed(f"installing {', '.join(specs)}"):
                    _install(specs, platform, cuda, prefix, seen_at, timeout)
            (prefix / _READY).touch()  # `clean` takes its time for that of the last use
            _whole_prefixes.add(prefix)
    except OSError as error:
        raise OrchestrateError(
            f"cannot install packages in {prefix}: {error.strerror}; "
            "make room there, or set ORCHESTRATE_CACHE to another folder"
        ) from error
    return prefix


def ccache(platform: str) -> Path:
    """The prefix that holds ccache. After a failure, the channel is not asked again for a while."""
    record = files.cache_dir("toolkits") / "ccache.failed"
    failure = files.read_record(record)
    if failure and time.time() - failure["time"] < _CCACHE_RETRY_SECONDS:
        raise OrchestrateError(failure["message"])
    try:
        return install(["ccache>=4.11"], platform, timeout=_CCACHE_SECONDS)
    except OrchestrateError as error:
        files.write_record(record, {"time": time.time(), "message": str(error)})
        raise


def pack(
    prefix: Path,
    archive: tarfile.TarFile,
    name: str,
    is_wanted: Callable[[str], bool] = lambda path: True,
) -> None:
    """Adds a prefix, or the wanted paths in it, to an archive, as root's and readable by all."""

    def for_image(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
        if entry.name.rpartition("/")[2] in _NOT_PACKED:
            return None
        if not is_wanted(os.path.relpath(entry.name, name)):
            return None
        entry.uid = entry.gid = 0
        entry.mode |= 0o555 if entry.mode & stat.S_IXUSR else 0o444
        return entry

    archive.add(prefix, name, filter=for_image)


def _is_installed(prefix: Path) -> bool:
    if not (prefix / _READY).exists():
        return False
    return prefix in _whole_prefixes or conda_checks.is_prefix_whole(prefix)


def _install(
    specs: Sequence[str], platform: str, cuda: str, prefix: Path, seen_at: str, timeout: float
) -> None:
    import asyncio  # here, since it is slow to import and most runs install nothing

    (prefix / _READY).unlink(missing_ok=True)
    shutil.rmtree(prefix, ignore_errors=True)
    try:
        work = _solve_and_link(specs, platform, cuda, prefix, seen_at)
        asyncio.run(asyncio.wait_for(work, timeout))
    except Exception as error:  # py-rattler's errors share no base class
        cause = one_line(str(error), 400) or "it timed out"
        raise OrchestrateError(
            f"conda-forge cannot supply the packages: {cause}{_remark_on_room(prefix.parent)}"
        ) from error
    home = Path(packages.cuda_home(str(prefix), platform))
    if home.is_dir() and not (home / "lib64").exists():
        (home / "lib64").symlink_to("lib")  # where Makefiles look
    conda_checks.record_sizes(prefix)


def _remark_on_room(folder: Path) -> str:
    """py-rattler's message for a full disk may not say so, nor which disk."""
    with contextlib.suppress(OSError):
        megabytes = shutil.disk_usage(folder).free // 10**6
        if megabytes < 1000:
            return f" ({folder} has only {megabytes} MB free)"
    return ""


async def _solve_and_link(
    specs: Sequence[str], platform: str, cuda: str, prefix: Path, seen_at: str
) -> None:
    import rattler

    records = await _solve_mending_the_index(specs, platform, cuda)
    unpacked = files.cache_dir("packages")
    for record in records:
        package = f"{record.name.normalized}-{record.version}-{record.build}"
        conda_checks.drop_if_damaged(unpacked / package)
    await rattler.install(
        records,
        prefix,
        cache_dir=unpacked,
        platform=rattler.Subdir(platform),
        execute_link_scripts=False,
        show_progress=False,
        alternative_target_prefix=seen_at or str(prefix),
    )


async def _solve_mending_the_index(
    specs: Sequence[str], platform: str, cuda: str
) -> "list[rattler.RepoDataRecord]":
    """A failure to read the channel's index may be that of the cached copy, so it is got anew."""
    from rattler.exceptions import GatewayError

    index = files.cache_dir("channel")
    was_cached = any(index.iterdir())
    try:
        return await _solve(specs, platform, cuda, index)
    except GatewayError:
        if not was_cached:
            raise
    records = await _solve(specs, platform, cuda, files.temporary_dir() / "channel")
    logger.warning("the channel's index in %s could not be used, and was fetched again", index)
    shutil.rmtree(index, ignore_errors=True)
    return records


async def _solve(
    specs: Sequence[str], platform: str, cuda: str, index: Path
) -> "list[rattler.RepoDataRecord]":
    import rattler
    from rattler.package import BuildString

    system = {"__unix": "0", "__linux": "4.18", "__glibc": packages.GLIBC}
    constraints = [f"sysroot_{platform}<={packages.GLIBC}"]
    if cuda:
        system["__cuda"] = versions.minor_of(cuda)
        constraints.append(f"cuda-version={versions.minor_of(cuda)}")
    virtual_packages = []
    for name, version in system.items():
        package = rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), BuildString("0")
        )
        virtual_packages.append(package)
    return await rattler.solve(
        [os.environ.get("ORCHESTRATE_CONDA_CHANNEL", "conda-forge")],
        specs,
        gateway=rattler.Gateway(cache_dir=index),
        platforms=[rattler.Subdir(platform), rattler.Subdir("noarch")],
        virtual_packages=virtual_packages,
        constraints=constraints,
    )
