"""The engine for a machine with no Docker."""

import os
import platform
import shlex
import subprocess
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from orchestrator.build import conda, packages, steps
from orchestrator.build.recipe import Base, Recipe, Unit
from orchestrator.build.sources import digest_of
from orchestrator.cuda import hardware
from orchestrator.cuda.hardware import Hardware
from orchestrator.engines import machine
from orchestrator.engines.base import GRACE_SECONDS, Built, Image, Job, Request
from orchestrator.engines.local.processes import Session, kill_leftovers
from orchestrator.engines.local.workspaces import Workspace, remove_tree
from orchestrator.engines.shell import QUERY_SECONDS, Shell
from orchestrator.support import files
from orchestrator.support.errors import EngineLost, Interrupted, OrchestrateError
from orchestrator.support.log import Log
from orchestrator.support.once import Once
from orchestrator.support.owner import scratch_dir

_PLATFORMS = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}


class LocalEngine:
    name = "local"
    host = ""
    schedules_gpus = False

    def __init__(self) -> None:
        if platform.system() != "Linux" or platform.machine() not in _PLATFORMS:
            raise EngineLost("the local engine needs Linux on x86-64 or Arm; use a Docker engine")
        self._platform = _PLATFORMS[platform.machine()]
        self._workspaces: Once[Workspace] = Once()
        self._prefixes: dict[str, Path] = {}
        self._lock = threading.Lock()
        self._sessions: set[Session] = set()
        self._closed = False
        kill_leftovers()

    def survey(self, selection: str, images: Sequence[str], may_pull: bool) -> list[Hardware]:
        with self._session(None, QUERY_SECONDS) as shell:
            found = hardware.parse_survey(shell.ask(hardware.SURVEY_SCRIPT))
        return hardware.allowed(found, selection, os.environ.get("CUDA_VISIBLE_DEVICES"))

    def lacks_gpus(self, error: Exception) -> bool:
        return not machine.has_nvidia_gpu() and "shows no GPU" in str(error)

    def describe(self) -> tuple[str, Path | None]:
        return "local: no containers, toolkits from conda-forge", None

    def capacity(self) -> tuple[int, int]:
        return machine.capacity()

    def base(self, recipe: Recipe, job: Job) -> Base:
        release = platform.freedesktop_os_release()
        system = release["ID"] + release.get("VERSION_ID", "")
        cell = recipe.cell
        obstacles = {
            "`setup`": cell.settings.setup,
            "`memory`": cell.settings.memory,
            "`network`": cell.settings.network not in ("", "host"),
            "`forward_compat`": recipe.keep_compat,
            f"the os {cell.axes.get('os')} (this machine is {system})": cell.axes.get("os", system)
            != system,
            "an image that varies by an axis": any(
                name == "image" or f"{{{name}}}" in cell.image_template
                for name in cell.axes.keys() - {"cuda", "os"}
            ),
            "`junit` outside the suite's path": any(
                os.path.normpath(os.path.join(suite.workdir, pattern)).startswith(("/", ".."))
                for suite in map(cell.suites.__getitem__, recipe.unit_of)
                for pattern in suite.junit
            ),
            "`toolkit: image` as an axis value": cell.axes.get("toolkit") == "image",
        }
        for setting, is_set in obstacles.items():
            if is_set:
                raise OrchestrateError(
                    f"the local engine cannot honour {setting}; use `--engine docker`"
                )
        return Base(content=system, platform=self._platform)

    def bake(self, recipe: Recipe, base: Base, job: Job) -> Image:
        job.stage("fetching the toolkit")
        prefix = conda.install(recipe.packages, self._platform, recipe.cell.cuda)
        roots, builds = {}, {}
        for unit in recipe.units:
            # Cells that shared a folder would have to take turns in it.
            workspace = self._workspace(
                digest_of(recipe.unit_key(base, unit), "" if unit.commands else recipe.cell.id)
            )
            if not workspace.kept.exists():
                workspace.enter(object(), restore=False)
                try:
                    if not workspace.kept.exists():
                        builds[unit.name] = self._build(recipe, base, unit, workspace, prefix, job)
                finally:
                    workspace.leave()
            if workspace.kept.exists():
                roots[unit.name] = str(workspace.root)
        digest = digest_of(roots, str(prefix))
        self._prefixes[digest] = prefix
        return Image("", digest, roots, builds)

    def _workspace(self, key: str) -> Workspace:
        return self._workspaces.get(key, lambda: Workspace(key))

    def _build(
        self, recipe: Recipe, base: Base, unit: Unit, workspace: Workspace, prefix: Path, job: Job
    ) -> Built:
        workspace.root.mkdir()
        with unit.sources.archive(unit.folder) as archive:
            subprocess.run(
                ["tar", "-x", "--no-same-owner", "-C", workspace.root], stdin=archive, check=True
            )
        built = Built()
        if unit.commands:
            cache = self._compiler_cache(recipe, workspace, job)
            with job.cores() as jobs, self._session(prefix, unit.timeout + GRACE_SECONDS) as shell:
                job.stage(f"building {unit.title}")
                built = steps.compile_unit(
                    shell, recipe, base, unit, str(workspace.root), cache, job, jobs
                )
        if not built.error:
            workspace.root.rename(workspace.kept)
        return built

    def _compiler_cache(
        self, recipe: Recipe, workspace: Workspace, job: Job
    ) -> steps.CompilerCache | None:
        if recipe.cell.settings.cache == "off":
            return None
        try:
            program = conda.ccache(self._platform) / "bin" / "ccache"
        except OrchestrateError as error:
            job.log.note(f"{error}; building without a compiler cache")
            return None
        return steps.CompilerCache(
            str(program), str(files.cache_dir("ccache", recipe.cache_name)), str(workspace.root)
        )

    def push(self, image: Image, recipe: Recipe, repository: str, log: Log) -> str:
        raise OrchestrateError("the local engine makes no images to push; use `--engine docker`")

    def start(self, image: Image, request: Request) -> Shell:
        workspace = self._enter(image, request)
        try:
            return self._session(
                self._prefixes[image.digest], request.lifetime, request, workspace.leave
            )
        except BaseException:
            workspace.leave()
            raise

    def _enter(self, image: Image, request: Request) -> Workspace:
        workspace = self._workspace(Path(image.roots[request.unit]).parent.name)
        workspace.enter((request.cell.id, request.suite), restore=True)
        return workspace

    def interact(
        self, image: Image, request: Request, script: str, passed: Mapping[str, str]
    ) -> int:
        workspace = self._enter(image, request)
        env = (
            self._env(self._prefixes[image.digest], request)
            | dict(passed)
            | {"TERM": os.environ.get("TERM", "dumb")}
        )
        try:
            return subprocess.call(["/bin/sh", "-c", script], env=env)
        finally:
            workspace.leave()

    def _env(self, prefix: Path | None, request: Request | None) -> dict[str, str]:
        """Of the host's variables, only those that find programs and the driver."""
        searched = os.environ.get("LD_LIBRARY_PATH", "").split(":")
        driver = [each for each in searched if each and Path(each, "libnvidia-ml.so.1").exists()]
        home = tempfile.mkdtemp(dir=scratch_dir())
        env = {"PATH": os.environ.get("PATH", os.defpath), "HOME": home, "LANG": "C.UTF-8"}
        if driver:
            env["LD_LIBRARY_PATH"] = ":".join(driver)
        if prefix:
            env |= packages.search_paths(str(prefix), self._platform, True, env)
            env["PIP_REQUIRE_VIRTUALENV"] = "1"  # other cells and later runs share the prefix
            env["CUDA_VISIBLE_DEVICES"] = (
                ",".join(each.uuid for each in request.devices) if request else ""
            )
        return env

    def _session(
        self,
        prefix: Path | None,
        lifetime: float,
        request: Request | None = None,
        then: Callable[[], None] = lambda: None,
    ) -> Shell:
        env = self._env(prefix, request)

        def forget(session: Session) -> None:
            self._sessions.discard(session)
            then()
            remove_tree(Path(env["HOME"]))

        with self._lock:
            if self._closed:
                raise Interrupted
            session = Session(env, lifetime, forget)
            self._sessions.add(session)
        # A PATH from `env` or `pass_env` must not hide the toolkit.
        front = shlex.quote(f"{prefix}/bin")
        prelude = (
            f"case :$PATH: in :{front}:*) ;; *) PATH={front}:$PATH ;; esac\n" if prefix else ""
        )
        return Shell(session, env["HOME"], prelude, str(files.cache_dir("builds")))

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for session in list(self._sessions):
            session.kill()
