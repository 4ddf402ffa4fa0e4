import asyncio

import pytest

from tests.notifier.stand_in import TOKEN, Refusal
from tests.notifier.support import ACME_DESK, FINANCE, FRONT_DESK, awaited, gate, item, red


def hooked(stand_in):
    return [hook["event"]["data"].get("review", "summary") for hook in stand_in.hooks]


@awaited
async def test_each_reviewer_hears_only_of_the_urgent_reviews_that_they_may_decide(rig, stand_in):
    async with rig.running():
        rig.write(red("m1"), red("m2", tenant="acme"), red("yellow", urgency="queue"), gate("t1"))
        await rig.all_told()

    def heard(user):
        return [turn for text in stand_in.texts(user) for turn in ("m1", "m2", "yellow", "t1") if f"{turn}/1" in text]

    assert [heard(FRONT_DESK), heard(FINANCE), heard(ACME_DESK)] == [["m1", "m2"], ["m1", "m2", "t1"], ["m2"]]
    assert hooked(stand_in) == ["m1/1", "m2/1", "t1/1"]
    assert stand_in.texts(FRONT_DESK)[0].endswith(f"https://console.example/reviews/{item(red('m1')).handle}")


@awaited
async def test_rewrites_and_closed_reviews_are_not_announced_even_across_a_restart(rig, stand_in):
    rig.write(red("closed"), red("m1"), red("closed", status="approved"))
    async with rig.running():
        await rig.all_told()
        rig.write(red("m1", stale=True))
        await rig.all_told()
    rig.write(red("m1", refused="TOO_LONG"), red("m2"))
    async with rig.running():
        await rig.all_told()
    assert hooked(stand_in) == ["m1/1", "m2/1"]
    assert len(stand_in.chats[FRONT_DESK]) == 2


@awaited
async def test_a_rewrite_is_announced_if_compaction_took_the_opening_and_junk_is_skipped(rig, stand_in):
    rig.write({"text": "Refund me"}, red("m1", stale=True))
    async with rig.running():
        await rig.all_told()
    assert hooked(stand_in) == ["m1/1"]
    assert "has written again" in stand_in.texts(FRONT_DESK)[0]


@awaited
async def test_a_long_draft_arrives_whole_as_plain_text_with_the_buttons_on_its_last_part(rig, stand_in):
    async with rig.running():
        rig.write(red("x" * 256, kind="reply", shown={"text": "😀" * 5000}))
        await rig.all_told()
    parts = stand_in.chats[FRONT_DESK]
    assert "".join(stand_in.texts(FRONT_DESK)).count("😀") == 5000
    assert ["reply_markup" in part for part in parts] == [False] * (len(parts) - 1) + [True]
    assert all(part["link_preview_options"]["is_disabled"] and "parse_mode" not in part for part in parts)
    assert stand_in.refused == []


@awaited
async def test_a_429_is_waited_out_with_no_call_in_between(rig, stand_in):
    stand_in.throttle(FRONT_DESK, 1)
    async with rig.running():
        rig.write(red())
        await rig.all_told()
    assert stand_in.refused == [429]
    assert len(stand_in.chats[FRONT_DESK]) == 1


@pytest.mark.parametrize("code", [403, 400])
@awaited
async def test_an_unreachable_reviewer_holds_up_nobody_and_catches_up_later(rig, stand_in, code):
    stand_in.users.remove(FRONT_DESK)
    stand_in.blocked = {FRONT_DESK} if code == 403 else set()
    async with rig.running():
        rig.write(red("m1"), red("m2"))
        await rig.all_told(FRONT_DESK)
        await rig.until(lambda: code in stand_in.refused)
        assert len(stand_in.chats[FINANCE]) == 2
    rig.write(red("m1", status="rejected"))
    stand_in.users.add(FRONT_DESK)
    stand_in.blocked.clear()
    async with rig.running():
        await rig.all_told()
    assert ["m2/1" in text for text in stand_in.texts(FRONT_DESK)] == [True]
    assert len(stand_in.chats[FINANCE]) == 2


@awaited
async def test_an_outage_is_retried_and_an_error_that_repeats_the_url_is_logged_without_the_token(rig, stand_in):
    stand_in.failures["sendMessage"] = [Refusal(502, f"No route for /bot{TOKEN}/sendMessage")] * 3
    async with rig.running():
        rig.write(gate())
        await rig.all_told()
    assert len(stand_in.chats[FINANCE]) == 1
    assert sum("/bot4242:<token>/" in entry.get("why", "") for entry in rig.logs) == 3


@awaited
async def test_a_review_that_the_webhook_always_refuses_holds_up_no_other_and_stays_owed(rig, stand_in):
    stand_in.hook_status = lambda event: 413 if event["data"]["review"] == "big/1" else 204
    async with rig.running():
        rig.write(red("m1"), red("big"), red("m2"))
        await rig.all_told("webhook")
        await rig.until(lambda: len(stand_in.hooks) == 2)
        await asyncio.sleep(0.1)
    assert hooked(stand_in) == ["m1/1", "m2/1"]
    assert rig.saved["webhook"] == {0: 1}


@awaited
async def test_a_summary_counts_only_what_its_reader_may_see_and_tells_an_owner(rig, stand_in):
    rig.write(*[red(f"a{n}", tenant="acme") for n in range(40)], *[red(f"d{n}") for n in range(60)])
    rig.write(*[gate(f"t{n}") for n in range(15)], red("d0", status="withdrawn"))
    async with rig.running():
        await rig.all_told()
    (acme,), (desk,), (finance,) = (stand_in.texts(user) for user in (ACME_DESK, FRONT_DESK, FINANCE))
    assert "40 × acme, APPROVAL_REQUIRED" in acme and "default" not in acme
    assert "59 × default, APPROVAL_REQUIRED" in desk and "PERMANENT_GATE" not in desk
    assert finance.startswith("Waiting on you: 15")
    (hook,) = stand_in.hooks
    assert (hook["event"]["type"], hook["event"]["data"]["count"]) == ("review.summary", 114)
    assert {"tenant": "default", "reason": "PERMANENT_GATE", "owner": "finance", "count": 15} in (
        hook["event"]["data"]["groups"]
    )


@awaited
async def test_an_escalation_is_announced_once_and_an_outcome_or_an_erasure_is_not(rig, stand_in):
    late = {"escalated_at": "2026-03-02T10:30:00Z"}
    async with rig.running():
        rig.write(red("m1"), red("m2", urgency="queue"))
        await rig.all_told()
        rig.write(red("m1", **late), red("m2", **late))
        await rig.all_told()
    rig.write(red("m1", stale=True, **late), red("m2", status="approved", **late))
    rig.write(red("m2", status="approved", outcome={"call": "ok"}), red("m2", status="approved", erased=True, shown={}))
    async with rig.running():
        await rig.all_told()

    assert [hook["event"]["type"] for hook in stand_in.hooks] == ["review.opened", *["review.escalated"] * 2]
    assert len({hook["headers"]["webhook-id"] for hook in stand_in.hooks}) == 3
    assert [each["text"] for each in stand_in.channel] == ["Urgent review", *["Urgent review, still unanswered"] * 2]
    assert len(stand_in.chats[FRONT_DESK]) == 3
