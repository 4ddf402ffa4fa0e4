"""No text makes a gate raise, and no text makes one slow."""

import random
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gates import registry, runner
from gates.inbound.keywords import keyword_of
from streams.stages.compose import fit
from tests.support.build import call, lap, policy

POLICY = policy(
    tools={
        "book": {"proves": ["booking", "payment"]},
        "cancel": {"proves": ["cancellation"]},
        "find": {"reads": True, "proves": ["booking"]},
    },
    gates={
        "facts": {},
        "voice": {"avoid": ["valued customer"]},
        "banned_phrases": {"phrases": ["a a b", "100% off"]},
        "claims": {"phrases": {"shipment": ["on its way"]}},
        "length": {"max_sms_segments": 2},
    },
)
WORDS = "I've|you're|booked|has been|not|if|and|but|cancelled|refund|shall I|book|stop|texting|me|don't|sorry|leverage"
WORDS += "|ya|quedó|su|cité|já|foi|seu|j'ai|est|votre|été|habe|ich|ist|Ihr|gebucht|und|İ|ſat|1.250,00|14 h|4. Mai"
FIGURES = "Friday|March|3rd|at|2|PM|14:30|2026-02-30|31/13|$|1,200.50|%|twenty|thousand|4111|0|٣|²|1e999|9999999999"
MARKS = "*|**|_|`|[|](|http://a|{|\"|'|<think>|#|>|-|.|,|?|:|@|sk-|eyJ|A_|a|\n|\t|\x00|\u200b|\u0301\u0316|ﷺ|😀|好"
PIECES = f"{WORDS}|{FIGURES}|{MARKS}".split("|")
TEXTS = st.one_of(
    st.text(),
    st.lists(st.sampled_from([*PIECES, *[" "] * 30])).map("".join),
    st.lists(st.sampled_from(PIECES)).map(" ".join),
)
VALUES = st.recursive(
    st.one_of(st.none(), st.booleans(), st.integers(), st.floats(allow_nan=False, allow_infinity=False), TEXTS),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["id", "date", "time", "amount", "status"]), inner)
    ),
    max_leaves=5,
)


def every_gate(text, channel="sms", result=None, outcome="ok"):
    keyword_of(text, POLICY)
    made = call("find", result=result), call("book", outcome, result, day="Friday")
    asked = lap(fit(text, channel), *made, said=text, channel=channel)
    return list(runner.run(registry.at(POLICY, "verify", "post"), asked, POLICY))


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(
    TEXTS,
    st.sampled_from(["sms", "whatsapp", "telegram", "x", "chat"]),
    VALUES,
    st.sampled_from(["ok", "failed", "refused"]),
)
def test_no_text_makes_a_gate_raise(text, channel, result, outcome):
    assert [each.detail for each in every_gate(text, channel, result, outcome) if each.reason == "GATE_ERROR"] == []


def cpu_seconds(unit, length):
    """The least of two runs, each on a text that no cache has seen."""
    spent = []
    for more in range(2):
        text, started = unit * (length // len(unit) + more), time.thread_time()
        every_gate(text, result={"date": "2026-03-06", "amount": 5})
        spent.append(time.thread_time() - started)
    return min(spent)


@pytest.fixture(scope="module", autouse=True)
def _compiled():
    registry.warm_up()


def units(seed=7):
    chance = random.Random(seed)
    yield from (" ", "\n", "1 ", "1", "a", "a ", "\u0301\u0316", "*a ", "[", "I've booked it and ", "stop ", "a@", "A_")
    yield from ("ich habe ge", "Ihr Termin ist 1, ", "su cita ya ", "votre a été ", "your, ", "- a:\n", "A17 done ")
    yield from (chance.choice(["", " "]).join(chance.choices(PIECES, k=chance.randint(2, 6))) + " " for _ in range(12))


@pytest.mark.parametrize("unit", list(units()), ids=ascii)
def test_gate_time_grows_linearly_with_the_text(unit):
    """A ratio of this thread's own CPU time, which other load doesn't move. Linear is 16, and quadratic 256."""
    assert cpu_seconds(unit, 20_000) < 48 * cpu_seconds(unit, 1250)
