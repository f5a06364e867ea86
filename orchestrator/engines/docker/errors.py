"""Turns what an engine says into a cause and a remedy."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import docker.errors
import requests.exceptions
import urllib3.exceptions

from orchestrator.support.errors import EngineError, EngineLost
from orchestrator.support.text import one_line

_LONGEST_QUOTE = 240
_CONNECTION_ERRORS = (
    requests.exceptions.RequestException,
    urllib3.exceptions.HTTPError,
    ConnectionError,
)
_INSTALL_TOOLKIT = "install the NVIDIA Container Toolkit and restart the engine"
_GENERATE_CDI = "run `nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml`"
# A pattern of the engine's own words, and what they mean. The first that matches is used.
_CAUSES = {
    'device driver "cdi"': "the engine has CDI turned off; set features.cdi in its daemon.json",
    "could not select device driver|no known GPU vendor": (
        f"the engine cannot pass a GPU to a container; {_INSTALL_TOOLKIT}"
    ),
    "unresolvable CDI devices|stat nvidia.com/gpu": (
        f"no CDI specification has this GPU; {_GENERATE_CDI}"
    ),
    "unsatisfied condition": (
        "the driver is too old for this image; update it, or use an older toolkit"
    ),
    "unknown device|failed to get device handle": (
        "there is no such GPU; compare `gpus` with `nvidia-smi -L`"
    ),
    "load library failed: libnvidia-ml": "the host has no NVIDIA driver; install one",
    "driver not loaded": (
        "the NVIDIA kernel module is not loaded; install the driver, or run `modprobe nvidia`"
    ),
    "driver/library version mismatch": (
        "the driver was upgraded while its old module is loaded; reboot the host"
    ),
    "cannot set both Count and DeviceIDs": "a GPU count and device ids were both given; give one",
    "invalid runtime name: nvidia": (
        "the nvidia runtime is not registered; run `nvidia-ctk runtime configure`"
    ),
    "Runtime Hook directly": (
        f"the container toolkit is in CDI mode; {_GENERATE_CDI} and enable CDI in the engine"
    ),
    "Failed to initialize NVML: Unknown Error": (
        "the container lost its GPU, as after `systemctl daemon-reload`; run again"
    ),
    "no space left on device": "the engine's disk is full; run `orchestrate clean`",
    "toomanyrequests": "the registry's rate limit is reached; run `docker login`, or use a mirror",
    "unauthorized|access denied|denied:|no basic auth": (
        "the registry refuses access; check the name, or run `docker login`"
    ),
    "manifest unknown|manifest for .* not found|: not found": "the registry has no such tag",
    "Credentials store error|StoreError": (
        "a Docker credential helper is broken; mend it in ~/.docker/config.json"
    ),
    '"/bin/sh": .*no such file': "the image has no /bin/sh; use one that does",
    "Errno 13": "this user may not use the engine's socket; join the docker group",
}


class Refusal(EngineError):
    """The engine answered a request with an error."""

    def __init__(self, doing: str, engine_words: str) -> None:
        super().__init__(f"{doing}: {explain(engine_words)}")
        self.engine_words = engine_words


def engine_said(error: Exception, pattern: str) -> bool:
    """Whether this is a refusal in which the engine's own words match a pattern."""
    if not isinstance(error, Refusal):
        return False
    return re.search(pattern, error.engine_words, re.IGNORECASE) is not None


def explain(engine_words: str) -> str:
    """The engine's words on one line, after their cause and its remedy where those are known."""
    quote = one_line(engine_words, 2000)
    if len(quote) > _LONGEST_QUOTE:
        quote = "…" + quote[-_LONGEST_QUOTE:]  # engines wrap the telling part from the left
    for pattern, cause in _CAUSES.items():
        if re.search(pattern, engine_words, re.IGNORECASE):
            return f"{cause} ({quote})"
    return quote


@contextmanager
def translated(doing: str) -> Iterator[None]:
    """Raises the SDK's errors as Refusal or EngineLost, with `doing` at the start."""
    try:
        yield
    except docker.errors.APIError as error:
        raise Refusal(doing, str(error.explanation or error)) from error
    except _CONNECTION_ERRORS as error:
        cause = one_line(innermost(error), 160)
        raise EngineLost(f"{doing}: the engine stopped answering ({cause})") from error
    except docker.errors.DockerException as error:
        raise Refusal(doing, str(error)) from error


def innermost(error: BaseException) -> str:
    """The first cause. The HTTP libraries wrap a plain "Connection refused" in several layers."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return str(error)
