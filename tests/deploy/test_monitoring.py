import json
import re
import shutil
import subprocess
from importlib import import_module

import pytest
from prometheus_client import REGISTRY

from tests.deploy.support import ROOT, documents, of_kind, run, services
from turngate.reviews.notifier.metrics import REGISTRY as NOTIFIER

FOLDER = ROOT / "k8s/components/prometheus"
RULES = documents(FOLDER / "alerts.yaml")[0]["spec"]["groups"][0]["rules"]
PANELS = json.loads((FOLDER / "dashboard.json").read_text())["panels"]
MANUAL = ROOT / "docs/monitoring.md"
FROM_PROMETHEUS = {"namespace", "job", "component"}


def metrics():
    """The labels of each metric that a worker or the notifier serves, by the name of its series."""
    import_module("streams.hosts.kafka.worker")
    served = {}
    for collector, names in (REGISTRY._collector_to_names | NOTIFIER._collector_to_names).items():
        for family in collector.collect() if any(name.startswith("turngate_") for name in names) else []:
            labels = set(collector._labelnames)
            suffix = {"counter": "_total", "histogram": "_bucket"}.get(family.type, "")
            served[family.name + suffix] = labels | ({"le"} if family.type == "histogram" else set())
    return served


def queries():
    """Each with the text that shows its labels."""
    yield from ((rule["expr"], rule["annotations"]["summary"]) for rule in RULES)
    yield from ((target["expr"], target.get("legendFormat", "")) for panel in PANELS for target in panel["targets"])
    for scaler in of_kind("example", "ScaledObject").values():
        yield scaler["spec"]["triggers"][0]["metadata"]["query"], ""


@pytest.fixture
def rule_file(tmp_path):
    """Made by the command that Compose runs."""
    command = services()["prometheus"]["command"][0].splitlines()[0]
    subprocess.run(command.replace("/tmp/", "./").replace("/monitoring/", f"'{FOLDER}'/"), shell=True, cwd=tmp_path)
    return tmp_path / "alerts.yaml"


def test_every_metric_and_label_in_a_query_is_served():
    served = metrics() | {"up": set()}
    for query, text in queries():
        selectors = re.findall(r"\b(turngate_\w+|up)\b({.*?})?", query)
        grouped = set(re.findall(r"\w+", " ".join(re.findall(r"by \((.*?)\)", query))))
        assert selectors, query
        for name, matchers in selectors:
            assert grouped | set(re.findall(r'(\w+)[=!~]+"', matchers)) <= served[name] | FROM_PROMETHEUS, query
        assert set(re.findall(r"{{(?: \$labels\.)?(\w+)", text)) <= grouped, text


def test_the_manual_lists_exactly_the_metrics_and_their_labels():
    rows = re.findall(r"^\| `(turngate_\w+)` \|(.*?)\|", MANUAL.read_text(), re.MULTILINE)
    listed = {name: set(re.findall(r"`(\w+)`", labels)) for name, labels in rows}
    assert listed == {name.removesuffix("_bucket"): labels - {"le"} for name, labels in metrics().items()}


def test_each_alert_has_a_runbook_entry_and_a_case_in_which_it_fires():
    alerts = [rule["alert"] for rule in RULES]
    (cases,) = documents(ROOT / "tests/deploy/alerts.test.yaml")
    checks = [check for case in cases["tests"] for check in case["alert_rule_test"]]
    assert re.findall(r"^### (Turngate\w+)$", MANUAL.read_text(), re.MULTILINE) == alerts
    assert {check["alertname"] for check in checks if check.get("exp_alerts")} == set(alerts)


def test_the_alerts_fire_when_they_should(rule_file):
    run("promtool", "check", "rules", "--lint-fatal", rule_file)
    run("promtool", "test", "rules", shutil.copy(ROOT / "tests/deploy/alerts.test.yaml", rule_file.parent))


def test_every_query_parses(tmp_path):
    plain = [re.sub(r"\$__\w+", "5m", query) for query, _ in queries()]
    rules = [{"record": f"query_{number}", "expr": query} for number, query in enumerate(plain)]
    (tmp_path / "queries.json").write_text(json.dumps({"groups": [{"name": "queries", "rules": rules}]}))
    run("promtool", "check", "rules", tmp_path / "queries.json")


def test_prometheus_takes_compose_s_configuration_and_finds_the_rules(rule_file):
    config = rule_file.with_name("prometheus.yaml")
    config.write_text((ROOT / "examples/compose/prometheus.yaml").read_text().replace("/tmp/", "./"))
    assert f"{len(RULES)} rules found" in run("promtool", "check", "config", config)
