"""Docker, and Podman through its Docker-compatible socket."""
