import asyncio
from itertools import count

import pytest

from tests.notifier.stand_in import Refusal
from tests.notifier.support import ACME_DESK, FINANCE, FRONT_DESK, NO, STRANGER, YES, awaited, gate, red
from turngate.reviews.notifier.presses import CHANGED, HINT, NOT_YOURS


async def announced(rig, stand_in, record, user=FINANCE):
    rig.write(record)
    await rig.all_told()
    return stand_in.chats[user][-1]


async def answer_to(rig, stand_in, user, act):
    before = len(stand_in.chats[user])
    act()
    await rig.until(lambda: len(stand_in.chats[user]) > before)
    return stand_in.chats[user][-1]


def made(rig):
    return [(each.review, each.reviewer, each.decision, each.reason) for each in rig.decisions]


@awaited
async def test_the_first_press_decides_under_the_policys_name_and_the_second_is_told_who_won(rig, stand_in):
    async with rig.running():
        message = await announced(rig, stand_in, red())
        queries = [stand_in.press(FINANCE, message, NO), stand_in.press(FRONT_DESK, message, YES)]
        await rig.until(lambda: len(stand_in.chats[FINANCE]) == len(stand_in.chats[FRONT_DESK]) == 2)
        await rig.until(lambda: sorted(stand_in.answered) == sorted(queries))
    assert made(rig)[0] == ("m1/1", "finance", "reject", None)
    assert stand_in.texts(FINANCE)[1] == "m1/1 is rejected."
    assert stand_in.texts(FRONT_DESK)[1] == "m1/1 was already rejected by finance. Nothing changed."


@awaited
async def test_presses_by_a_stranger_another_tenants_reviewer_or_anyone_but_the_owner_do_nothing(rig, stand_in):
    async with rig.running():
        action, owned = await announced(rig, stand_in, red()), await announced(rig, stand_in, gate())
        stand_in.press(STRANGER, action, YES)
        stand_in.write(STRANGER, "/start")
        for user, message in ((ACME_DESK, action), (FRONT_DESK, owned)):
            answer = await answer_to(rig, stand_in, user, lambda u=user, m=message: stand_in.press(u, m, YES))
            assert answer["text"] == NOT_YOURS
    assert rig.decisions == []
    assert [entry["telegram_id"] for entry in rig.logs if entry["event"] == "not a reviewer"] == [STRANGER] * 2


@awaited
async def test_unknown_button_data_and_an_old_button_for_a_reused_id_do_nothing(rig, stand_in):
    async with rig.running():
        old = (await announced(rig, stand_in, red()))["reply_markup"]["inline_keyboard"][0][0]["callback_data"]
        rig.write(red(status="rejected"))
        message = await announced(rig, stand_in, red(opened_at="2026-04-02T10:00:00Z"))
        new = message["reply_markup"]["inline_keyboard"][0][0]["callback_data"]
        for data in (old, new.replace("approve", "edit"), "approve:", "😀"):
            answer = await answer_to(rig, stand_in, FINANCE, lambda data=data: stand_in.press_data(FINANCE, data))
            assert answer["text"] == NOT_YOURS
    assert rig.decisions == []


@awaited
async def test_rejecting_a_gate_asks_for_a_reason_which_counts_even_after_a_restart(rig, stand_in):
    async with rig.running():
        message = await announced(rig, stand_in, gate())
        prompt = await answer_to(rig, stand_in, FINANCE, lambda: stand_in.press(FINANCE, message, NO))
        await rig.until(lambda: not stand_in.updates)
    assert prompt["reply_markup"] == {"force_reply": True}
    async with rig.running():
        for text, to in (("/start", prompt), ("", prompt), ("Too much", message), ("Too much", None)):
            answer = await answer_to(rig, stand_in, FINANCE, lambda text=text, to=to: stand_in.write(FINANCE, text, to))
            assert answer["text"] == HINT
        answer = await answer_to(rig, stand_in, FINANCE, lambda: stand_in.write(FINANCE, "It should be 90", prompt))
    assert made(rig) == [("t1/1", "finance", "reject", "It should be 90")]
    assert answer["text"] == "t1/1 is rejected."


@awaited
async def test_a_press_is_not_confirmed_until_its_decision_is_published(rig, stand_in):
    rig.publishing.clear()
    async with rig.running():
        query = stand_in.press(FINANCE, await announced(rig, stand_in, red()), YES)
        await rig.until(lambda: stand_in.answered)
        await asyncio.sleep(0.1)
    assert (len(stand_in.updates), rig.decisions) == (1, [])
    stand_in.expired.add(query)
    rig.publishing.set()
    async with rig.running():
        await rig.until(lambda: not stand_in.updates and "m1/1 is approved." in stand_in.texts(FINANCE))
    assert made(rig) == [("m1/1", "finance", "approve", None)]


@awaited
async def test_a_409_is_logged_and_polling_goes_on(rig, stand_in):
    stand_in.failures["getUpdates"] = [Refusal(409, "Conflict: terminated by other getUpdates request")] * 2
    async with rig.running():
        stand_in.press(FINANCE, await announced(rig, stand_in, red()), YES)
        await rig.until(lambda: rig.decisions)
    assert sum("409: Conflict" in entry.get("why", "") for entry in rig.logs) == 2


@awaited
async def test_a_throttled_chat_holds_up_nobody_elses_press(rig, stand_in):
    async with rig.running():
        first, second = await announced(rig, stand_in, red("m1")), await announced(rig, stand_in, red("m2"))
        stand_in.throttle(FINANCE, 600)
        stand_in.press(FINANCE, first, YES)
        await rig.until(lambda: 429 in stand_in.refused)
        answer = await answer_to(rig, stand_in, FRONT_DESK, lambda: stand_in.press(FRONT_DESK, second, YES))
    assert answer["text"] == "m2/1 is approved."


@awaited
async def test_a_press_counts_when_update_ids_start_again_lower_after_a_quiet_time(rig, stand_in):
    stand_in.poll_seconds = 0.05
    async with rig.running():
        message = await announced(rig, stand_in, red())
        await answer_to(rig, stand_in, FINANCE, lambda: stand_in.write(FINANCE, "/start"))
        polls = stand_in.polls
        await rig.until(lambda: stand_in.polls > polls + 1)
        stand_in.ids = count(5)
        stand_in.press(FINANCE, message, YES)
        await rig.until(lambda: rig.decisions)
    assert made(rig) == [("m1/1", "finance", "approve", None)]


@awaited
async def test_an_alert_is_announced_once_and_its_one_button_acknowledges_it(rig, stand_in):
    said = {"text": "I can't go on.", "history": [{"who": "customer", "text": "I can't go on."}]}
    alert = red(kind="alert", reason="SELF_HARM", shown=said)
    async with rig.running():
        message = await announced(rig, stand_in, alert)
        assert await announced(rig, stand_in, {**alert, "refused": "No."}) == message
        answer = await answer_to(rig, stand_in, FINANCE, lambda: stand_in.press(FINANCE, message, "Acknowledge"))
    assert (message["text"].count("I can't go on."), "waits" in message["text"]) == (1, False)
    assert [button["text"] for row in message["reply_markup"]["inline_keyboard"] for button in row] == ["Acknowledge"]
    assert (made(rig), answer["text"]) == ([("m1/1", "finance", "approve", None)], "m1/1 is acknowledged.")


SINCE = {"who": "customer", "text": "Do NOT send it", "since": True}


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"stale": True, "shown": {**red()["shown"], "history": [SINCE]}}, "customer: Do NOT send it"),
        ({"blocked_by": "HUMAN_TAKEOVER"}, "taken over"),
    ],
)
@awaited
async def test_yes_to_a_review_that_has_changed_shows_it_again_and_approves_nothing(rig, stand_in, change, said):
    async with rig.running():
        old = await announced(rig, stand_in, red())
        rig.write(red(**change))
        stand_in.press(FINANCE, old, YES)
        await rig.until(lambda: len(stand_in.chats[FINANCE]) == 3)
        _, answer, new = stand_in.chats[FINANCE]
        assert (rig.decisions, answer["text"], said in new["text"]) == ([], CHANGED, True)

        await answer_to(rig, stand_in, FINANCE, lambda: stand_in.press(FINANCE, new, YES))
    assert made(rig) == [("m1/1", "finance", "approve", None)]
