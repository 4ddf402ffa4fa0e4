"""What Compose and Kubernetes would run is what the `turngate` command takes."""

import os
import re
from functools import cache

import pytest
import typer

from streams.hosts.kafka.settings import Settings
from streams.policies import loading
from streams.topology import STAGES, TOPICS
from tests.deploy.support import A_SECRET, ROOT, containers
from turngate.cli import app
from turngate.reviews.console import sign_in
from turngate.reviews.notifier.settings import NotifierSettings

everywhere = pytest.mark.parametrize("where", ["compose", "base", "example"])


def parse(arguments):
    """The command's name and its values. Raises on what the command line would refuse."""
    command, arguments = typer.main.get_command(app), list(arguments)
    while hasattr(command, "commands"):
        command = command.commands[arguments.pop(0)]
    return command.name, command.make_context(command.name, arguments).params


@cache
def running(where, command):
    parsed = [(each, *parse(each.arguments)) for each in containers(where).values() if each.arguments]
    return [(container, values) for container, name, values in parsed if name == command]


def load_policy(container, path, folder, environment):
    for name, content in container.files.items():
        file = folder / name.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    return loading.load(folder / str(path).lstrip("/"), environment)


@everywhere
def test_each_stage_has_one_workload_that_bears_its_name(where):
    workers = {name: each for name, each in containers(where).items() if each.arguments[:1] == ["worker"]}
    stages = {name: list(parse(each.arguments)[1]["stages"]) for name, each in workers.items()}
    assert stages == {stage: [stage] for stage in STAGES}


@everywhere
def test_every_command_parses_and_the_files_that_it_names_are_mounted(where):
    for container in (each for each in containers(where).values() if each.arguments):
        _, values = parse(container.arguments)
        assert {str(values[name]) for name in ("policy", "file") if values.get(name)} <= container.files.keys()
        assert values.get("topic", "audit") in TOPICS


@everywhere
def test_the_settings_take_each_container_s_variables(where, monkeypatch):
    for container in containers(where).values():
        environment = {name: value for name, value in container.environment.items() if not name.endswith("_FILE")}
        monkeypatch.setattr(os, "environ", environment)
        assert Settings().bootstrap_servers != Settings.model_fields["bootstrap_servers"].default
        NotifierSettings()


def test_every_variable_in_the_files_and_their_manuals_is_a_setting():
    known = {f"TURNGATE_{name.upper()}" for name in (*Settings.model_fields, *NotifierSettings.model_fields)}
    files = ["Dockerfile", "docker-compose.yml", "docs/deploying.md", "docs/monitoring.md", *ROOT.glob("k8s/**/*.yaml")]
    used = {name for file in files for name in re.findall(r"TURNGATE_[A-Z_]+", (ROOT / file).read_text())}
    assert used - known - {sign_in.PROXY_HEADER, sign_in.PROXY_ADDRESSES, sign_in.FORWARDERS} == set()


@everywhere
def test_the_workers_policy_loads_from_what_is_mounted(where, tmp_path):
    secrets = {} if where == "compose" else {"MODEL_API_KEY": A_SECRET, "CRM_TOKEN": A_SECRET}
    loaded = [
        load_policy(worker, values["policy"], tmp_path / str(number), worker.environment | secrets)
        for number, (worker, values) in enumerate(running(where, "worker"))
    ]
    assert len({policies.hash for policies in loaded}) == 1


@everywhere
def test_the_console_listens_on_its_port_and_asks_for_a_token(where, tmp_path):
    ((console, values),) = running(where, "console")
    secrets = {} if where == "compose" else {"FRONT_DESK_TOKEN": A_SECRET}
    reviewers = load_policy(console, values["policy"], tmp_path, None).reviewers
    assert values["host"] == "0.0.0.0" and values["port"] in console.ports
    assert isinstance(sign_in.choose(reviewers, values["host"], None, console.environment | secrets), sign_in.Tokens)
