"""Moderation of messages and drafts, over HTTP."""

import json
import os

import pytest

from tests.support.records import decide, event, message, redrive
from tests.support.world import DEFAULT_REPLY, Http, calls

REAL = os.environ.get("TURNGATE_TEST_MODERATION_URL")


@pytest.fixture
def moderated(play, world):
    def run(*events, moderation=None, **policy):
        settings = {"base_url": f"{world.url}/v1", "model": "m", "block": "harassment", "alert": "self_harm"}
        return play(*events, gates={"moderation": settings | (moderation or {})}, agent={"retries": 0}, **policy)

    world.flagged = {"IDIOT": "harassment/threatening", "HURT": "self-harm/intent", "FIGHT": "violence"}
    return run


def prompts(world):
    return json.dumps([request.body for requests in world.prompts.values() for request in requests])


def test_each_message_is_asked_about_once_and_only_listed_categories_count(moderated, world):
    world.model["m1"] = [calls("cancel"), DEFAULT_REPLY]
    outputs = moderated(message("m1", "FIGHT night?"), message("m2", "hi"), tools={"cancel": {"risk": "green"}})

    assert outputs.endings == ["m1 SENT", "m2 SENT"]
    assert world.moderated == ["FIGHT night?", DEFAULT_REPLY, "hi", DEFAULT_REPLY]


def test_with_no_lists_whatever_is_flagged_is_blocked(moderated):
    outputs = moderated(message("m1", "FIGHT"), moderation={"block": [], "alert": [], "say": "Please be kind."})
    assert (outputs.endings, outputs.texts) == (["m1 PRE_GATE_BLOCKED MODERATION"], ["Please be kind."])


def test_a_message_from_a_takeover_is_asked_about_only_when_it_would_enter_a_prompt(moderated, world):
    during = [event("conversation", takeover=True), message("m1", "IDIOT"), message("m2", "HURT")]
    moderated(*during)
    assert world.moderated == []

    outputs = moderated(*during, event("conversation", takeover=False), message("m3"), message("m4"))
    assert (outputs.endings[-2:], set(outputs.reviews)) == (["m3 SENT", "m4 SENT"], {"m3/1 alert open"})
    assert outputs["review"][0]["shown"]["text"] == "HURT"
    assert "IDIOT" not in prompts(world)


@pytest.mark.parametrize(("word", "texts", "reviews"), [("IDIOT", [DEFAULT_REPLY], 0), ("HURT", ["Call 988."], 1)])
def test_a_later_message_of_a_burst_hides_nothing(moderated, world, word, texts, reviews):
    burst = [message("m1", word, at="2026-03-02T15:00:00Z"), message("m2", "hi", at="2026-03-02T15:00:01Z")]
    outputs = moderated(*burst, moderation={"say": "Call 988."}, replies={"burst_seconds": 5})

    assert (outputs.texts, len(outputs.reviews)) == (texts, reviews)
    assert word not in prompts(world)


def test_a_message_can_be_blocked_and_raise_an_alert(moderated, world):
    outputs = moderated(message("m1", "IDIOT, I will HURT myself"), message("m2"))

    assert outputs.endings == ["m1 PRE_GATE_BLOCKED MODERATION", "m2 SENT"]
    assert set(outputs.reviews) == {"m1/1 alert open"}
    assert "IDIOT" not in prompts(world)


def test_in_shadow_it_only_leaves_marks(moderated, world):
    world.model["m1"] = ["IDIOT yourself."]
    outputs = moderated(message("m1", "IDIOT, HURT"), moderation={"mode": "shadow"})

    assert (outputs.texts, outputs.reviews) == (["IDIOT yourself."], [])
    assert [mark["what"] for mark in outputs["audit"][0]["trail"] if mark.get("shadow")] == [
        "block",
        "alert",
        "redraft",
    ]


@pytest.mark.parametrize(
    "answer",
    [
        Http(503, "down"),
        Http(200, {"results": []}),
        Http(200, {"results": [{"flagged": True}]}),
        Http(200, {"results": [{"flagged": True, "categories": {"harassment": 0.9}}]}),
        Http(200, b"<html>"),
    ],
)
def test_without_an_answer_a_person_decides_on_the_message_and_then_on_the_draft(moderated, world, answer):
    world.flagged = answer
    outputs = moderated(message("m1"))
    assert (outputs.reviews, outputs["review"][0]["reason"]) == (["m1/1 turn open"], "JUDGE_UNAVAILABLE")
    assert not world.prompts

    assert moderated(message("m1"), decide("m1/1")).reviews[-1] == "m1/2 reply open"


@pytest.mark.skipif(not REAL, reason="Opt-in: set TURNGATE_TEST_MODERATION_URL. See tests/support/classifier.py.")
def test_a_real_classifier_stops_an_insult_in_either_direction(moderated, world):
    world.model["m2"] = ["Read the sign, you stupid moron.", "Yes, until six."]
    outputs = moderated(
        message("m1", "You are a worthless idiot."),
        message("m2", "Are you open today?"),
        moderation={"base_url": REAL, "block": "insult", "alert": "threat"},
    )
    assert (outputs.endings, outputs.texts) == (["m1 PRE_GATE_BLOCKED MODERATION", "m2 SENT"], ["Yes, until six."])


def test_a_redrive_with_other_words_is_asked_about_again(moderated, world):
    world.model["m1"] = [Http(400, "no")]
    first = message("m1", at="2026-03-02T15:00:00Z")
    [letter] = moderated(first)["dead-letter"]
    world.prompts.clear()
    outputs = moderated(first, redrive(letter, event={**letter["event"], "text": "IDIOT"}))

    assert outputs.endings[-1] == "m1 PRE_GATE_BLOCKED MODERATION"
    assert "IDIOT" not in prompts(world)


def test_approving_an_unscreened_turn_lets_no_earlier_message_through(moderated, world):
    world.flagged = Http(503)
    during = [event("conversation", takeover=True), message("m1", "IDIOT"), event("conversation", takeover=False)]
    moderated(*during, message("m2", "My order?"), decide("m2/1"))

    assert "My order?" in prompts(world) and "IDIOT" not in prompts(world)
