"""Reaching an engine, and turning its errors into a cause and a remedy."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import docker
import docker.context.config
import docker.errors
import requests.exceptions
import urllib3.exceptions
from docker.utils import kwargs_from_env

from orchestrator.engines.docker.ssh import Tunnel
from orchestrator.support.errors import EngineError, EngineLost, InputError
from orchestrator.support.text import one_line

_TIMEOUT_SECONDS = 120
_TRANSFER_SECONDS = 1800  # commits and copies of large images take minutes
_CONNECT_SECONDS = 15
_TOOLKIT = "install the NVIDIA Container Toolkit and restart the engine"
_CDI = "run `nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml`"
_CAUSES = (
    ('device driver "cdi"', "the engine has CDI turned off; set features.cdi in its daemon.json"),
    (
        "could not select device driver|no known GPU vendor",
        f"the engine cannot pass a GPU to a container; {_TOOLKIT}",
    ),
    ("unresolvable CDI devices|stat nvidia.com/gpu", f"no CDI specification has this GPU; {_CDI}"),
    (
        "unsatisfied condition",
        "the driver is too old for this image; update it, or use an older toolkit",
    ),
    (
        "unknown device|failed to get device handle",
        "there is no such GPU; compare `gpus` with `nvidia-smi -L`",
    ),
    ("load library failed: libnvidia-ml", "the host has no NVIDIA driver; install one"),
    (
        "driver not loaded",
        "the NVIDIA kernel module is not loaded; install the driver, or run `modprobe nvidia`",
    ),
    (
        "driver/library version mismatch",
        "the driver was upgraded while its old module is loaded; reboot the host",
    ),
    ("cannot set both Count and DeviceIDs", "a GPU count and device ids were both given; give one"),
    (
        "invalid runtime name: nvidia",
        "the nvidia runtime is not registered; run `nvidia-ctk runtime configure`",
    ),
    (
        "Runtime Hook directly",
        f"the container toolkit is in CDI mode; {_CDI} and enable CDI in the engine",
    ),
    (
        "Failed to initialize NVML: Unknown Error",
        "the container lost its GPU, as after `systemctl daemon-reload`; run again",
    ),
    ("no space left on device", "the engine's disk is full; run `orchestrate clean`"),
    (
        "toomanyrequests",
        "the registry's rate limit is reached; run `docker login`, or use a mirror",
    ),
    (
        "unauthorized|access denied|denied:|no basic auth",
        "the registry refuses access; check the name, or run `docker login`",
    ),
    ("manifest unknown|manifest for .* not found|: not found", "the registry has no such tag"),
    (
        "Credentials store error|StoreError",
        "a Docker credential helper is broken; mend it in ~/.docker/config.json",
    ),
    ('"/bin/sh": .*no such file', "the image has no /bin/sh; use one that does"),
    ("Errno 13", "this user may not use the engine's socket; join the docker group"),
)


def explain(message: str) -> str:
    cause = next(
        (cause for pattern, cause in _CAUSES if re.search(pattern, message, re.IGNORECASE)), ""
    )
    # Engines wrap the telling part in layers of their own, from the left.
    said = one_line(message, 2000)
    said = said if len(said) <= 240 else "…" + said[-240:]
    return f"{cause} ({said})" if cause else said


@contextmanager
def translated(doing: str) -> Iterator[None]:
    try:
        yield
    except docker.errors.APIError as error:
        raise EngineError(f"{doing}: {explain(str(error.explanation or error))}") from error
    except (
        requests.exceptions.RequestException,
        urllib3.exceptions.HTTPError,
        ConnectionError,
    ) as error:
        raise EngineLost(
            f"{doing}: the engine stopped answering ({one_line(_innermost(error), 160)})"
        ) from error
    except docker.errors.DockerException as error:
        raise EngineError(f"{doing}: {explain(str(error))}") from error


class _Client(docker.APIClient):  # type: ignore[misc]
    # Or REQUESTS_CA_BUNDLE would replace the engine's own certificate authority.
    trust_env = property(lambda self: False, lambda self, value: None)

    def _set_auth_headers(self, headers: object) -> None:
        """Builds start from an image that is at hand, so they send no credentials, and no broken helper matters."""


class Connection:
    """To an address or a context's name; with neither, to what the `docker` command would use."""

    def __init__(self, host: str) -> None:
        self._tunnel: Tunnel | None = None
        try:
            endpoint = _endpoint(host)
            address = endpoint.get("base_url", "unix://")
            self.is_this_machine = not host and address.startswith(("unix://", "http+unix://"))
            if address.startswith("ssh://"):
                self._tunnel = Tunnel(address, _CONNECT_SECONDS)
                endpoint = {"base_url": self._tunnel.address}
            self.api: Any = _Client(**endpoint, timeout=_CONNECT_SECONDS + 5, max_pool_size=64)
        except (docker.errors.DockerException, OSError, ValueError) as error:
            cause = (self._tunnel and self._tunnel.complaint()) or _innermost(error)
            self.close()
            where = host or os.environ.get("DOCKER_HOST") or "the default socket"
            remedy = "" if host else "; start one, or use `--engine local`"
            raise EngineLost(
                f"no Docker engine answers at {where}: {explain(cause)}{remedy}"
            ) from error
        self.api.timeout = _TIMEOUT_SECONDS
        self.patient_api: Any = _Client(
            **endpoint, version=self.api.api_version, timeout=_TRANSFER_SECONDS, max_pool_size=64
        )
        if self._tunnel:
            # The SDK keeps a pool for each URL, which would cost a login for nearly every request.
            adapter = self.api.get_adapter(self.api.base_url)
            pool = adapter.get_connection(self.api.base_url)
            adapter.get_connection = lambda *_, **__: pool
            self.patient_api.mount("http+docker://", adapter)

    def close(self) -> None:
        if self._tunnel:
            self._tunnel.close()


def _endpoint(host: str) -> dict[str, Any]:
    # The SDK finds contexts only beside a config.json, which `docker context create` does not write.
    contexts = os.path.join(
        os.environ.get("DOCKER_CONFIG") or os.path.expanduser("~/.docker"), "contexts"
    )
    docker.context.config.get_context_dir = lambda: contexts
    if host and "://" not in host:
        if not (context := docker.ContextAPI.kwargs_from_context(host)):
            raise InputError(
                f"{host!r} is neither a Docker context nor an address such as ssh://user@machine"
            )
        return dict(context)
    tls = os.environ if host.startswith(("tcp://", "https://")) else {}
    environment = {**tls, "DOCKER_HOST": host} if host else dict(os.environ)
    return dict(
        kwargs_from_env(environment)
        if environment.get("DOCKER_HOST")
        else docker.ContextAPI.kwargs_from_context()
    )


def _innermost(error: BaseException) -> str:
    """The HTTP libraries wrap a plain "Connection refused" in several layers."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return str(error)
