"""Private Docker, Podman, registry and ssh servers, on Unix sockets and loopback."""

import contextlib
import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import docker

from tests.rig import nvidia

NO_DRIVER = "nvidia-container-cli: initialization error: nvml error: driver not loaded"


def program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/sbin")


def can_start(name):
    return os.geteuid() == 0 and program(name) is not None


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=90):
    give_up = time.monotonic() + seconds
    while True:
        with contextlib.suppress(OSError, docker.errors.DockerException):
            if answer := condition():
                return answer
        assert time.monotonic() < give_up, "gave up waiting"
        time.sleep(0.1)


def is_listening(family, address):
    with socket.socket(family) as probe:
        return probe.connect_ex(address) == 0


class Server:
    """A process with a folder of its own. Both go when its `with` block ends."""

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="rig"))  # short, because socket paths are
        self.process = None

    def launch(self, *command, env=None):
        # Engines skip the proxy for loopback, so a mistake in a test reaches no other registry.
        env = {
            **(env or os.environ),
            **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), f"http://127.0.0.1:{free_port()}"),
        }
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=env
            )

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)


class Engine(Server):
    """A server with Docker's API, at `host`."""

    def connect(self):
        wait_until(lambda: is_listening(socket.AF_UNIX, self.host.removeprefix("unix://")))
        self.api = wait_until(lambda: docker.APIClient(self.host, timeout=600))

    def __exit__(self, *error):
        self.api.close()
        super().__exit__(*error)


class Docker(Engine):
    """A dockerd whose GPUs are simulated."""

    is_private = True

    def __init__(self, *flags, cdi_only=False):
        super().__init__()
        self.host = f"unix://{self.folder}/docker.sock"
        self.flags = flags
        self.prefix = f"GPU-{secrets.token_hex(4)}"
        hook = self.folder / "nvidia-container-runtime-hook"
        hook.write_text(
            f"#!/bin/sh\nexec {sys.executable} -IS {nvidia.__file__} {self.folder}/gpus\n"
        )
        hook.chmod(0o755)
        self.answer_gpu_requests(NO_DRIVER)
        if cdi_only:
            hook.unlink()
            self._describe_for_cdi()
        settings = {
            "data-root": f"{self.folder}/data",
            "exec-root": f"{self.folder}/exec",
            "pidfile": f"{self.folder}/pid",
            "bridge": "none",
            "iptables": False,
            "ip-forward": False,
            "ip-masq": False,
            "shutdown-timeout": 1,
            "containerd-namespace": self.folder.name.replace("_", "0"),
        }
        if cdi_only:
            settings |= {"features": {"cdi": True}, "cdi-spec-dirs": [str(self.folder / "cdi")]}
        (self.folder / "daemon.json").write_text(json.dumps(settings))
        env = {**os.environ, "PATH": f"{self.folder}:{os.environ['PATH']}:/usr/sbin:/sbin"}
        self.launch(
            program("dockerd"),
            "-H",
            self.host,
            "--config-file",
            self.folder / "daemon.json",
            *flags,
            env=env,
        )
        self.connect()

    def _describe_for_cdi(self):
        self.simulate(count=2)
        (self.folder / "gpus").chmod(0o755)
        smi = {
            "hostPath": str(self.folder / "gpus"),
            "containerPath": "/usr/bin/nvidia-smi",
            "options": ["bind", "ro"],
        }
        shown = {"all": "all", "0": f"{self.prefix}-0", "1": f"{self.prefix}-1"}
        devices = [
            {
                "name": name,
                "containerEdits": {"env": [f"NVIDIA_VISIBLE_DEVICES={value}"], "mounts": [smi]},
            }
            for name, value in shown.items()
        ]
        (self.folder / "cdi").mkdir()
        spec = {"cdiVersion": "0.5.0", "kind": "nvidia.com/gpu", "devices": devices}
        (self.folder / "cdi/nvidia.json").write_text(json.dumps(spec))

    def answer_gpu_requests(self, script_or_error):
        (self.folder / "gpus").write_text(script_or_error)

    def simulate(
        self, count=1, driver="580.95.05", cuda="13.0", capability="9.0", name="NVIDIA H100"
    ):
        self.answer_gpu_requests(
            nvidia.smi_script(count, driver, cuda, capability, name, self.prefix)
        )


class RunningDocker:
    """The engine that the `docker` command would use. Its GPUs cannot be simulated."""

    is_private = False

    def __init__(self):
        self.api = docker.from_env(timeout=600).api
        self.host = os.environ.get("DOCKER_HOST", "")


class Podman(Engine):
    def __init__(self):
        super().__init__()
        self.host = f"unix://{self.folder}/podman.sock"
        (self.folder / "containers.conf").write_text(
            '[containers]\nnetns = "none"\nhttp_proxy = false\ndefault_ulimits = []\n'
        )
        places = [
            "--root",
            self.folder / "data",
            "--runroot",
            self.folder / "run",
            "--tmpdir",
            self.folder / "tmp",
        ]
        options = ["--cgroup-manager", "cgroupfs", "--events-backend", "file", "--runtime", "runc"]
        env = {**os.environ, "CONTAINERS_CONF": str(self.folder / "containers.conf")}
        self.launch(
            program("podman"),
            *places,
            *options,
            "system",
            "service",
            "--time",
            "0",
            self.host,
            env=env,
        )
        self.connect()


class Registry(Server):
    def __init__(self):
        super().__init__()
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        storage = {"filesystem": {"rootdirectory": str(self.folder / "data")}}
        (self.folder / "config").write_text(
            json.dumps({"version": 0.1, "storage": storage, "http": {"addr": self.address}})
        )
        self.launch(program("docker-registry"), "serve", self.folder / "config")
        wait_until(lambda: is_listening(socket.AF_INET, ("127.0.0.1", self.port)))


class Ssh(Server):
    """An sshd whose logins reach one engine. `client_path` holds an `ssh` that knows its keys."""

    def __init__(self, engine):
        super().__init__()
        port = free_port()
        self.host = f"ssh://root@127.0.0.1:{port}"
        for key in ("host", "user"):
            subprocess.run(
                ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.folder / key], check=True
            )
        (self.folder / "known").write_text(
            f"[127.0.0.1]:{port} {(self.folder / 'host.pub').read_text()}"
        )
        (self.folder / "config").write_text(
            f"ListenAddress 127.0.0.1:{port}\n"
            f"HostKey {self.folder}/host\n"
            f"AuthorizedKeysFile {self.folder}/user.pub\n"
            f"PidFile none\nStrictModes no\nUsePAM yes\nSetEnv DOCKER_HOST={engine.host}\n"
        )
        self.client_path = self.folder / "bin"
        self.client_path.mkdir()
        known_hosts = f"UserKnownHostsFile={self.folder}/known"
        options = f"-F none -i {self.folder}/user -o {known_hosts} -o BatchMode=yes"
        (self.client_path / "ssh").write_text(f'#!/bin/sh\nexec {program("ssh")} {options} "$@"\n')
        (self.client_path / "ssh").chmod(0o755)
        Path("/run/sshd").mkdir(exist_ok=True)
        self.launch(program("sshd"), "-D", "-e", "-f", self.folder / "config")
        wait_until(lambda: is_listening(socket.AF_INET, ("127.0.0.1", port)))
