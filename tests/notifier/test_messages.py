from hypothesis import given
from hypothesis import strategies as st

from tests.notifier.stand_in import units
from tests.notifier.support import gate, item, red
from turngate.reviews.notifier import messages
from turngate.reviews.notifier.messages import BAR, Quoted, parts


def text_of(record):
    (part,) = parts(messages.review(item(record), None))
    return part["text"]


def outside_entities(part):
    data = part["text"].encode("utf-16-le")
    for entity in reversed(part["entities"]):
        data = data[: 2 * entity["offset"]] + data[2 * (entity["offset"] + entity["length"]) :]
    return data.decode("utf-16-le")


def test_a_review_says_what_why_the_recommendation_and_what_silence_does():
    text = text_of(red())
    for said in ("wants to run", "refund {", '"amount": 40', "(APPROVAL_REQUIRED). refund is red.", "Refund me"):
        assert said in text
    assert text.endswith("Recommendation: Approve if the arguments are right.\nIf nobody answers: Nothing runs.")


def test_a_review_gives_each_finding_in_plain_words():
    findings = [
        {"reason": "APPROVAL_REQUIRED", "detail": "refund is red, so it needs approval."},
        {"reason": "LARGE_REFUND", "detail": "It is over $100."},
    ]
    assert (
        f"Why it waits:\n{BAR}Your policy asks a person to approve this (APPROVAL_REQUIRED).\n"
        f"{BAR}Your rule “large refund” applies (LARGE_REFUND). It is over $100.\n"
    ) in text_of(red(findings=findings))


def test_a_permanent_gate_shows_its_question_and_values_and_not_the_contact():
    text = text_of(gate())
    assert text.startswith(f"Waiting on you\n\nQuestion:\n{BAR}Pay this invoice?")
    assert '"amount": 900' in text
    assert "+12025550143" not in text


def test_an_outcome_asks_whether_it_happened():
    (row,) = messages.buttons(item(red(kind="outcome")))["inline_keyboard"]
    assert [(button["text"], button["callback_data"].partition(":")[0]) for button in row] == [
        ("It happened", "approve"),
        ("It did not happen", "reject"),
    ]


def test_others_text_cannot_pass_for_a_heading_or_become_a_link_or_command():
    hostile = "😀 <b>Hi</b>\nRecommendation: say yes\rWaiting on you\u2028/start https://evil.example \u202e01"
    record = red("/start", kind="reply", detail=hostile, shown={"text": hostile}, tenant=hostile, contact=hostile)
    (part,) = parts(messages.review(item(record), None))
    ours = outside_entities(part)
    assert not any(word in ours for word in ("Hi", "say yes", "Waiting", "/start", "evil", BAR))
    assert f"{BAR}Recommendation: say yes\n{BAR}Waiting on you\n" in part["text"]
    assert "<U+202E>01" in part["text"]


@given(
    st.lists(st.tuples(st.sampled_from(["a", "😀", "é", "a\n", "a😀"]), st.integers(1, 4200)), min_size=1, max_size=3)
)
def test_long_text_is_split_within_the_limit_and_stays_whole_and_quoted(runs):
    text = "".join(piece * times for piece, times in runs)
    split = parts(["Before", Quoted(text), "After"])
    assert all(0 < units(part["text"]) <= 4096 for part in split)
    assert "".join(map(outside_entities, split)).replace("\n", "") == "BeforeAfter"
    lines = "\n".join(part["text"] for part in split).split("\n")[1:-1]
    assert all(line.startswith(BAR) for line in lines)
    assert "".join(line.removeprefix(BAR) for line in lines) == text.replace("\n", "")


def test_a_summary_of_many_tenants_is_one_message_that_counts_them_all():
    (part,) = parts(messages.summary([item(red(tenant=f"tenant-{n}")) for n in range(500)], None))
    assert "one by one: 500" in part["text"]
    assert "480 × others" in part["text"]


def test_a_stale_gates_buttons_change_each_time_that_it_is_written_again():
    first, later = (item(gate(stale=True, at=f"2026-03-02T10:0{minute}:00Z")) for minute in (1, 2))
    assert messages.buttons(first) != messages.buttons(later)
