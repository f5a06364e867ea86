import contextlib
import os

import docker
import pytest
from platformdirs import user_cache_dir

from tests.rig import images, servers
from tests.rig.project import Project
from tests.support import require

# Apart from the user's own cache, and kept between runs so that toolkits are fetched once.
os.environ["ORCHESTRATE_CACHE"] = user_cache_dir("orchestrate-tests")


@pytest.fixture(scope="session")
def any_docker():
    """A private engine where one can be started, or else the one that is running."""
    if servers.can_start("dockerd"):
        with servers.Docker() as engine:
            yield engine
        return
    engine = None
    with contextlib.suppress(docker.errors.DockerException):
        engine = servers.RunningDocker()
    require(engine, "no Docker engine answers, and starting one needs root and dockerd")
    yield engine


@pytest.fixture
def engine(any_docker):
    if any_docker.is_private:
        any_docker.answer_gpu_requests(servers.NO_DRIVER)
    images.ensure(any_docker.api, images.PLAIN)
    return any_docker


@pytest.fixture
def private_engine(engine):
    require(
        engine.is_private,
        "simulated GPUs need an engine of the tests' own, which needs root and dockerd",
    )
    return engine


@pytest.fixture
def project(tmp_path, engine):
    """On Docker, over an image with a shell and little else."""
    return Project(tmp_path, {"DOCKER_HOST": engine.host}, {"image": images.PLAIN, "gpus": "none"})


@pytest.fixture
def gpu_project(project, private_engine):
    private_engine.simulate()
    del project.settings["gpus"]
    return project


@pytest.fixture
def tools_project(project, engine):
    """With g++, Make, CMake, GoogleTest and pytest."""
    project.settings["image"] = images.ensure(engine.api, images.TOOLS)
    return project


@pytest.fixture
def bare_project(tmp_path):
    """With no engine at all."""
    return Project(tmp_path, {"DOCKER_HOST": f"unix://{tmp_path}/nothing.sock"})


@pytest.fixture(scope="session")
def registry():
    require(servers.program("docker-registry"), "docker-registry is not installed")
    with servers.Registry() as server:
        yield server


@pytest.fixture
def cluster_project(project):
    """Never the user's current cluster: only one that is named for the tests."""
    kubeconfig, repository = (
        os.environ.get(f"ORCHESTRATE_TESTS_{name}") for name in ("KUBECONFIG", "REGISTRY")
    )
    if not (kubeconfig and repository):
        pytest.skip(
            "set ORCHESTRATE_TESTS_KUBECONFIG and ORCHESTRATE_TESTS_REGISTRY to test on a cluster"
        )
    project.env["KUBECONFIG"] = kubeconfig
    project.settings |= {"engine": "kubernetes", "registry": repository}
    return project
