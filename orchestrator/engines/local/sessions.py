"""Starts shells on this machine, each with a toolkit, a home folder and little else."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from orchestrator.build import packages
from orchestrator.engines.cache_files import cache_errors
from orchestrator.engines.local.processes import ProcessChannel, kill_leftovers
from orchestrator.engines.local.workspaces import remove_tree
from orchestrator.session.engine_scripts import path_prelude
from orchestrator.session.shell import Shell
from orchestrator.support import files
from orchestrator.support.cancellation import Cancellation
from orchestrator.support.owner import scratch_dir
from orchestrator.support.steps import cleaning_up


class Sessions:
    """The shells that this process has started."""

    def __init__(self, conda_platform: str, cancellation: Cancellation) -> None:
        self._conda_platform = conda_platform
        self._cancellation = cancellation
        self._channels: set[ProcessChannel] = set()
        kill_leftovers()

    @contextmanager
    def start(
        self, *, toolkit: Path | None, lifetime: float, gpu_uuids: Sequence[str] = ()
    ) -> Iterator[Shell]:
        """A shell that ends, with all that it started, when the block does."""
        self._cancellation.check()
        with self.environment(toolkit, gpu_uuids) as env:
            with cache_errors():
                own_folder = str(files.cache_dir("builds"))
            channel = ProcessChannel(env, lifetime)
            self._channels.add(channel)
            try:
                with Shell(
                    channel,
                    self._cancellation,
                    scratch_parent=env["HOME"],
                    # A PATH from `env` or `pass_env` must not hide the toolkit.
                    prelude=path_prelude(f"{toolkit}/bin") if toolkit else "",
                    own_folder=own_folder,
                ) as shell:
                    yield shell
            finally:
                self._channels.discard(channel)

    @contextmanager
    def environment(
        self, toolkit: Path | None, gpu_uuids: Sequence[str]
    ) -> Iterator[dict[str, str]]:
        """A session's variables. Of the host's, only those that find programs and the driver."""
        with cache_errors():
            home = tempfile.mkdtemp(dir=scratch_dir())
        env = {"PATH": os.environ.get("PATH", os.defpath), "HOME": home, "LANG": "C.UTF-8"}
        if driver_folders := _driver_folders():
            env["LD_LIBRARY_PATH"] = ":".join(driver_folders)
        if toolkit:
            env |= packages.search_paths(str(toolkit), self._conda_platform, True, env)
            env["PIP_REQUIRE_VIRTUALENV"] = "1"  # other cells and later runs share the toolkit
            env["CUDA_VISIBLE_DEVICES"] = ",".join(gpu_uuids)
        try:
            yield env
        finally:
            with cleaning_up(f"removing {home}"):
                remove_tree(Path(home))

    def close(self) -> None:
        for channel in list(self._channels):
            channel.kill()


def _driver_folders() -> list[str]:
    searched = filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":"))
    return [folder for folder in searched if Path(folder, "libnvidia-ml.so.1").exists()]
