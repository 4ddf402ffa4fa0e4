import asyncio
import json
import re
import shutil

import aiohttp
import pytest

from schemas.policy.tools import Tool
from streams.hosts.kafka.connect import CLOSE_SECONDS
from streams.hosts.kafka.faust_host import DRAIN_SECONDS
from streams.hosts.kafka.health import Health
from streams.topology import RING, STAGES, TOPICS
from tests.deploy.api_server import running_api_server
from tests.deploy.support import ROOT, WORKLOADS, containers, documents, of_kind, pod_of, rendered, run
from tests.deploy.test_commands import parse
from tests.support.broker import free_port
from turngate.reviews.console import server
from turngate.reviews.queue import ReviewQueue

both = pytest.mark.parametrize("folder", ["base", "example"])
OPERATORS = ("keda.sh/", "kafka.strimzi.io/", "monitoring.coreos.com/")


def parameter(name):
    (values,) = [each["data"] for key, each in of_kind("example", "ConfigMap").items() if key.startswith("parameters")]
    return values[name]


def selected(folder, labels):
    pods = {name: each["spec"]["template"]["metadata"]["labels"] for name, each in of_kind(folder, *WORKLOADS).items()}
    return [name for name, its in pods.items() if labels.items() <= its.items()]


def probed_paths(workload):
    (container,) = pod_of(of_kind("base", *WORKLOADS)[workload])["containers"]
    return {name: each["httpGet"]["path"] for name, each in container.items() if "Probe" in name and "httpGet" in each}


@pytest.fixture(scope="module")
def dry_run(tmp_path_factory):
    with running_api_server(tmp_path_factory.mktemp("api-server")) as kubectl:
        kubectl("create", "namespace", "turngate", check=True)
        kubectl("label", "namespace", "turngate", "pod-security.kubernetes.io/warn=restricted", check=True)
        apply = [
            "apply",
            "--namespace=turngate",
            "--dry-run=server",
            "--validate=strict",
            "--warnings-as-errors",
            "-f-",
        ]
        yield lambda objects: kubectl(*apply, input="\n".join(map(json.dumps, objects)))


@both
def test_an_api_server_accepts_every_built_in_object_as_restricted(folder, dry_run):
    objects = [each for each in rendered(folder) if not each["apiVersion"].startswith(OPERATORS)]
    done = dry_run(objects)
    assert (done.returncode, done.stderr, len(done.stdout.splitlines())) == (0, "", len(objects))


@pytest.mark.parametrize(("field", "complaint"), [("hostPID", "violate PodSecurity"), ("hostPIE", "unknown field")])
def test_that_api_server_refuses_a_privilege_and_a_misspelling(field, complaint, dry_run):
    agent = json.loads(json.dumps(of_kind("base", "Deployment")["agent"]))
    pod_of(agent)[field] = True
    done = dry_run([agent])
    assert done.returncode and complaint in done.stderr


@both
def test_every_pod_is_bounded_and_read_only_but_for_its_volumes(folder):
    (user,) = re.findall(r"^USER (\d+)$", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    for pod in map(pod_of, of_kind(folder, *WORKLOADS).values()):
        (container,) = pod["containers"]
        assert (pod["enableServiceLinks"], pod["securityContext"]["runAsUser"]) == (False, int(user))
        assert container["securityContext"]["readOnlyRootFilesystem"] and container["resources"]["limits"]["memory"]
        assert {"name": "tmp", "mountPath": "/tmp"} in container["volumeMounts"]


@both
def test_workers_are_probed_where_they_listen_and_have_time_to_drain(folder):
    tool, workers = Tool(url="http://tool.example", idempotent=True), containers(folder)
    drain = max(DRAIN_SECONDS, tool.attempts * tool.timeout_seconds) + 2 * CLOSE_SECONDS
    for stage in STAGES:
        pod, environment = pod_of(of_kind(folder, *WORKLOADS)[stage]), workers[stage].environment
        (container,) = pod["containers"]
        assert pod["terminationGracePeriodSeconds"] > drain
        assert container["ports"] == [{"name": "metrics", "containerPort": int(environment["TURNGATE_METRICS_PORT"])}]
        assert environment["TURNGATE_METRICS_HOST"] == "0.0.0.0"
        assert {probe["httpGet"]["port"] for name, probe in container.items() if "Probe" in name} == {"metrics"}


def test_a_worker_that_restores_is_not_ready_and_is_not_restarted():
    health, port = Health(), free_port()
    health.expect("partition 0")

    async def probe():
        async with health.served("127.0.0.1", port), aiohttp.ClientSession(f"http://127.0.0.1:{port}") as client:
            return {name: (await client.get(path)).status for name, path in probed_paths("state").items()}

    assert asyncio.run(probe()) == {"startupProbe": 200, "livenessProbe": 200, "readinessProbe": 503}


def test_the_console_is_probed_on_a_route_that_needs_no_sign_in():
    route = server.application(ReviewQueue(None), None).router["health"]
    assert probed_paths("console") == {"readinessProbe": route.canonical}


@both
def test_each_budget_and_service_selects_its_own_workload_alone(folder):
    budgets, services = of_kind(folder, "PodDisruptionBudget"), of_kind(folder, "Service")
    assert budgets.keys() == {*STAGES, "console"}
    for name, budget in budgets.items():
        assert selected(folder, budget["spec"]["selector"]["matchLabels"]) == [name]
    for name, service in services.items():
        assert selected(folder, service["spec"]["selector"]) == [name]


@both
def test_state_keeps_its_copy_on_its_own_volume_under_its_own_name(folder):
    state = of_kind(folder, "StatefulSet")["state"]
    (container,), (claim,) = pod_of(state)["containers"], state["spec"]["volumeClaimTemplates"]
    variables = {each["name"]: each for each in container["env"]}
    mount = {"name": claim["metadata"]["name"], "mountPath": variables["TURNGATE_STATE_DIR"]["value"]}
    assert mount in container["volumeMounts"]
    assert variables["TURNGATE_INSTANCE_ID"]["valueFrom"] == {"fieldRef": {"fieldPath": "metadata.name"}}


@both
def test_two_notifiers_never_run(folder):
    notifier = of_kind(folder, "Deployment")["notifier"]["spec"]
    assert (notifier["replicas"], notifier["strategy"]["type"]) == (1, "Recreate")


def test_the_oldest_kubectl_renders_the_example_with_its_parameters():
    assert documents(run("kubectl-oldest", "kustomize", ROOT / "k8s/example")) == rendered("example")


@pytest.mark.parametrize("renderer", [("kustomize", "build"), ("kubectl-oldest", "kustomize")])
def test_the_chain_component_moves_the_ring_into_the_agent_pods(renderer, tmp_path):
    overlay = shutil.copytree(ROOT / "k8s", tmp_path / "k8s") / "example/kustomization.yaml"
    overlay.write_text(overlay.read_text().replace("# - ../components/chain", "- ../components/chain"))
    chained = documents(run(*renderer, overlay.parent))

    others = {f"turngate-{stage}" for stage in RING if stage != "agent"}
    kept = [each for each in rendered("example") if each["metadata"]["name"] not in others]
    ((agent, before),) = [pair for pair in zip(chained, kept, strict=True) if pair[0] != pair[1]]
    values = parse(pod_of(agent)["containers"][0]["args"])[1]
    assert (before["metadata"]["name"], tuple(values["stages"]), values["chain"]) == ("turngate-agent", RING, True)


def test_the_pod_monitor_scrapes_every_stage():
    (monitor,) = [each["spec"] for each in of_kind("example", "PodMonitor").values()]
    assert set(selected("example", monitor["selector"]["matchLabels"])) >= {*STAGES, "console", "notifier"}
    assert [endpoint["port"] for endpoint in monitor["podMetricsEndpoints"]] == ["metrics"]


def test_keda_alone_sizes_the_stateless_stages_and_stops_at_the_partition_count():
    scalers, deployments = of_kind("example", "ScaledObject"), of_kind("example", "Deployment")
    assert (
        scalers.keys() == {"intake", *RING} == {name for name, d in deployments.items() if "replicas" not in d["spec"]}
    )
    for stage, scaler in scalers.items():
        spec, trigger = scaler["spec"], scaler["spec"]["triggers"][0]["metadata"]
        assert spec["scaleTargetRef"]["name"] == deployments[stage]["metadata"]["name"]
        assert 0 < spec["minReplicaCount"] <= spec["maxReplicaCount"] == int(parameter("PARTITIONS"))
        assert trigger["serverAddress"] == parameter("PROMETHEUS_URL")
        assert f'namespace="{scaler["metadata"]["namespace"]}"' in trigger["query"]
        assert ('state=~"running|waiting"' if stage == "agent" else f'stage="{stage}"') in trigger["query"]


def test_strimzi_s_topics_are_those_of_the_topology():
    topics = {name: each["spec"] for name, each in of_kind("example", "KafkaTopic").items()}
    configs = {name: {key: str(value) for key, value in spec["config"].items()} for name, spec in topics.items()}
    assert configs == {name: topic.config | {"min.insync.replicas": "2"} for name, topic in TOPICS.items()}
    assert {(spec["partitions"], spec["replicas"]) for spec in topics.values()} == {(int(parameter("PARTITIONS")), 3)}
    assert not of_kind("example", "Job")


def test_each_workload_signs_in_to_strimzi_s_kafka_as_its_own_user():
    users, cluster = of_kind("example", "KafkaUser"), parameter("STRIMZI_CLUSTER")
    for name, workload in of_kind("example", *WORKLOADS).items():
        user = users["ring" if name in RING else name]["metadata"]["name"]
        variables = {each["name"]: each for each in pod_of(workload)["containers"][0]["env"]}
        assert variables["TURNGATE_SASL_USERNAME"]["value"] == user
        assert variables["TURNGATE_SASL_PASSWORD"]["valueFrom"] == {"secretKeyRef": {"name": user, "key": "password"}}
        secrets = [volume["secret"]["secretName"] for volume in pod_of(workload)["volumes"] if "secret" in volume]
        assert secrets == [f"{cluster}-cluster-ca-cert"]
    for each in (each for each in rendered("example") if each["kind"].startswith("Kafka")):
        assert each["metadata"]["labels"] == {"strimzi.io/cluster": cluster}
