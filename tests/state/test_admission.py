import asyncio
from datetime import timedelta
from itertools import pairwise
from types import SimpleNamespace

from schemas import limits
from streams import intake
from streams.hosts.kafka.owner import Owner
from streams.hosts.kafka.settings import Settings
from streams.hosts.kafka.store import Checkpoint
from tests.support.records import PHONE, as_bytes, event, message, task
from tests.support.rig import Rig

TASKS = {"news": {"risk": "green", "purpose": "transactional"}}


def test_a_campaign_leaves_room_for_replies_and_waits_behind_them():
    rig = Rig(slots=4, tasks=TASKS)
    rig.publish(*(task(f"t{n}", "news", contact=f"reader-{n}") for n in range(5)))
    rig.publish(*(message(f"m{n}", contact=f"writer-{n}") for n in range(3)))
    assert rig.turns_in_the_ring == ["t0", "t1", "m0", "m1"]

    rig.restart()
    rig.answer("News.")
    assert rig.turns_in_the_ring == ["t1", "m0", "m1", "m2"]

    while rig.laps:
        rig.answer("Hello.")
    assert len(rig.outputs.texts) == 8
    assert rig.unfinished == []


def test_a_waiting_turn_is_enriched_when_it_is_admitted():
    rig = Rig(slots=1)
    rig.publish(message("m1", contact="ann"), message("m2", contact="bob"))
    rig.publish(event("contact", contact="bob", opted_out=True))
    rig.answer("Hello.")
    rig.answer()

    assert rig.outputs.endings == ["m1 SENT", "m2 PRE_GATE_BLOCKED CONTACT_OPTED_OUT"]


def test_a_flood_is_refused_past_the_limit_and_stop_still_works(monkeypatch):
    monkeypatch.setattr(limits, "WAITING_TURNS", 3)
    rig = Rig()
    rig.publish(*(message(f"m{n}") for n in range(5)), message("stop", "STOP"))

    assert rig.outputs.endings == ["m4 PRE_GATE_BLOCKED CAP_REACHED", "stop HANDLED"]


def test_every_record_stays_within_the_topics_limit():
    rig = Rig(tools={"find": {"reads": True, "proves": ["booking"]}}, agent={"max_steps": 100}, gates={"caps": []})
    big = "r" * (limits.RESULT_BYTES - 2)
    bulk = {"x": "d" * (limits.OBJECT_BYTES - 20)}
    for number in range(4):
        rig.publish(event("contact", attributes={f"a{number}": bulk["x"]}))
        rig.publish(message(f"m{number}", "é" * (limits.TEXT_BYTES // 2), metadata=bulk))
        assert len(rig.laps[0].value) < limits.RECORD_BYTES
        answer = rig.run_lap({"call": "find", "with": bulk}, reads={"find": [big]})
        assert len(answer) < limits.RECORD_BYTES
        rig.append(answer)

    assert set(rig.outputs.endings) == {f"m{number} FAILED TOO_LARGE" for number in range(4)}
    assert max(map(len, rig.store.records.values())) < limits.RECORD_BYTES
    assert (
        "attributes" in next(letter for letter in rig.outputs["dead-letter"] if letter["status"] == "INVALID")["detail"]
    )


def crowd(rig, size, name="news"):
    for number in range(size):
        entry = intake.read(as_bytes(task(f"t{number}", name, contact=f"reader-{number}")), {}, rig.now, rig.policies)
        rig.append(entry.encode())


def started_in(rig, seconds):
    before = len(rig.laps)
    for _ in range(seconds * 10):
        rig.wait(seconds=0.1)
    return len(rig.laps) - before


def test_tasks_start_at_the_set_pace_and_a_reply_at_once():
    rig = Rig(slots=1000, tasks_per_second=20, tasks=TASKS)
    crowd(rig, 200)
    assert len(rig.laps) <= 6
    assert started_in(rig, 3) == 60

    rig.publish(message("live"))
    assert "live" in rig.turns_in_the_ring


def test_a_tenants_flood_starts_at_its_set_pace_and_another_tenants_reply_at_once():
    rig = Rig(slots=1000, replies_per_second=10)
    for number in range(200):
        flood = message(f"m{number}", contact=f"writer-{number}", tenant="noisy")
        rig.append(intake.read(as_bytes(flood), {}, rig.now, rig.policies).encode())
    assert len(rig.laps) == 21
    assert rig.partition.needs_the_clock(rig.now)
    assert started_in(rig, 3) == 30

    rig.publish(message("live"), message("stop", "STOP", contact="writer-199", tenant="noisy"))
    assert "live" in rig.turns_in_the_ring
    assert rig.outputs.endings == ["stop HANDLED"]


def test_a_crowd_that_wakes_at_eight_holds_up_no_other_timer():
    hours = {"hours": {"from": "08:00", "to": "12:00", "applies_to": ["transactional"]}}
    rig = Rig(slots=1000, tasks=TASKS, gates=hours, replies={"burst_seconds": 5})
    crowd(rig, 100)
    while rig.laps:
        rig.answer()
    rig.bounds = (1000, 20)
    rig.restart()
    assert rig.partition.sleeping == 100
    rig.now += timedelta(hours=17)
    rig.publish(message("live"))
    ticks = rig.partition.due(rig.now + timedelta(seconds=5), 500)

    assert ticks[0].contact == PHONE
    assert len(ticks) <= 7


def test_a_flood_from_one_contact_takes_one_slot():
    rig = Rig(slots=2)
    for item in [*(message(f"m{number}") for number in range(1500)), message("other", contact="bob")]:
        rig.partition.apply(intake.read(as_bytes(item), {}, rig.now, rig.policies).encode(), rig.now)
    rig.commit()

    assert rig.turns_in_the_ring == ["m0", "other"]
    assert (rig.partition.waiting, rig.partition.held_back, len(rig.outputs["dead-letter"])) == (1000, 0, 499)


def test_a_backlog_in_one_partition_leaves_the_event_loop_to_the_others():
    rig = Rig()
    entries = (intake.read(as_bytes(message(f"m{number}")), {}, rig.now, rig.policies) for number in range(50))
    records = [SimpleNamespace(offset=offset, key=None, value=entry.encode()) for offset, entry in enumerate(entries)]
    owner, checkpoint = Owner(0, SimpleNamespace(settings=Settings()), None), Checkpoint(partitions=1)

    async def watch():
        applying, seen = asyncio.create_task(owner._apply(records, rig.partition, checkpoint)), [0]
        while not applying.done():
            await asyncio.sleep(0)
            seen.append(checkpoint.offset)
        return seen

    seen = asyncio.run(watch())
    assert seen[-1] == 50
    assert max(later - earlier for earlier, later in pairwise(seen)) <= 5
