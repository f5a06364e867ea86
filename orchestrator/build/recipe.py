"""All that goes into a cell's image, and the hashes that name it."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache

from orchestrator.build import packages
from orchestrator.build.sources import Sources, digest_of
from orchestrator.matrix.cells import Cell
from orchestrator.matrix.load import Matrix
from orchestrator.matrix.settings import Suite
from orchestrator.support import files, text
from orchestrator.support.once import Once

ROOT = "/opt/orchestrate"
TOOLKIT = f"{ROOT}/toolkit"
SCRATCH = f"{ROOT}/run"
_FILES_FOR_SNAPSHOT = 500
_CREDENTIAL = re.compile(
    "TOKEN|SECRET|PASSW|CREDENTIAL|AUTH|PROXY|INDEX_URL|(^|_|API)(KEY|PAT)(_|$)", re.IGNORECASE
)


@dataclass(frozen=True)
class Base:
    """A base image that is at hand."""

    reference: str = ""
    digest: str = ""
    content: str = ""  # the same on every engine that holds this image
    platform: str = "linux-64"
    env: Mapping[str, str] = field(default_factory=dict)
    user: str = ""
    id: str = ""


@dataclass(frozen=True)
class Unit:
    """One folder and its build. Suites with the same path and build share one."""

    name: str
    sources: Sources
    commands: tuple[str, ...]
    env: Mapping[str, str]
    timeout: float
    title: str  # the suites that use it
    bundled: bool  # it may bring a toolkit of its own

    @property
    def folder(self) -> str:
        return f"{self.name}/src"


@dataclass(frozen=True)
class Recipe:
    cell: Cell
    project: str
    arch: str
    packages: tuple[str, ...]
    keep_compat: bool
    setup_files: Sources | None
    unit_of: Mapping[str, Unit]  # by suite

    @property
    def units(self) -> list[Unit]:
        return sorted(
            {unit.name: unit for unit in self.unit_of.values()}.values(), key=lambda unit: unit.name
        )

    @property
    def variables(self) -> dict[str, str]:
        """What setup and builds see."""
        return {
            **self.cell.variables(for_build=True),
            "CUDAARCHS": self.arch,
            **self.cell.settings.env,
        }

    @property
    def cache_name(self) -> str:
        return digest_of(self.project, self.cell.settings.cache_scope)

    @property
    def base_by_name(self) -> Base:
        """For a machine with no Docker engine, which cannot learn the base image's content."""
        return Base(self.cell.settings.image, content=self.cell.settings.image)

    def uses_snapshot(self, unit: Unit) -> bool:
        """Never for an image that is pushed, since a snapshot's layer holds what files used to say."""
        return len(unit.sources.paths) >= _FILES_FOR_SNAPSHOT and not self.cell.settings.registry

    def toolkit_key(self, base: Base) -> str:
        conda = [self.packages, self.cell.cuda] if self.packages else []
        return digest_of(_templates_digest(), base.content, base.platform, conda, self.keep_compat)

    def environment_key(self, base: Base) -> str:
        settings = self.cell.settings
        if not settings.setup:
            return self.toolkit_key(base)
        setup_files = self.setup_files.digest if self.setup_files else ""
        return digest_of(
            self.toolkit_key(base),
            settings.setup,
            setup_files,
            self.variables,
            passed_digest(settings.pass_env),
        )

    def unit_key(self, base: Base, unit: Unit) -> str:
        settings = self.cell.settings
        build = [
            unit.commands,
            unit.env,
            self.variables,
            passed_digest(settings.pass_env),
            unit.bundled,
        ]
        build += [settings.cache_scope, settings.cache == "off"]
        return digest_of(
            self.environment_key(base),
            unit.name,
            unit.sources.digest,
            build if unit.commands else [],
        )

    def tag(self, base: Base, units: Iterable[Unit]) -> str:
        has_snapshot = any(map(self.uses_snapshot, self.units))
        shared = {name: value for name, value in self.cell.axes.items() if name in ("cuda", "os")}
        return f"{text.cell_id(shared)}-{digest_of([self.unit_key(base, unit) for unit in units], has_snapshot)}"


@cache
def passed_digest(names: tuple[str, ...]) -> str:
    """A passed value may change a result, unless it is a credential, which also tends to change with every job."""
    values = {name: os.environ.get(name) for name in names if not _CREDENTIAL.search(name)}
    # A slow hash, in case one of them is a secret after all.
    slow = (
        hashlib.scrypt(json.dumps(values).encode(), salt=b"pass_env", n=2**14, r=8, p=1).hex()
        if values
        else ""
    )
    return digest_of(names, slow)


@cache
def _templates_digest() -> str:
    names = ("environment.Dockerfile.j2", "prepare.sh.j2", "compiler-cache.sh.j2")
    return digest_of(
        [(files.SHIPPED / "images" / name).read_text(encoding="utf-8") for name in names]
    )


class Cookbook:
    """Makes recipes, and reads each folder once however many cells use it."""

    def __init__(self, matrix: Matrix) -> None:
        self._matrix = matrix
        self._sources: Once[Sources] = Once()
        self._identities = {name: self._identity(suite) for name, suite in matrix.suites.items()}

    def recipe(
        self, cell: Cell, suites: Mapping[str, Suite], arch: str, keep_compat: bool
    ) -> Recipe:
        wanted = cell.settings.setup_files
        return Recipe(
            cell,
            str(self._matrix.folder),
            arch,
            packages.specs(cell, suites.values(), keep_compat),
            keep_compat,
            self._read(".", wanted, False) if wanted and cell.settings.setup else None,
            {name: self._unit(name, suite) for name, suite in suites.items()},
        )

    def read_ahead(self) -> None:
        for name in {name for cell in self._matrix.cells for name in cell.suites}:
            suite = self._matrix.suites[name]
            self._read(suite.path, suite.files, bool(suite.build))

    def _read(self, path: str, patterns: tuple[str, ...], for_build: bool) -> Sources:
        folder = (self._matrix.folder / path).resolve()
        return self._sources.get(
            (folder, patterns, for_build), lambda: Sources(folder, patterns, for_build)
        )

    def _identity(self, suite: Suite) -> tuple[object, ...]:
        """A variable that the build command names makes a build of its own."""
        named = {
            name: value
            for name, value in suite.env.items()
            if re.search(rf"\b{name}\b", " ".join(suite.build))
        }
        return (self._matrix.folder / suite.path).resolve(), suite.files, suite.build, named

    def _unit(self, name: str, suite: Suite) -> Unit:
        written = self._matrix.suites
        sharers = {
            n: other
            for n, other in written.items()
            if self._identities[n] == self._identities[name]
        }
        agreed = {
            variable: value
            for variable, value in suite.env.items()
            if all(
                other.env.get(variable) == written[name].env[variable] for other in sharers.values()
            )
        }
        return Unit(
            text.safe_name(next(iter(sharers))),
            self._read(suite.path, suite.files, bool(suite.build)),
            suite.build,
            agreed,
            max(other.build_timeout for other in sharers.values()),
            ", ".join(sharers),
            all(other.cuda_libraries == "bundled" for other in sharers.values()),
        )
