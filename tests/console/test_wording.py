import ast
import json
import re
from pathlib import Path
from typing import get_args

import pytest

from schemas.outputs import Review, Status
from schemas.policy.targets import Method
from tests.notifier.support import gate, red
from turngate.reviews import reasons
from turngate.reviews.console import marking, wording

ROOT = Path(__file__).parents[2]


def marked(pieces):
    return "".join(f"[{piece}]" if is_marked else piece for piece, is_marked in pieces)


def test_every_built_in_reason_has_plain_words():
    files = [
        path for folder in ("gates", "streams") for path in (ROOT / folder).rglob("*.py") if "hosts" not in path.parts
    ]
    nodes = (node for path in files for node in ast.walk(ast.parse(path.read_text())))
    texts = {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    codes = {text for text in texts if re.fullmatch(r"[A-Z]{2,}(_[A-Z]+)+|[A-Z]{5,}", text)}
    assert codes - {*get_args(Status), *get_args(get_args(Method)[0])} == reasons.REASONS.keys()
    assert reasons.plain("UNVERIFIED_REFUND_CLAIM") == "It makes a claim (refund) that no tool confirmed"


@pytest.mark.parametrize("refused", ["TOO_LONG: Cut it (twice).", "Cut it (twice). (TOO_LONG)"])
def test_a_refusal_of_any_release_is_put_in_words(refused):
    assert reasons.refusal(refused) == "The reply is too long. Cut it (twice)."


def test_an_approval_by_an_earlier_release_is_neither_called_a_success_nor_awaited():
    result = wording.result(Review.model_validate_json(json.dumps(red(status="approved"))))
    assert (result.tone, result.badge) == ("", "result not recorded")


def test_another_message_in_an_approved_replys_place_is_no_success():
    closed = red(kind="reply", status="approved", shown={"text": "It is $60."}, outcome={"sent": "Ask our staff."})
    result = wording.result(Review.model_validate_json(json.dumps(closed)))
    assert (result.tone, result.badge) == ("bad", "not sent")


def test_a_gate_whose_steps_failed_warns_that_some_may_have_run():
    closed = gate(status="approved", outcome={"call": "failed", "reason": "TOOL_FAILED"})
    assert "may have run" in wording.result(Review.model_validate_json(json.dumps(closed))).sentence


def test_an_invisible_character_in_an_argument_is_spelt_out():
    assert wording.exact("12\u202e34\nnext") == "12\\u202e34\nnext"


@pytest.mark.parametrize(
    ("spans", "expected"),
    [
        (["you're booked"], "So [you’re BOOKED] now"),
        (["$190"], "The ﬁnal fee is [$1\u200b90]."),
        (["free parking (x+"], "[Free\n  parking (x+]"),
        (["$19", "$7", ""], "[$19], not $190 or $19.50. [$19] and [$7]."),
    ],
)
def test_every_span_is_found_in_the_draft_as_it_was_written(spans, expected):
    assert marked(marking.spans(re.sub(r"[][]", "", expected), spans)) == expected


@pytest.mark.parametrize(
    ("expected", "other"),
    [
        ("DE8900[1]", "DE89000"),
        ("1[15]0", "1510"),
        ("1510[0]", "1510"),
        ("Acme [Dental ]Lab", "Acme Lab"),
        ("same", "same"),
    ],
)
def test_the_characters_that_changed_are_marked(expected, other):
    assert marked(marking.changes(re.sub(r"[][]", "", expected), other)) == expected
