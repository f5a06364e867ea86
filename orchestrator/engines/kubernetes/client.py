"""Reaching the cluster, and turning its errors into a cause and a remedy."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import Any

import urllib3.exceptions
from kubernetes import client, config, stream

from orchestrator.matrix.settings import Kubernetes
from orchestrator.support.errors import EngineError, EngineLost
from orchestrator.support.text import one_line

_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_REQUEST_SECONDS = 30


class Refused(EngineError):
    """The cluster answered a request with an error."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Cluster:
    """The requests that the engine makes. Objects come back as plain dictionaries."""

    def __init__(self, settings: Kubernetes) -> None:
        self._configuration = client.Configuration()
        try:
            default_namespace = self._load_configuration(settings.context)
        except config.ConfigException as error:
            cause = one_line(str(error))
            raise EngineLost(f"no cluster is configured ({cause}); set KUBECONFIG") from error
        self._configuration.connection_pool_maxsize = 64
        self.namespace = settings.namespace or default_namespace
        self._api = client.ApiClient(self._configuration)
        self._core = client.CoreV1Api(self._api)
        self._batch = client.BatchV1Api(self._api)

    def nodes(self) -> list[Any]:
        return list(self._call("listing nodes", self._core.list_node)["items"])

    def jobs(self, selector: str) -> list[Any]:
        method = self._batch.list_namespaced_job
        answer = self._call("listing Jobs", method, self.namespace, label_selector=selector)
        return list(answer["items"])

    def pods(self, selector: str) -> list[Any]:
        method = self._core.list_namespaced_pod
        answer = self._call("asking for the pod", method, self.namespace, label_selector=selector)
        return list(answer["items"])

    def create_job(self, manifest: dict[str, Any]) -> None:
        method = self._batch.create_namespaced_job
        self._call("cannot create the Job", method, self.namespace, manifest)

    def delete_job(self, name: str) -> None:
        """Deletes a Job and its pod, unless it is gone already."""
        method = self._batch.delete_namespaced_job
        try:
            self._call(name, method, name, self.namespace, propagation_policy="Background")
        except Refused as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise

    def execute(self, pod: str, container: str, command: list[str]) -> Any:
        """Starts a command in a pod, and gives the WebSocket that carries its streams."""
        # `stream` patches the client that it is given, so each call needs its own.
        core = client.CoreV1Api(client.ApiClient(self._configuration))
        with _translated("cannot enter the pod"):
            connection = stream.stream(
                core.connect_get_namespaced_pod_exec,
                pod,
                self.namespace,
                container=container,
                command=command,
                stdin=True,
                stdout=True,
                stderr=True,
                _preload_content=False,
            )
        return connection.sock

    def _load_configuration(self, context: str) -> str:
        """Gives the namespace that the configuration names."""
        is_in_a_pod = "KUBERNETES_SERVICE_HOST" in os.environ
        if is_in_a_pod and not context and not os.environ.get("KUBECONFIG"):
            config.load_incluster_config(self._configuration)
            return _OWN_NAMESPACE.read_text().strip()
        config.load_kube_config(context=context or None, client_configuration=self._configuration)
        contexts, chosen = config.list_kube_config_contexts()
        for listed in contexts:
            if listed["name"] == context:
                chosen = listed
        return str(chosen["context"].get("namespace", "default"))

    def _call(self, doing: str, method: Any, *arguments: Any, **options: Any) -> Any:
        with _translated(doing):
            answer = method(*arguments, _request_timeout=_REQUEST_SECONDS, **options)
        return self._api.sanitize_for_serialization(answer)


@contextmanager
def _translated(doing: str) -> Iterator[None]:
    try:
        yield
    except client.ApiException as error:
        message = f"{doing}: {one_line(_reason(error))}"
        if error.status == HTTPStatus.FORBIDDEN:
            message += "; apply the shipped Role (docs/hosts.md)"
        raise Refused(message, error.status) from error
    except (urllib3.exceptions.HTTPError, OSError) as error:
        cause = one_line(str(error), 160)
        raise EngineLost(f"{doing}: the cluster does not answer ({cause})") from error


def _reason(error: Any) -> str:
    try:
        return str(json.loads(error.body)["message"])
    except (ValueError, TypeError, KeyError):
        return str(error.reason)
