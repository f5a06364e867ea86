"""Installs conda-forge packages into the cache, with no conda on the machine."""

import asyncio
import os
import shutil
import tarfile
import time
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from orchestrator.build import packages
from orchestrator.build.sources import digest_of
from orchestrator.support import files, versions
from orchestrator.support.errors import OrchestrateError
from orchestrator.support.text import one_line

_READY = ".ready"
_UNNEEDED = ("locale-archive.tmpl", "cc1obj", "cc1objplus", "conda-meta", _READY)
_CCACHE_SECONDS = 30
_CCACHE_RETRY_SECONDS = 3600


def install(
    specs: Sequence[str], platform: str, cuda: str = "", seen_at: str = "", timeout: float = 7200
) -> Path:
    """A prefix with these packages. `seen_at` is its path inside an image, when it is meant for one."""
    prefix = files.cache_dir("toolkits") / digest_of(
        specs, platform, versions.minor_of(cuda), seen_at
    )
    with FileLock(f"{prefix}.lock"):
        if not (prefix / _READY).exists():
            shutil.rmtree(prefix, ignore_errors=True)
            try:
                asyncio.run(
                    asyncio.wait_for(_install(specs, platform, cuda, prefix, seen_at), timeout)
                )
            except Exception as error:  # py-rattler's errors share no base class
                cause = one_line(str(error), 400) or "it timed out"
                raise OrchestrateError(
                    f"conda-forge cannot supply the packages: {cause}"
                ) from error
            home = Path(packages.cuda_home(str(prefix), platform))
            if home.is_dir() and not (home / "lib64").exists():
                (home / "lib64").symlink_to("lib")  # where Makefiles look
        (prefix / _READY).touch()
    return prefix


async def _install(
    specs: Sequence[str], platform: str, cuda: str, prefix: Path, seen_at: str
) -> None:
    import rattler
    from rattler.package import BuildString

    system = {"__unix": "0", "__linux": "4.18", "__glibc": packages.GLIBC}
    constraints = [f"sysroot_{platform}<={packages.GLIBC}"]
    if cuda:
        system["__cuda"] = versions.minor_of(cuda)
        constraints.append(f"cuda-version={versions.minor_of(cuda)}")
    virtual = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), BuildString("0")
        )
        for name, version in system.items()
    ]
    subdir = rattler.Subdir(platform)
    records = await rattler.solve(
        [os.environ.get("ORCHESTRATE_CONDA_CHANNEL", "conda-forge")],
        specs,
        gateway=rattler.Gateway(cache_dir=files.cache_dir("channel")),
        platforms=[subdir, rattler.Subdir("noarch")],
        virtual_packages=virtual,
        constraints=constraints,
    )
    await rattler.install(
        records,
        prefix,
        cache_dir=files.cache_dir("packages"),
        platform=subdir,
        execute_link_scripts=False,
        show_progress=False,
        alternative_target_prefix=seen_at or None,
    )


def ccache(platform: str) -> Path:
    """The prefix that holds ccache. A machine that cannot reach the channel does not wait for it on every run."""
    failed = files.cache_dir("toolkits") / "ccache.failed"
    if failed.exists() and time.time() - failed.stat().st_mtime < _CCACHE_RETRY_SECONDS:
        raise OrchestrateError(failed.read_text(encoding="utf-8"))
    try:
        return install(["ccache>=4.11"], platform, timeout=_CCACHE_SECONDS)
    except OrchestrateError as error:
        files.write_text(failed, str(error))
        raise


def pack(prefix: Path, archive: tarfile.TarFile, name: str) -> None:
    def needed(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
        entry.uid = entry.gid = 0
        entry.mode |= 0o555 if entry.mode & 0o100 else 0o444
        return None if entry.name.rpartition("/")[2] in _UNNEEDED else entry

    archive.add(prefix, name, filter=needed)
