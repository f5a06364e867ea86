"""Docker, and Podman through its Docker-compatible socket."""

# By its top name first: two threads that enter the SDK through different submodules break each other's import.
import docker  # noqa: F401
