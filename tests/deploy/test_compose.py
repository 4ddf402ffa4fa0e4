import tomllib
from urllib.parse import urlsplit

from streams.topology import STAGES
from tests.deploy.support import ROOT, containers, documents, mounted, services


def test_ports_are_published_on_loopback_only():
    assert {port.get("host_ip") for each in services().values() for port in each.get("ports", [])} == {"127.0.0.1"}


def test_every_mount_exists():
    volumes = [volume for each in services().values() for volume in each.get("volumes", [])]
    assert [v["source"] for v in volumes if v["type"] == "bind" and not (ROOT / v["source"]).exists()] == []


def test_clients_use_a_listener_that_kafka_advertises_under_its_service_name():
    (address,) = {each.environment["TURNGATE_BOOTSTRAP_SERVERS"] for each in containers("compose").values()}
    assert address.startswith("kafka:")
    assert f"://{address}" in services()["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]


def test_the_policy_is_the_example_s_at_the_stand_in_s_address():
    _, script, _, port = services()["stand-in"]["entrypoint"]
    local = (ROOT / "examples/policy.yaml").read_text().replace("127.0.0.1:8080", f"stand-in:{port}")
    (policy,) = documents(ROOT / "examples/compose/policy.yaml")
    del policy["reviewers"]
    assert [policy] == documents(local)
    assert script in mounted(services()["stand-in"])


def test_prometheus_scrapes_every_stage_and_the_console():
    (config,) = documents(mounted(services()["prometheus"])["/config/prometheus.yaml"])
    (targets,) = config["scrape_configs"][0]["dns_sd_configs"]
    assert sorted(targets["names"]) == sorted([*STAGES, "console"])
    for environment in (services()[name]["environment"] for name in targets["names"]):
        assert environment["TURNGATE_METRICS_HOST"] == "0.0.0.0"
        assert environment["TURNGATE_METRICS_PORT"] == str(targets["port"])


def test_grafana_finds_prometheus_and_the_dashboard():
    files = mounted(services()["grafana"])
    (sources,) = documents(files["/etc/grafana/provisioning/datasources/turngate.yaml"])
    (dashboards,) = documents(files["/etc/grafana/provisioning/dashboards/turngate.yaml"])
    url = urlsplit(sources["datasources"][0]["url"])
    assert services()[url.hostname]["ports"][0]["target"] == url.port
    assert f"{dashboards['providers'][0]['options']['path']}/dashboard.json" in files


def test_the_image_s_context_has_all_that_the_wheel_needs():
    config = tomllib.loads((ROOT / "pyproject.toml").read_text())
    project, packages = config["project"], config["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    needed = {"pyproject.toml", "constraints.txt", project["readme"], *project.get("license-files", []), *packages}
    assert {f"!{name}" for name in needed} <= set((ROOT / ".dockerignore").read_text().split())
