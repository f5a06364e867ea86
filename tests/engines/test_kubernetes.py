"""On a real cluster whose one node offers two nvidia.com/gpu. The image's nvidia-smi is simulated."""

import signal
import threading

import pytest
from kubernetes import client, config

from orchestrator.cuda.hardware import Hardware
from orchestrator.engines.kubernetes import nodes
from orchestrator.engines.kubernetes.manifest import OWNER
from tests.rig import images, nvidia, servers
from tests.rig.project import sh


@pytest.fixture
def cluster(cluster_project, engine):
    smi = {"/usr/bin/nvidia-smi": nvidia.smi_script(1, "580.95.05", "13.0", "9.0", "NVIDIA H100")}
    cluster_project.settings["image"] = images.derive(
        engine.api, "tests/smi:1", "ENV NVIDIA_VISIBLE_DEVICES=all", files=smi
    )
    cluster_project.settings["gpus"] = "all"
    kubeconfig = cluster_project.env["KUBECONFIG"]
    api = config.new_client_from_config(kubeconfig)
    namespace = config.list_kube_config_contexts(kubeconfig)[1]["context"].get(
        "namespace", "default"
    )

    class Cluster:
        project = cluster_project

        def pods(self, process, phase=None):
            found = client.CoreV1Api(api).list_namespaced_pod(namespace, label_selector=OWNER).items
            return [
                p
                for p in found
                if p.metadata.labels[OWNER].endswith(f"-{process.pid}")
                and phase in (None, p.status.phase)
            ]

        def jobs(self, process):
            found = (
                client.BatchV1Api(api).list_namespaced_job(namespace, label_selector=OWNER).items
            )
            return [
                each for each in found if each.metadata.labels[OWNER].endswith(f"-{process.pid}")
            ]

        def delete(self, pod):
            # The product's own Role may not delete a pod, so the tests use an administrator for this alone.
            admin = config.new_client_from_config(kubeconfig, context="admin")
            client.CoreV1Api(admin).delete_namespaced_pod(pod.metadata.name, namespace)

        def await_output(self, word):
            logs = lambda: self.project.out.glob("cells/*/suites/s/run.log")  # noqa: E731
            return servers.wait_until(
                lambda: [path.parts[-4] for path in logs() if f"\n{word}" in path.read_text()], 200
            )

    return Cluster()


def test_twelve_cells_share_two_gpus_survive_a_deleted_pod_and_match_docker(
    cluster, private_engine
):
    project = cluster.project
    suite = sh(
        'echo begun; sleep 3; pass a; check b test "$MATRIX_CUDA_MAJOR" = 12',
        gpu=True,
        timeout="15s",
    )
    project.matrix(
        {"s": suite}, cuda=["12.4", "12.9", "13.0"], axes={"n": [1, 2, 3, 4]}, pass_env="TOKEN"
    )
    process, most, ended = project.start_run(TOKEN="s3cret-t0ken"), [], threading.Event()

    def count():
        while not ended.wait(0.2):
            most.append(
                sum(not pod.metadata.deletion_timestamp for pod in cluster.pods(process, "Running"))
            )

    threading.Thread(target=count, daemon=True).start()
    cell = cluster.await_output("begun")[0]
    (pod,) = [
        each
        for each in cluster.pods(process)
        if each.metadata.annotations["orchestrate.cell"] == cell
    ]
    cluster.delete(pod)
    result = project.finish(process).expect(1)
    ended.set()
    assert max(most) == 2
    assert f"{cell}: running s again" in result.stderr
    assert pod.spec.automount_service_account_token is False and "s3cret" not in str(pod)
    assert result.table == {"s::T.a": ["passed"] * 12, "s::T.b": ["passed"] * 8 + ["failed"] * 4}
    assert not cluster.jobs(process)
    private_engine.simulate(count=2)
    assert project.run("--engine", "docker").expect(1).table == result.table


@pytest.mark.parametrize(
    ("settings", "script", "code", "words"),
    [
        ({"kubernetes": {"node_selector": {"no": "such"}}}, "pass a", 3, "Unschedulable"),
        ({"kubernetes": {"resources": {"requests": {"cpu": "900"}}}}, "pass a", 3, "Unschedulable"),
        ({"memory": "64MiB"}, "tail /dev/zero", 1, "out of memory"),
    ],
)
def test_each_trouble_has_its_reason(cluster, settings, script, code, words):
    result = cluster.project.matrix({"s": sh(script, gpu=True)}, **settings).run().expect(code)
    assert words in result.cells[0]["reason"]


def test_without_docker_images_come_from_build_push(cluster, tmp_path):
    project = cluster.project.matrix({"s": sh("pass a", gpu=True, build="true")}, arch=90)
    no_docker = {"DOCKER_HOST": f"unix://{tmp_path}/nothing.sock"}
    assert "ImagePullBackOff" in project.run(**no_docker).expect(3).cells[0]["reason"]
    project.command("build", "--engine", "docker", "--push", project.settings["registry"]).expect(0)
    project.run(**no_docker).expect(0)


def test_cells_that_differ_only_in_their_base_keep_their_own_images(cluster, engine, tmp_path):
    for name in "ab":
        images.derive(engine.api, f"tests/kind:{name}", files={"/kind": name})
    suites = {"s": sh('check own grep -q "$MATRIX_KIND" /kind')}
    project = cluster.project.matrix(
        suites, axes={"kind": ["a", "b"]}, image="tests/kind:{kind}", arch=90
    )
    project.command("build", "--push", project.settings["registry"]).expect(0)
    project.run(DOCKER_HOST=f"unix://{tmp_path}/nothing.sock").expect(0)


def test_nodes_without_a_driver_label(cluster):
    project, suites = cluster.project, {"s": sh("pass a", gpu=True)}
    assert (
        "Feature Discovery"
        in project.matrix(suites, axes={"driver": ["all"]}).run().expect(3).cells[0]["reason"]
    )
    result = project.matrix(suites, cuda=["13.0", "14.0"], incompatible="skip").run().expect(0)
    assert result.statuses == ["passed", "incompatible"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_jobs_do_not_outlive_the_product(cluster, number):
    process = cluster.project.matrix(
        {"s": sh("echo begun; sleep 900", gpu=True)}, axes={"n": [1, 2, 3]}
    ).start_run()
    cluster.await_output("begun")
    servers.wait_until(lambda: len(cluster.jobs(process)) == 3)
    process.send_signal(number)
    cluster.project.finish(process)
    servers.wait_until(lambda: not cluster.jobs(process), 1 if number == signal.SIGTERM else 150)
    assert process.returncode in (143, -9)


def node(gpus, **labels):
    named = {f"nvidia.com/{name}": value for name, value in labels.items()}
    return {
        "metadata": {"labels": named},
        "spec": {},
        "status": {"allocatable": {"nvidia.com/gpu": gpus, "cpu": "8"}},
    }


def test_node_labels_in_both_spellings_become_kinds_and_selectors():
    new = {
        "cuda.driver-version.full": "580.95.05",
        "gpu.product": "NVIDIA-H100",
        "gpu.compute.major": "9",
        "gpu.compute.minor": "0",
    }
    old = {"cuda.driver.major": "535", "cuda.driver.minor": "104", "cuda.driver.rev": "05"}
    cluster = [node("2", **new), node("8", **new), node("1", **old), node("0")]
    assert nodes.kinds(cluster, {}) == [
        (
            Hardware(
                driver="580.95.05",
                driver_cuda="13.0",
                gpu="NVIDIA H100",
                capability="9.0",
                per_node=8,
            ),
            node("0", **new)["metadata"]["labels"],
        ),
        (
            Hardware(driver="535.104.05", driver_cuda="12.2", per_node=1),
            node("0", **old)["metadata"]["labels"],
        ),
    ]
    assert nodes.could_ever_hold(cluster, {"requests": {"cpu": "500m"}})
    assert not nodes.could_ever_hold(cluster, {"requests": {"cpu": "9"}})
