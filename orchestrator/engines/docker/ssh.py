"""Reaches an ssh:// engine as the `docker` command does, so that the user's ssh settings all apply.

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

    def __init__(self, address: str, timeout: int) -> None:
        url = urlsplit(address)
        options = [
            "-T",
            "-o",
            "BatchMode=yes",
            "-o",
            f"ConnectTimeout={timeout}",
            "-o",
            "ServerAliveInterval=15",
        ]
        options += [
            *(["-p", str(url.port)] if url.port else []),
            *(["-l", url.username] if url.username else []),
        ]
        self._command = [
            "ssh",
            *options,
            "--",
            url.hostname or "",
            "docker",
            "system",
            "dial-stdio",
        ]
        self._folder = tempfile.TemporaryDirectory(
            prefix="orchestrate-"
        )  # short, because socket paths are
        self._errors = Path(self._folder.name, "errors")
        self.address = f"unix://{self._folder.name}/socket"
        self._listener = socket.create_server(
            self.address.removeprefix("unix://"), family=socket.AF_UNIX, backlog=128
        )
        self._clients: list[subprocess.Popen[bytes]] = []
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self) -> None:
        while True:
            connection, _ = self._listener.accept()
            with connection, self._errors.open("a", encoding="utf-8") as errors:
                streams = connection.fileno()
                try:
                    # In its own session, so that Ctrl-C leaves it to carry the clean-up.
                    client = subprocess.Popen(
                        self._command,
                        stdin=streams,
                        stdout=streams,
                        stderr=errors,
                        start_new_session=True,
                    )
                    self._clients = [
                        client,
                        *(each for each in self._clients if each.poll() is None),
                    ]
                except OSError as error:
                    errors.write(f"cannot run ssh: {error}")
            time.sleep(_SECONDS_BETWEEN_LOGINS)

    def complaint(self) -> str:
        return (
            one_line(self._errors.read_text(encoding="utf-8", errors="replace"))
            if self._errors.exists()
            else ""
        )

    def close(self) -> None:
        for client in self._clients:
            client.kill()
        self._folder.cleanup()
