"""One engine's images: finding them, fetching a base, and making one from a container."""

import contextlib
from collections.abc import Sequence
from typing import Any, BinaryIO

from orchestrator.build.recipe import ROOT, Base, Recipe
from orchestrator.build.sources import digest_of
from orchestrator.cuda import facts
from orchestrator.engines.base import GRACE_SECONDS, Job
from orchestrator.engines.docker import registry
from orchestrator.engines.docker.client import translated
from orchestrator.engines.docker.containers import DEADLINE, OWNER, Containers
from orchestrator.engines.shell import Shell
from orchestrator.support.errors import EngineError, EngineLost
from orchestrator.support.once import Locks, Once

ENVIRONMENTS = "orchestrate-environment"
CELLS = "orchestrate-cell"
SUITES = f"{ROOT}/suites"
ACROSS_HOSTS = Locks()  # for work that one host does for all
_PLATFORMS = {"amd64": "linux-64", "arm64": "linux-aarch64"}


class Store:
    def __init__(self, containers: Containers, api: Any) -> None:
        self.peers: Sequence[Store] = ()
        self.containers = containers
        self.api = api
        self.locks = Locks()
        self._bases: Once[Base] = Once()

    def find(self, reference: str) -> Any:
        return registry.inspect(self.api, reference)

    def base(self, recipe: Recipe, job: Job) -> Base:
        reference = recipe.cell.settings.image
        return self._bases.get(reference, lambda: self._fetch_base(reference, recipe, job))

    def _fetch_base(self, reference: str, recipe: Recipe, job: Job) -> Base:
        found = self.find(reference)
        if found is None or recipe.cell.settings.pull == "always":
            job.stage(f"pulling {reference}")
            try:
                registry.pull(self.api, reference, job.log)
            except EngineError as error:
                if found or isinstance(error, EngineLost) or not self.copy_from_peer(reference):
                    raise type(error)(
                        "; ".join(filter(None, [str(error), facts.missing_tag(reference)]))
                    ) from error
            found = self.find(reference)
        config = found.get("Config") or {}
        env = dict(each.partition("=")[::2] for each in config.get("Env") or [])
        user = config.get("User") or ""
        return Base(
            reference,
            digest=next(
                (each.partition("@")[2] for each in found.get("RepoDigests") or []), found["Id"]
            ),
            content=digest_of(found["RootFS"].get("Layers"), env, user),
            platform=_PLATFORMS.get(found["Architecture"], f"linux-{found['Architecture']}"),
            env=env,
            user=user,
            id=found["Id"],
        )

    def copy_from_peer(self, reference: str) -> bool:
        for peer in self.peers:
            with contextlib.suppress(EngineError):
                if peer.find(reference):
                    registry.copy(peer.api, self.api, reference)
                    return True
        return False

    def workbench(
        self, recipe: Recipe, parent: Any, timeout: float, **options: Any
    ) -> tuple[Shell, str]:
        network = recipe.cell.settings.network or None
        return self.containers.session(
            parent["Id"], timeout + GRACE_SECONDS, user="0", network_mode=network, **options
        )

    def put(self, container: str, folder: str, archive: BinaryIO) -> None:
        with archive, translated("cannot copy files in"):
            self.api.put_archive(container, folder, archive)

    def commit(self, container: str, parent: Any, repository: str, tag: str) -> Any:
        """An image takes its container's settings, except those that are given here."""
        config = parent["Config"]
        settings = {
            "Env": config.get("Env"),
            "User": config.get("User") or "0",
            "Entrypoint": config.get("Entrypoint") or ["/usr/bin/env"],
            "Cmd": ["/bin/sh"],
            "WorkingDir": SUITES,
            "Labels": {OWNER: "", DEADLINE: ""},
        }
        with translated("cannot save the image"):
            return self.api.commit(container, repository, tag, conf=settings, pause=False)
