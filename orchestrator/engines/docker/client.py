"""Reaching an engine, and turning its errors into a cause and a remedy."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import docker
import docker.errors
import paramiko
import requests.exceptions
import urllib3.exceptions

from orchestrator.errors import EngineError, EngineLost
from orchestrator.text import one_line

_TIMEOUT_SECONDS = 900  # commits and copies of large images take minutes
_CONNECT_SECONDS = 15
_TOOLKIT = "install the NVIDIA Container Toolkit and restart the engine"
_CDI = "run `nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml`"
_CAUSES = (
    ('device driver "cdi"', "the engine has CDI turned off; set features.cdi in its daemon.json"),
    ("could not select device driver|no known GPU vendor", f"the engine cannot pass a GPU to a container; {_TOOLKIT}"),
    ("unresolvable CDI devices|stat nvidia.com/gpu", f"no CDI specification has this GPU; {_CDI}"),
    ("unsatisfied condition", "the driver is too old for this image; update it, or use an older toolkit"),
    ("unknown device|failed to get device handle", "there is no such GPU; compare `gpus` with `nvidia-smi -L`"),
    ("load library failed: libnvidia-ml", "the host has no NVIDIA driver; install one"),
    ("driver not loaded", "the NVIDIA kernel module is not loaded; install the driver, or run `modprobe nvidia`"),
    ("driver/library version mismatch", "the driver was upgraded while its old module is loaded; reboot the host"),
    ("cannot set both Count and DeviceIDs", "a GPU count and device ids were both given; give one"),
    ("invalid runtime name: nvidia", "the nvidia runtime is not registered; run `nvidia-ctk runtime configure`"),
    ("Runtime Hook directly", f"the container toolkit is in CDI mode; {_CDI} and enable CDI in the engine"),
    (
        "Failed to initialize NVML: Unknown Error",
        "the container lost its GPU, as after `systemctl daemon-reload`; run again",
    ),
    ("no space left on device", "the engine's disk is full; run `orchestrate clean`"),
    ("toomanyrequests", "the registry's rate limit is reached; run `docker login`, or use a mirror"),
    (
        "unauthorized|access denied|denied:|no basic auth",
        "the registry refuses access; check the name, or run `docker login`",
    ),
    ("manifest unknown|manifest for .* not found|: not found", "the registry has no such tag; check `image`"),
    ("Credentials store error|StoreError", "a Docker credential helper is broken; mend it in ~/.docker/config.json"),
    ('"/bin/sh": .*no such file', "the image has no /bin/sh; use one that does"),
    ("Permission ?(denied|Error)\\W*(13|$)", "this user may not use the engine's socket; join the docker group"),
)


def explain(message: str) -> str:
    cause = next((cause for pattern, cause in _CAUSES if re.search(pattern, message, re.IGNORECASE)), "")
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
        paramiko.SSHException,
        ConnectionError,
    ) as error:
        raise EngineLost(f"{doing}: the engine stopped answering ({one_line(str(error), 160)})") from error
    except docker.errors.DockerException as error:
        raise EngineError(f"{doing}: {explain(str(error))}") from error


def connect(host: str) -> Any:
    """The low-level client for an address, a context's name, or with neither, what the `docker` command would use."""
    options: dict[str, Any] = {"timeout": _CONNECT_SECONDS, "max_pool_size": 64, "use_ssh_client": True}
    try:
        if not host:
            api = docker.from_env(**options).api
        elif "://" in host:
            tls = {name: value for name, value in os.environ.items() if host.startswith(("tcp://", "https://"))}
            api = docker.from_env(environment=tls | {"DOCKER_HOST": host}, **options).api
        else:
            api = docker.from_context(host, **options).api
    except (docker.errors.DockerException, paramiko.SSHException, OSError) as error:
        where = host or os.environ.get("DOCKER_HOST") or "the default socket"
        raise EngineLost(
            f"no Docker engine answers at {where}: {explain(str(error))}; start one, or use `--engine local`"
        ) from error
    api.timeout = _TIMEOUT_SECONDS
    # Builds start from an image that is at hand, so the engine needs no credentials, and no broken helper matters.
    api._set_auth_headers = lambda headers: None
    return api
