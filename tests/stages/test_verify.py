import pytest

from tests.support.records import decide, event, message
from tests.support.world import Http, calls

JUDGE = {"verifier": {"judge": True}}


def test_a_figure_needs_a_source_and_the_models_own_words_are_none(play, world, tmp_path):
    (tmp_path / "truth.md").write_text("\ufeffA cleaning costs $1,200.00.", encoding="utf-8")
    world.tools = {"stock": [{"count": 17}]}
    world.model = {
        "m1": [calls("stock"), "It is $1200 for the three of you, and 17 are left."],
        "m2": ["Yes, 17 are left, at the 15% that staff gave you."],
        "m3": [calls("stock", n=40), "There are 40 left."],
    }
    events = (
        message("m1", "For 3?"),
        event("sent", text="You get 15% off."),
        message("m2"),
        message("m3"),
        decide("m3/1"),
    )

    outputs = play(*events, tools={"stock": {"reads": True}}, gates={"facts": {"source_of_truth": "truth.md"}})

    found = {(r["review"], r["reason"], r["shown"]["span"]) for r in outputs["review"]}
    assert found == {("m3/1", "UNSOURCED_FACT", "40")}
    assert outputs.endings == ["m1 SENT", "m2 SENT", "m3 SENT"]
    assert "A cleaning costs" in world.prompts["m1"][0].body["messages"][0]["content"]


def test_a_redraft_outranks_a_review_and_the_persona_reaches_the_agent_and_the_judge(play, world, tmp_path):
    (tmp_path / "voice.md").write_text("Blunt and warm.")
    world.model = {"m1": ["Valued customer, let's delve in.", "Hello, valued  customer."]}

    outputs = play(message("m1"), gates={**JUDGE, "voice": {"persona": "voice.md", "avoid": ["valued customer"]}})

    [review] = outputs["review"]
    assert (review["reason"], review["shown"]["text"]) == ("OFF_VOICE", "Hello, valued  customer.")
    assert all("Blunt and warm." in str(world.prompts[name][0].body) for name in ("m1", "verifier m1"))


@pytest.mark.parametrize(
    ("answer", "result"),
    [
        ('```json\n{"pass": true, "reason": null}\n```', "m1 SENT"),
        ('{"pass": false, "reason": "Off the point."}', "m1 POST_GATE_BLOCKED VERIFIER_FAILED"),
        ('{"pass": false, "off_voice": true}', "OFF_VOICE"),
        ('Sure! {"pass": true}', "JUDGE_UNAVAILABLE"),
        (Http(400), "JUDGE_UNAVAILABLE"),
    ],
)
def test_what_the_judges_answer_means(play, world, answer, result):
    world.model = {"verifier m1": [answer]}
    outputs = play(message("m1"), gates=JUDGE)
    assert outputs.endings + [review["reason"] for review in outputs["review"]] == [result]


def test_a_judge_that_passes_cannot_overrule_a_post_gate(play, world):
    world.model = {"m1": ["Your refund has been issued."]}
    assert play(message("m1"), gates=JUDGE).endings == ["m1 POST_GATE_BLOCKED UNVERIFIED_REFUND_CLAIM"]


def test_no_record_quotes_a_card_number_or_a_key(play, world, monkeypatch):
    monkeypatch.setenv("CRM", "plain-looking-words")
    world.model = {"m1": ["I've charged 4111-1111-1111-1111 with Plain-Looking-Words."]}

    outputs = play(message("m1"), tools={"pay": {"headers": {"Authorization": "Bearer ${CRM}"}}})

    assert outputs.endings == ["m1 POST_GATE_BLOCKED SENSITIVE_DATA"]
    assert "UNVERIFIED_PAYMENT_CLAIM" in (written := str(outputs.topics))
    assert "4111-" not in written and "looking" not in written.lower()
