"""From the settings to open engines. Each client library is imported only when it is used."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from orchestrator.engines.interface import Engine
from orchestrator.matrix.settings import Settings
from orchestrator.support import owner
from orchestrator.support.cancellation import Cancellation
from orchestrator.support.errors import EngineLost, InputError, Interrupted, OrchestrateError
from orchestrator.support.frozen import frozen
from orchestrator.support.steps import cleaning_up, timed
from orchestrator.support.threads import in_parallel

logger = logging.getLogger(__name__)

_Opener = Callable[[], Engine]


@frozen
class Connected:
    """The engines of a run."""

    engines: tuple[Engine, ...]
    unreachable: tuple[str, ...]  # a message for each host that did not answer


@contextmanager
def connect(
    settings: Settings, cancellation: Cancellation, *, jobs: int | None
) -> Iterator[Connected]:
    """Opens every host at once. At the end it closes them, and removes temporary files.

    `jobs` is how many builds, and how many suites without a GPU, a host may run at once.
    """
    openers = _openers(settings, cancellation, jobs)
    opened: list[Engine] = []

    def try_to_open(opener: _Opener) -> Engine | str:
        try:
            engine = opener()
        except (InputError, Interrupted):
            raise
        except OrchestrateError as error:
            return str(error)
        opened.append(engine)
        return engine

    owner.scratch_dir()  # tells `clean` that a run is under way
    try:
        with timed("connecting"):
            outcomes = in_parallel(try_to_open, openers)
        yield Connected(
            engines=tuple(outcome for outcome in outcomes if isinstance(outcome, Engine)),
            unreachable=tuple(outcome for outcome in outcomes if isinstance(outcome, str)),
        )
    finally:
        with timed("closing the engines"):
            in_parallel(_close, list(opened))
        with cleaning_up("removing temporary files"):
            owner.remove_scratch()


def _close(engine: Engine) -> None:
    with cleaning_up(f"closing {engine.name} {engine.host}".strip()):
        engine.close()


def _openers(settings: Settings, cancellation: Cancellation, jobs: int | None) -> list[_Opener]:
    """A function for each host, which opens it."""
    if settings.hosts and settings.engine in ("local", "kubernetes"):
        raise InputError(
            f"`hosts` are Docker engines, so they cannot go with `engine: {settings.engine}`"
        )
    if settings.hosts:
        return _docker_hosts(settings, cancellation, jobs)
    if settings.engine == "kubernetes":
        return [partial(_kubernetes, settings, cancellation, jobs)]
    if settings.engine == "local":
        return [partial(_local, cancellation, jobs)]
    if settings.engine == "auto":
        return [partial(_docker_or_local, cancellation, jobs)]
    return [partial(_docker, cancellation, jobs)]


def _docker_hosts(
    settings: Settings, cancellation: Cancellation, jobs: int | None
) -> list[_Opener]:
    """The hosts share what any of them has pulled or built."""
    from orchestrator.engines.docker.engine import open_docker
    from orchestrator.engines.docker.store import Peers

    peers = Peers()
    hosts = dict.fromkeys(settings.hosts)
    return [partial(open_docker, cancellation, jobs=jobs, host=host, peers=peers) for host in hosts]


def _docker(cancellation: Cancellation, jobs: int | None) -> Engine:
    from orchestrator.engines.docker.engine import open_docker

    return open_docker(cancellation, jobs=jobs)


def _local(cancellation: Cancellation, jobs: int | None) -> Engine:
    from orchestrator.engines.local.engine import open_local

    return open_local(cancellation, jobs=jobs)


def _docker_or_local(cancellation: Cancellation, jobs: int | None) -> Engine:
    try:
        return _docker(cancellation, jobs)
    except EngineLost as error:
        logger.info("using the local engine, since %s", error)
        return _local(cancellation, jobs)


def _kubernetes(settings: Settings, cancellation: Cancellation, jobs: int | None) -> Engine:
    try:
        from orchestrator.engines.kubernetes.engine import open_kubernetes
    except ModuleNotFoundError as error:
        raise InputError(
            '`engine: kubernetes` needs an extra: pip install ".[kubernetes]"'
        ) from error
    return open_kubernetes(settings, cancellation, jobs=jobs)
