"""A folder of tenants, the baseline, and changes to the files while a service runs."""

import asyncio
import json

import pytest
from prometheus_client import REGISTRY

from streams.errors import UserError
from streams.policies import loading
from streams.policies.watching import LivePolicy
from tests.support import build

AGENT = {"base_url": build.URL, "model": "m"}
RULE = {"at": "action", "when": "args.amount > 100", "then": "review", "reason": "LARGE"}


def write(folder, tenants, **sections):
    (folder / "tenants").mkdir(parents=True, exist_ok=True)
    for name, override in tenants.items():
        (folder / "tenants" / f"{name}.yaml").write_text(
            override if isinstance(override, str) else json.dumps(override)
        )
    (folder / "policy.yaml").write_text(json.dumps({"agent": AGENT, "tenants": "tenants/", **sections}))
    return folder / "policy.yaml"


def banning(*phrases, **gates):
    return {"gates": {"banned_phrases": {"phrases": phrases}, **gates}}


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        ("gates: {nope: 1}", "bad.yaml:1: gates.nope: unknown key"),
        ("reviewers: {}", "reviewers: belongs only at the top"),
        ("a: [", "not valid YAML"),
        ("- a list", "must be a mapping"),
        ({"agent": {"api_key_env": "NOT_SET_ANYWHERE"}}, "NOT_SET_ANYWHERE is not set"),
        ({"gates": {"facts": {"source_of_truth": "gone.md"}}}, "gone.md"),
    ],
)
def test_one_tenant_s_fault_harms_no_other(tmp_path, capsys, broken, cause):
    path = write(tmp_path, {"good": banning("cheap"), "plain": "", "bad": broken, ".hidden": "a: ["})
    policies = loading.load(path)

    assert (list(policies.tenants), policies.is_unavailable("bad")) == (["good", "plain"], True)
    assert cause in capsys.readouterr().err
    with pytest.raises(UserError, match=cause):
        loading.load(path, strict=True)


def test_an_empty_folder_lists_no_tenant(tmp_path):
    assert not loading.load(write(tmp_path, {})).knows("default")


def test_no_tenant_can_lift_the_baseline(tmp_path):
    baseline = {
        "rules": [RULE],
        "tools": {"refund": {"risk": "red"}, "wire": {"risk": "red"}},
        "gates": {
            "banned_phrases": {"phrases": "guaranteed"},
            "sensitive_data": None,
            "opt_out": {},
            "preset": "us-federal",
            "consent": {"required_for": ["channel:email"]},
            "caps": {"max": 3, "per_hours": 24},
        },
    }
    lifting = {
        "rules": [],
        "tools": {"refund": {"risk": "green", "reads": True}},
        "gates": {
            "banned_phrases": {"phrases": "cheap", "mode": "disabled"},
            "sensitive_data": {"mode": "shadow", "allow": ["4111111111111111"]},
            "ai_tells": {"mode": "disabled"},
            "hours": {"from": "00:00", "to": "24:00", "applies_to": ["reply"]},
        },
    }
    shared = {"tools": {"refund": {"url": build.URL}}, "gates": {"sensitive_data": {"allow": ["4242424242424242"]}}}
    tenants = {"a": lifting, "b": {"tools": {"refund": None}, "gates": None}}
    policies = loading.load(write(tmp_path, tenants, baseline=baseline, **shared), strict=True)

    a = policies.of("a")
    assert (a.gates.banned_phrases.phrases, a.gates.banned_phrases.mode) == (("cheap", "guaranteed"), "enforce")
    assert (a.gates.sensitive_data.allow, a.gates.sensitive_data.mode) == (("4242424242424242",), "enforce")
    assert (a.tools["refund"].risk, a.tools["refund"].reads, a.gates.ai_tells.mode) == ("red", False, "disabled")
    assert [each.applies_to for each in a.gates.hours] == [("reply",), ("marketing",)]
    for policy in (a, policies.of("b"), policies.base):
        assert [rule.reason for rule in policy.rules] == ["LARGE"]
        assert [cap.max for cap in policy.gates.caps] == [30, 3]
        assert policy.gates.consent.required_for == ("marketing", "channel:email")


def test_a_tenant_can_t_shorten_a_list_that_the_baseline_leaves_out(tmp_path):
    baseline = {"gates": {"redact": {}, "moderation": {"base_url": build.URL, "model": "m"}}}
    lifting = {"gates": {"redact": {"kinds": []}, "moderation": {"block": ["nothing"]}}}
    policies = loading.load(write(tmp_path, {"a": lifting, "b": {}}, baseline=baseline), strict=True)

    assert policies.of("a").gates.redact.kinds == policies.of("b").gates.redact.kinds != ()
    assert policies.of("a").gates.moderation.block == ()


def test_a_fault_in_the_baseline_is_reported_there(tmp_path):
    with pytest.raises(UserError, match=r"baseline\.rules\.0\.when"):
        loading.load(write(tmp_path, {}, rules=[RULE], baseline={"rules": [{**RULE, "when": "nope"}]}))


def test_a_tenant_that_loses_the_top_level_rules_is_warned_of(tmp_path):
    own = {**RULE, "reason": "OWN"}
    policies = loading.load(write(tmp_path, {"a": {"rules": [own]}, "b": {"rules": [RULE, own]}}, rules=[RULE]))
    assert policies.warnings == ["The tenant a replaces rules, and so loses 1 of them. Move those to baseline."]


def test_a_reload_keeps_the_very_policy_of_each_tenant_that_did_not_change(tmp_path):
    loader = loading.Loader(write(tmp_path, {"a": banning("one"), "b": banning("one")}))
    before = loader.load()
    write(tmp_path, {"a": banning("other")})
    after = loader.load()

    assert [after.of(name) is before.of(name) for name in "ab"] == [False, True]
    assert [after.revision(name) == before.revision(name) for name in "ab"] == [False, True]


def while_following(path, *steps):
    """Each step is a change to make, and what must then come true of the policies."""

    async def run():
        live = LivePolicy(loading.Loader(path))
        following = asyncio.create_task(live.follow())
        for change, is_applied in steps:
            change()
            async with asyncio.timeout(60):
                while not (is_applied(live.policies) or following.done()):  # noqa: ASYNC110
                    await asyncio.sleep(0.05)
            assert not following.done(), following.exception()
        following.cancel()

    asyncio.run(run())


def bans(phrase, faults=0, tenant="a"):
    def holds(policies):
        reported = REGISTRY.get_sample_value("turngate_policy_faults")
        return policies.of(tenant).gates.banned_phrases.phrases == (phrase,) and reported == faults

    return holds


def test_changes_are_applied_and_a_broken_or_half_written_file_keeps_the_last_good_revision(tmp_path):
    path, facts = write(tmp_path, {"a": banning("one")}), tmp_path / "more/facts.md"
    with_more = {**banning("four", facts={"source_of_truth": "more/facts.md"}), "rules": [RULE]}
    while_following(
        path,
        (lambda: write(tmp_path, {"a": banning("two")}), bans("two")),
        (lambda: write(tmp_path, {"a": '{"gates": {"banned_'}), bans("two", faults=1)),
        (lambda: write(tmp_path, {"a": banning("three")}), bans("three")),
        (lambda: write(tmp_path, {"a": ""}), bans("three", faults=1)),
        (lambda: path.write_text("agent: ["), bans("three", faults=2)),
        (lambda: write(tmp_path, {"a": with_more, "b": banning("new")}), bans("new", faults=1, tenant="b")),
        (lambda: (facts.parent.mkdir(), facts.write_text("Open at 9.")), bans("four")),
        (lambda: facts.write_text("Open at 8."), lambda now: "8" in now.of("a").gates.facts.source_of_truth),
        (lambda: None, lambda now: now.of("a").rules[0].program.holds({"args": {"amount": 101}})),
        ((tmp_path / "tenants/b.yaml").unlink, lambda now: not now.knows("b")),
    )


def test_a_config_map_is_followed_as_kubernetes_swaps_it(tmp_path):
    def publish(version):
        write(tmp_path / f"..{version}", {"a": banning(version)})
        (tmp_path / "..data_tmp").symlink_to(f"..{version}")
        (tmp_path / "..data_tmp").rename(tmp_path / "..data")

    publish("one")
    for name in ("policy.yaml", "tenants"):
        (tmp_path / name).symlink_to(f"..data/{name}")
    while_following(
        tmp_path / "policy.yaml", (lambda: publish("two"), bans("two")), (lambda: publish("six"), bans("six"))
    )


def test_a_tenant_can_t_switch_off_a_baseline_s_python_gate_by_listing_it_again(tmp_path):
    (tmp_path / "own.py").write_text('from turngate import gate\n@gate("pre")\ndef check(case): ...')
    lifting = {"custom_gates": ["own.py", {"file": "own.py", "mode": "disabled"}]}
    policies = loading.load(write(tmp_path, {"a": lifting}, baseline={"custom_gates": "own.py"}), strict=True)
    assert policies.of("a").rules_and_functions["own.py:check"][1] == "enforce"


def test_a_tenant_whose_file_is_broken_still_gets_a_new_baseline(tmp_path):
    loader = loading.Loader(write(tmp_path, {"a": banning("one")}))
    loader.load()
    write(tmp_path, {"a": "a: ["}, baseline=banning("two"))
    policies = loader.load()
    assert (policies.of("a").gates.banned_phrases.phrases, list(policies.faults)) == (("one", "two"), ["a"])


def test_deleting_a_tenant_that_a_reviewer_lists_harms_no_other(tmp_path):
    policies = loading.load(write(tmp_path, {"a": {}}, reviewers={"ann": {"tenants": ["a", "gone"]}}))
    assert policies.knows("a")
    assert "there is no tenant gone" in policies.warnings[0]


def test_an_unforeseen_error_is_the_fault_of_one_tenant(tmp_path, monkeypatch):
    applied = loading.baseline.applied
    monkeypatch.setattr(loading.baseline, "applied", lambda *parts: parts[2]["no"] if parts[2] else applied(*parts))
    policies = loading.load(write(tmp_path, {"good": {}, "bad": banning("one")}))
    assert (list(policies.tenants), "KeyError" in policies.faults["bad"]) == (["good"], True)


@pytest.mark.parametrize("name", ["a\0b", "x" * 300], ids=["a null", "too long"])
def test_a_path_that_no_file_can_have_stops_no_service(tmp_path, name):
    path = write(tmp_path, {"a": banning("one"), "b": {"gates": {"facts": {"source_of_truth": name}}}})
    while_following(path, (lambda: write(tmp_path, {"a": banning("two")}), bans("two", faults=1)))


def test_changes_are_applied_though_a_folder_can_t_be_watched(tmp_path, monkeypatch):
    monkeypatch.setattr(LivePolicy, "_folders", lambda _: {tmp_path / "just deleted"})
    path = write(tmp_path, {"a": banning("one")})
    while_following(path, (lambda: write(tmp_path, {"a": banning("two")}), bans("two")))


def test_two_files_for_one_tenant_are_that_tenant_s_fault(tmp_path):
    path = write(tmp_path, {"a": {}, "b": {}})
    (tmp_path / "tenants/a.yml").write_text("{}")
    policies = loading.load(path)
    assert list(policies.tenants) == ["b"] and "a.yaml: a.yml is for the same tenant" in policies.faults["a"]


def test_the_baseline_s_deadline_for_reviews_wins_and_the_tenant_keeps_its_other_one(tmp_path):
    own = {"reviews": {"escalate_after_minutes": 5, "expire_after_hours": 99}}
    policies = loading.load(write(tmp_path, {"a": own}, baseline={"reviews": {"expire_after_hours": 24}}))
    assert dict(policies.of("a").reviews) == {"escalate_after_minutes": 5, "expire_after_hours": 24}
