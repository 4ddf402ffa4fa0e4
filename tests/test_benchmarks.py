"""The benchmark's bookkeeping. Nothing here is timed, and nothing needs a broker."""

import json
import math
import sys
from types import SimpleNamespace

import pytest

from benchmarks import checks, routes, workload
from benchmarks.__main__ import main
from benchmarks.kafka import Written
from benchmarks.latency import is_draining
from benchmarks.open_loop import percentile
from benchmarks.report import Goal, Report, VoidRun
from benchmarks.workload import Turn, Turns, script
from streams.identity import canonical

QUESTION, READ, ACTION = TURNS = [Turn(f"m{number}", workload.phone(number)) for number in (0, 4, 9)]


def as_values(*records):
    return [json.dumps(record).encode() for record in records]


@pytest.fixture
def run():
    """A run whose outputs are right, for a test to spoil."""
    outputs = {
        "outbound": [{"turn": turn.id, "contact": turn.contact, "text": script(turn.id).reply} for turn in TURNS],
        "audit": [{"turn": turn.id, "status": "SENT", "reason": None} for turn in TURNS],
        "dead-letter": [],
    }
    calls = {"m0": ["model"], "m4": ["model", "find_slots", "model"], "m9": ["model", "book", "model"]}

    def check(turns=TURNS, under_way=()):
        return checks.turngate(turns, {topic: as_values(*outputs[topic]) for topic in outputs}, calls, under_way)

    return SimpleNamespace(outputs=outputs, calls=calls, check=check)


@pytest.mark.parametrize(
    ("value", "at_least", "met"),
    [
        (1.9, False, True),
        (2, False, True),
        (2.1, False, False),
        (1.9, True, False),
        (2, True, True),
        (math.nan, False, False),
        (math.nan, True, False),
    ],
)
def test_a_goal_is_a_ceiling_unless_it_is_a_floor(value, at_least, met):
    assert Goal("a goal", value, 2, at_least).met is met


def fake_suite(monkeypatch, name, run):
    monkeypatch.setitem(sys.modules, f"benchmarks.{name}", SimpleNamespace(run=run))


def test_a_miss_is_reported_as_a_miss_and_is_no_error(monkeypatch, capsys):
    fake_suite(monkeypatch, "pipeline", lambda quick: Report([Goal("cost", 0.9, 0.7)], {"turns": 5}))
    assert main(["pipeline", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert [(g["name"], g["value"], g["goal"], g["met"]) for g in result["goals"]] == [
        ("pipeline: cost", 0.9, 0.7, False)
    ]
    assert result["figures"] == {"pipeline": {"turns": 5}}
    assert result["hardware"]["cores"]
    assert main(["pipeline", "--quick"]) == 0
    table = capsys.readouterr().out
    assert "MISSED" in table
    assert "quick" in table


def test_a_void_suite_fails_the_command_and_keeps_the_other_results(monkeypatch, capsys):
    def void(quick):
        raise VoidRun("A reply was wrong.")

    fake_suite(monkeypatch, "pipeline", void)
    fake_suite(monkeypatch, "scale", lambda quick: Report([Goal("growth", math.nan, 1.2)]))
    assert main(["pipeline", "scale", "--json"]) == 1
    result = json.loads(capsys.readouterr().out)
    assert result["void"] == {"pipeline": "A reply was wrong."}
    assert [(goal["value"], goal["met"]) for goal in result["goals"]] == [(None, False)]


def test_right_outputs_count(run):
    assert run.check() == 0


SPOILERS = {
    "a lost reply": lambda run: run.outputs["outbound"].pop(),
    "a reply sent twice": lambda run: run.outputs["outbound"].append(run.outputs["outbound"][0]),
    "another text": lambda run: run.outputs["outbound"][0].update(text="Sorry, something went wrong."),
    "another contact": lambda run: run.outputs["outbound"][0].update(contact=READ.contact),
    "a lost audit": lambda run: run.outputs["audit"].pop(),
    "a blocked turn": lambda run: run.outputs["audit"][0].update(status="POST_GATE_BLOCKED"),
    "a stray turn": lambda run: run.outputs["audit"].append({"turn": "m1", "status": "SENT", "reason": None}),
    "a dead letter": lambda run: run.outputs["dead-letter"].append({"turn": None}),
    "a skipped read": lambda run: run.calls["m4"].remove("find_slots"),
    "an action run twice": lambda run: run.calls["m9"].append("book"),
    "a prompt with no history": lambda run: run.calls.update(m0=[checks.MODEL_WITHOUT_HISTORY]),
}


@pytest.mark.parametrize("spoil", SPOILERS.values(), ids=SPOILERS)
def test_wrong_outputs_void_a_run(run, spoil):
    spoil(run)
    with pytest.raises(VoidRun):
        run.check()


def test_a_replayed_lap_is_counted_and_voids_nothing(run):
    run.calls["m4"] *= 2
    assert run.check() == 3


def test_timed_out_turns_are_counted(run):
    run.outputs["audit"][0].update(status="FAILED", reason="TIMED_OUT")
    with pytest.raises(checks.TimedOut) as raised:
        run.check()
    assert raised.value.turns == 1


def test_a_turn_under_way_may_be_unfinished_but_not_wrong(run):
    run.outputs["audit"].pop()
    run.check([QUESTION, READ], under_way=[ACTION, Turn("t1", workload.phone(1))])
    run.outputs["outbound"][-1]["text"] = "Hello."
    with pytest.raises(VoidRun):
        run.check([QUESTION, READ], under_way=[ACTION])


@pytest.mark.parametrize("arrived", [["m0", "m4"], ["m0", "m4", "m9", "m9"]])
def test_the_plain_chain_must_deliver_each_turn_once(arrived):
    with pytest.raises(VoidRun):
        checks.plain(TURNS, {"outbound": as_values(*({"turn": turn} for turn in arrived))})


@pytest.mark.parametrize("each_second", [[10] * 10, [300] * 5 + [0] * 5])
def test_a_campaign_that_crawls_or_stops_is_not_draining(each_second):
    assert is_draining([100] * 10, 100)
    assert not is_draining(each_second, 100)


def test_a_route_has_every_lap_of_an_action_once_and_in_order():
    log = [{"kind": "received"}, {"ticket": "a"}, {"kind": "result"}, {"ticket": "b"}, {"ticket": "b"}]
    records = {topic: [{"ticket": "b"}] for topic in routes.PASSED}
    records |= {"contact-log": log, "pre-gates": [log[1], log[3]], "agent": [log[1], log[1], log[3]]}
    key = f"default/{ACTION.contact}".encode()
    written = {topic: Written([(key, value) for value in as_values(*records[topic])], 0) for topic in records}
    [route] = routes.of([ACTION], written)
    assert " ".join(topic for topic, _ in route) == (
        "contact-log pre-gates agent contact-log contact-log "
        "pre-gates agent compose verify post-gates contact-log outbound"
    )


def test_the_turns_are_varied_and_one_in_five_calls_a_tool():
    turns = Turns(1000).take(1000)
    scripts = [script(turn.id) for turn in turns]
    assert [sum(each.tool == tool for each in scripts) for tool in ("find_slots", "book")] == [100, 100]
    assert len({each.reply for each in scripts}) > 990
    assert 140 < sum(len(each.reply) for each in scripts) / len(scripts) < 160
    assert (
        len({canonical(turn.contact.removeprefix("+1"), "US") for turn in turns} & {t.contact for t in turns}) == 1000
    )


def test_a_percentile_is_by_nearest_rank():
    assert [percentile(range(200, 0, -1), percent) for percent in (50, 99)] == [100, 198]
