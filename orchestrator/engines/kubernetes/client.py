"""Reaching the cluster, and turning its errors into a cause and a remedy."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import urllib3.exceptions
from kubernetes import client, config

from orchestrator.matrix.settings import Kubernetes
from orchestrator.support.errors import EngineError, EngineLost
from orchestrator.support.text import one_line

_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_TIMEOUT_SECONDS = 30


class Refused(EngineError):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


@contextmanager
def translated(doing: str) -> Iterator[None]:
    try:
        yield
    except client.ApiException as error:
        said = str(error.reason)
        with suppress(ValueError, TypeError, KeyError):
            said = json.loads(error.body)["message"]
        remedy = "; apply the shipped Role (docs/hosts.md)" if error.status == 403 else ""
        raise Refused(f"{doing}: {one_line(said)}{remedy}", error.status) from error
    except (urllib3.exceptions.HTTPError, OSError) as error:
        raise EngineLost(
            f"{doing}: the cluster does not answer ({one_line(str(error), 160)})"
        ) from error


class Cluster:
    def __init__(self, settings: Kubernetes) -> None:
        self.configuration = client.Configuration()
        try:
            namespace = self._load(settings.context)
        except config.ConfigException as error:
            raise EngineLost(
                f"no cluster is configured ({one_line(str(error))}); set KUBECONFIG"
            ) from error
        self.configuration.connection_pool_maxsize = 64
        self.namespace = settings.namespace or namespace
        api = client.ApiClient(self.configuration)
        self.core, self.batch = client.CoreV1Api(api), client.BatchV1Api(api)

    def _load(self, context: str) -> str:
        if "KUBERNETES_SERVICE_HOST" in os.environ and not (
            context or os.environ.get("KUBECONFIG")
        ):
            config.load_incluster_config(self.configuration)
            return _OWN_NAMESPACE.read_text().strip()
        config.load_kube_config(context=context or None, client_configuration=self.configuration)
        contexts, current = config.list_kube_config_contexts()
        chosen = next((each for each in contexts if each["name"] == context), current)
        return str(chosen["context"].get("namespace", "default"))

    def call(self, doing: str, method: Any, *arguments: Any, **options: Any) -> Any:
        with translated(doing):
            answer = method(*arguments, _request_timeout=_TIMEOUT_SECONDS, **options)
        return self.core.api_client.sanitize_for_serialization(answer)
