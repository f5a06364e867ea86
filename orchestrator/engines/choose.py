"""From the `engine` setting to an engine. Each client library is imported only when it is used."""

from collections.abc import Sequence

from orchestrator.engines.base import Engine
from orchestrator.matrix.settings import Settings
from orchestrator.support.errors import EngineLost, InputError


def open_engine(settings: Settings, host: str = "") -> Engine:
    if settings.engine == "kubernetes":
        try:
            from orchestrator.engines.kubernetes.engine import KubernetesEngine
        except ModuleNotFoundError as error:
            raise InputError(
                '`engine: kubernetes` needs an extra: pip install ".[kubernetes]"'
            ) from error
        return KubernetesEngine(settings)
    if settings.engine != "local":
        from orchestrator.engines.docker.engine import DockerEngine

        try:
            return DockerEngine(host)
        except EngineLost:
            if settings.engine != "auto" or host:
                raise
    from orchestrator.engines.local.engine import LocalEngine

    return LocalEngine()


def introduce(engines: Sequence[Engine]) -> None:
    """Lets several Docker hosts share what one of them has pulled or built."""
    if len(engines) > 1:
        from orchestrator.engines.docker.engine import DockerEngine

        stores = [engine.store for engine in engines if isinstance(engine, DockerEngine)]
        for store in stores:
            store.peers = [other for other in stores if other is not store]
