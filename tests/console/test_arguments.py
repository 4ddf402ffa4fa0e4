import pytest

from schemas.policy.tools import Tool
from turngate.reviews.console.arguments import Form, as_typed

PROPERTIES = {
    "amount": {"type": "number"},
    "count": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
    "gift": {"type": "boolean"},
    "zip": {"type": "string"},
    "tags": {"type": "array", "items": {"type": "string"}},
    "to": {"$ref": "#/$defs/place"},
}
PLACE = {
    "type": "object",
    "properties": {"city": {"type": "string"}, "floor": {"type": "integer"}},
    "required": ["city"],
}
TOOL = Tool(
    parameters={"properties": PROPERTIES, "required": ["amount"], "$defs": {"place": PLACE}}, bind={"who": "tenant"}
)


def read(arguments, tool=TOOL, **typed):
    form = Form(arguments, tool, {f"argument/{name.replace('__', '/')}": text for name, text in typed.items()})
    return form.read() or {field.label: field.error for field in form.fields if field.error}


@pytest.mark.parametrize(
    ("typed", "number"),
    [("40", 40), (" 40.50 ", 40.5), ("-3", -3), (".5", 0.5), ("1.234", 1.234), ("9" * 30, 10**30 - 1)],
)
def test_a_number_is_read_exactly(typed, number):
    assert repr(read({"amount": 85}, amount=typed)) == repr({"amount": number})


@pytest.mark.parametrize(
    "typed", ["$40", "40 EUR", "1,200", "40,50", "1.200", "4 0", "4e1", "NaN", "٤٠", "4_0", "40k", "0." + "1" * 30, ""]
)
def test_a_number_that_could_be_misread_is_never_guessed(typed):
    assert list(read({"amount": 85}, amount=typed)) == ["Amount"]


def test_each_error_is_beside_its_field():
    errors = read({"amount": 85, "to": {"city": "Bonn"}}, count="1.5", to__city="", to__floor="top")
    assert sorted(errors) == ["Count", "To › City", "To › Floor"]
    assert errors["Count"].startswith("1.5 is not")


def test_values_take_the_schemas_types_and_a_bound_one_cannot_be_changed():
    typed = {"zip": "01234", "gift": "true", "tags": "a\n\n b", "to__city": "Bonn", "count": "2", "who": "other"}
    edited = {"zip": "01234", "gift": True, "tags": ["a", "b"], "to": {"city": "Bonn"}, "count": 2}
    assert read({"amount": 85, "who": "acme"}, **typed) == {"amount": 85, "who": "acme", **edited}


def test_with_no_schema_the_values_give_the_form_and_untouched_ones_stay_as_they_are():
    odd = {"a/b\n": " x\r\ny ", "big": 1e300, "none": None, "empty": "", "rows": [{"n": 1}], "deep": {"e": {}, "l": []}}
    arguments = {**odd, "id": "007", "n": 1}
    assert Form(arguments, None, as_typed(arguments, arguments, None)).read() == arguments
    assert read(arguments, None, id="008", n="2", rows='[{"n": 2}]') == {**odd, "id": "008", "n": 2, "rows": [{"n": 2}]}
    assert list(read(arguments, None, rows="[{")) == ["Rows"]
