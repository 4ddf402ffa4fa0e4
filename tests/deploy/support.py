"""The deployment files as their own tools read them, and the containers in them in one shape."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
from ruamel.yaml import YAML

ROOT = Path(__file__).parents[2]
WORKLOADS = ("Deployment", "StatefulSet", "Job")
A_SECRET = "what-a-secret-holds-at-run-time"


def program(name):
    if not (path := shutil.which(name)):
        stop = pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip
        stop(f"{name} is not on the path. `.ci/tools FOLDER` installs it in FOLDER/bin.")
    return path


def run(name, *arguments, **options):
    done = subprocess.run([program(name), *arguments], capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def documents(source):
    return list(YAML(typ="safe", pure=True).load_all(source))


@cache
def rendered(folder):
    return documents(run("kustomize", "build", ROOT / "k8s" / folder))


def of_kind(folder, *kinds):
    """By name, without the leading `turngate-` or `turngate.`."""
    found = [each for each in rendered(folder) if each["kind"] in kinds]
    return {re.sub(r"^turngate[.-]", "", each["metadata"]["name"]): each for each in found}


def pod_of(workload):
    return workload["spec"]["template"]["spec"]


@cache
def services():
    program("docker-compose")
    config = run("docker-compose", "config", "--format", "json", cwd=ROOT, env={"PATH": os.environ["PATH"]})
    return json.loads(config)["services"]


def mounted(service):
    """Each file of the checkout that a Compose service sees, by its path in the container."""
    files = {}
    for volume in (volume for volume in service.get("volumes", []) if volume["type"] == "bind"):
        source = Path(volume["source"])
        for file in filter(Path.is_file, [source, *source.rglob("*")]):
            files[str(volume["target"] / file.relative_to(source))] = file
    return files


@dataclass
class Container:
    """One that runs the `turngate` command."""

    arguments: list[str]
    environment: dict[str, str]
    files: dict[str, bytes]
    ports: set[int]


def containers(where):
    """Of "compose", or of a folder in k8s."""
    if where == "compose":
        ours = {name: each for name, each in services().items() if "build" in each and not each.get("entrypoint")}
        return {name: _of_service(each) for name, each in ours.items()}
    maps = {each["metadata"]["name"]: each["data"] for each in of_kind(where, "ConfigMap").values()}
    return {name: _of_pod(pod_of(each), maps) for name, each in of_kind(where, *WORKLOADS).items()}


def _of_service(service):
    files = {path: file.read_bytes() for path, file in mounted(service).items()}
    return Container(service["command"], service["environment"], files, {p["target"] for p in service.get("ports", [])})


def _of_pod(pod, maps):
    (container,) = pod["containers"]
    environment, files = {}, {}
    for source in (source for source in container["envFrom"] if "configMapRef" in source):
        environment |= maps[source["configMapRef"]["name"]]
    environment |= {each["name"]: each.get("value", A_SECRET) for each in container.get("env", [])}
    volumes = {each["name"]: maps[each["configMap"]["name"]] for each in pod["volumes"] if "configMap" in each}
    for mount in container["volumeMounts"]:
        files |= {
            f"{mount['mountPath']}/{name}": text.encode() for name, text in volumes.get(mount["name"], {}).items()
        }
    arguments = [re.sub(r"\$\((\w+)\)", lambda found: environment[found[1]], a) for a in container.get("args", [])]
    return Container(arguments, environment, files, {port["containerPort"] for port in container.get("ports", [])})
