"""A screen may spare `re` a search, and must never change its answer."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gates.regex import Regex, screen

ATOMS = r"a b K ſ 1 \n . \w \W \d \s [^a] [a-c] [a&b] \b \B ^ $ \A \Z (?<=a) (?<!b) (a|b)\1"
WRAPPERS = "(?:%s)? (?:%s)+? (?:%s){2} (?:%s){,2} (?:%s){1,20} (?:%s)*+ (?>%s) (?=%s) (?!%s) (?i:%s) (?s:%s) (?m:%s)"
PATTERNS = st.recursive(
    st.sampled_from(ATOMS.split()),
    lambda inner: st.one_of(
        st.builds(str.__mod__, st.sampled_from(WRAPPERS.split()), inner),
        st.builds("{}{}".format, inner, inner),
        st.builds("(?:{}|{})".format, inner, inner),
    ),
    max_leaves=5,
)


@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(PATTERNS, st.lists(st.text("aabbAks1 &\n\r\x1cé\ud800", max_size=6), min_size=10))
def test_a_screen_lets_through_whatever_its_pattern_matches(source, texts):
    may_match = screen([source])
    assert [text for text in texts if re.search(source, text) and not may_match(text)] == []


@pytest.mark.parametrize(
    ("source", "text"),
    [(r"\b\d{3}-\d{2}\b", "1234-56"), (r"(?i)^stop$", "Don't stop"), (r"is (?=done|booked)", "It is late")],
)
def test_a_screen_stops_what_is_plainly_no_match(source, text):
    assert not screen([source])(text)


def test_a_pattern_that_is_too_large_to_screen_is_still_searched_for():
    assert Regex("b|(?:" * 6 + "a" + "){12}" * 6).search("b")
