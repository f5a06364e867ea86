"""Every use of the docker SDK's private parts. pyproject.toml caps its version for their sake."""

import os
import socket
from typing import Any

import docker
import docker.context.config


class Client(docker.APIClient):  # type: ignore[misc]
    """The SDK's low-level client, with the few requests that it has no method for."""

    # Otherwise REQUESTS_CA_BUNDLE would replace the engine's own certificate authority.
    trust_env = property(lambda self: False, lambda self, value: None)

    def _set_auth_headers(self, headers: object) -> None:
        """Sends no credentials with a build, so that a broken credential helper cannot stop it.

        Every build starts from an image that is at hand.
        """

    def use_api_version(self, version: str) -> None:
        self._version = version

    def check_unix_socket(self) -> None:
        """Raises OSError if nothing listens. The SDK's own attempt would leave a socket open."""
        with socket.socket(socket.AF_UNIX) as probe:
            probe.settimeout(self.timeout)
            probe.connect(self._custom_adapter.socket_path)

    def newest_info(self) -> Any:
        """`docker info` in the engine's newest API, since older ones leave out CDI devices."""
        return self._result(self._get(self._url("/info", versioned_api=False)), json=True)

    def kill_within(self, container: str, seconds: float) -> None:
        """Kills a container, unless it has ended already. The SDK's `kill` has no timeout."""
        self._post(self._url("/containers/{0}/kill", container), timeout=seconds)


class Attachment:
    """The socket that carries a container's standard streams."""

    def __init__(self, api: Any, container: str) -> None:
        streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
        self._stream = api.attach_socket(container, params=streams)
        self.socket = getattr(self._stream, "_sock", self._stream)  # only TLS gives it directly

    def close(self) -> None:
        self._stream._response.close()


def find_contexts_without_config() -> None:
    """The SDK looks only beside a config.json, which `docker context create` does not write."""
    config = os.environ.get("DOCKER_CONFIG") or os.path.expanduser("~/.docker")
    docker.context.config.get_context_dir = lambda: os.path.join(config, "contexts")


def share_one_pool(first: Any, second: Any) -> None:
    """The SDK keeps a pool for each URL, which over ssh costs a login for most requests."""
    adapter = first.get_adapter(first.base_url)
    pool = adapter.get_connection(first.base_url)
    adapter.get_connection = lambda *_, **__: pool
    second.mount("http+docker://", adapter)
