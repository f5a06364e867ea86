"""Reaches an ssh:// engine as the `docker` command does, so that the user's ssh settings apply.

The SDK's own transport needs paramiko, which ignores ProxyJump and would slow every start.
"""

import socket
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from urllib.parse import urlsplit

from orchestrator.support.text import one_line

_SECONDS_BETWEEN_LOGINS = 0.05  # sshd drops logins beyond ten at once


class Tunnel:
    """A local socket. Each connection to it becomes the standard streams of one `ssh`."""

    def __init__(self, address: str, login_seconds: int) -> None:
        self._command = _ssh_command(address, login_seconds)
        # Not in the cache folder, since the path of a socket must be short.
        self._folder = tempfile.TemporaryDirectory(prefix="orchestrate-")
        self._errors = Path(self._folder.name, "errors")
        path = f"{self._folder.name}/socket"
        self.address = f"unix://{path}"
        self._listener = socket.create_server(path, family=socket.AF_UNIX, backlog=128)
        self._clients: list[subprocess.Popen[bytes]] = []
        threading.Thread(target=self._serve, daemon=True).start()

    def error_output(self) -> str:
        """What `ssh` has said, on one line."""
        if not self._errors.exists():
            return ""
        return one_line(self._errors.read_text(encoding="utf-8", errors="replace"))

    def close(self) -> None:
        self._listener.close()
        for client in self._clients:
            client.kill()
            client.wait()
        self._folder.cleanup()

    def _serve(self) -> None:
        while True:
            try:
                connection, _ = self._listener.accept()
            except OSError:  # it was closed
                return
            with connection:
                self._log_in(connection)
            time.sleep(_SECONDS_BETWEEN_LOGINS)

    def _log_in(self, connection: socket.socket) -> None:
        with self._errors.open("a", encoding="utf-8") as errors:
            try:
                client = subprocess.Popen(
                    self._command,
                    stdin=connection.fileno(),
                    stdout=connection.fileno(),
                    stderr=errors,
                    start_new_session=True,  # Ctrl-C must leave it to carry the clean-up
                )
            except OSError as error:
                errors.write(f"cannot run ssh: {error}")
                return
        running = [other for other in self._clients if other.poll() is None]
        self._clients = [client, *running]


def _ssh_command(address: str, login_seconds: int) -> list[str]:
    url = urlsplit(address)
    command = ["ssh", "-T"]
    for option in ("BatchMode=yes", f"ConnectTimeout={login_seconds}", "ServerAliveInterval=15"):
        command += ["-o", option]
    if url.port:
        command += ["-p", str(url.port)]
    if url.username:
        command += ["-l", url.username]
    return [*command, "--", url.hostname or "", "docker", "system", "dial-stdio"]
