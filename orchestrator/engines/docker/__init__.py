"""Docker, and Podman through its Docker-compatible socket."""

# The SDK is imported by its top name first. Two threads that enter it through different
# submodules would break each other's import.
import docker  # noqa: F401
