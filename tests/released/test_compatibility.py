"""The comparison notices what breaks a program, and allows what does not."""

import pytest

from tests.released import surface
from tests.released.compatibility import breaks
from tests.released.schemas import Section

TEXT, COUNT, NULL = {"type": "string"}, {"type": "integer"}, {"type": "null"}
JSON = {"$ref": "#/json"}
DOCUMENT = {
    "text": TEXT,
    "json": {
        "anyOf": [
            *({"type": name} for name in ("null", "boolean", "number", "string")),
            {"type": "array", "items": JSON},
            {"type": "object", "additionalProperties": JSON},
        ]
    },
}


def one_of(*values):
    return TEXT | {"enum": list(values)}


def having(*required, **properties):
    return {"type": "object", "properties": properties, "required": required}


def compare(direction, before, after):
    def of(schema):
        section = Section(DOCUMENT, is_input=direction == "input")
        section.add("body", schema)
        return {f"{direction}: x": section.items}

    return breaks(surface.load(surface.dump(of(before))), of(after))


@pytest.mark.parametrize(
    ("direction", "before", "after"),
    [
        ("input", TEXT, {"$ref": "#/text"}),
        ("input", {}, JSON),
        ("input", COUNT, {"type": "number"}),
        ("input", one_of("a"), one_of("a", "b")),
        ("input", one_of("a"), TEXT),
        ("input", COUNT | {"maximum": 5}, COUNT | {"maximum": 6}),
        ("input", having("a", a=TEXT), having(a=TEXT, b=TEXT)),
        ("input", having(a=TEXT), having(a=TEXT, b=having("c", c=TEXT))),
        ("output", TEXT, one_of("a")),
        ("output", {"type": "object"}, having("a", a=TEXT)),
        ("output", {"type": "object", "additionalProperties": TEXT}, having(a=TEXT)),
        ("output", having(a=TEXT), having("a", "b", a=TEXT, b=TEXT)),
    ],
)
def test_a_harmless_change_is_allowed(direction, before, after):
    assert compare(direction, before, after) == []


@pytest.mark.parametrize(
    ("direction", "before", "after", "fault"),
    [
        ("input", having(a=TEXT), having(), "body.a is gone"),
        ("input", having(a=TEXT), having("a", a=TEXT), "body.a is newly required"),
        ("input", having(a=TEXT), having("b", a=TEXT, b=TEXT), "body.b is newly required"),
        ("input", having(), having() | {"additionalProperties": False}, "allows other fields"),
        ("input", one_of("a", "b"), one_of("a"), 'lost = "b"'),
        ("input", TEXT, one_of("a"), "lost string"),
        ("input", {"anyOf": [TEXT, NULL]}, TEXT, "lost null"),
        ("input", COUNT | {"default": 1}, COUNT | {"default": 2}, "lost default 1"),
        ("input", COUNT | {"maximum": 5}, COUNT | {"maximum": 4}, "lost maximum 5"),
        ("input", COUNT | {"minimum": 5}, COUNT | {"minimum": 6}, "lost minimum 5"),
        ("output", having(a=TEXT), having(), "body.a is gone"),
        ("output", having("a", a=TEXT), having(a=TEXT), "body.a may now be absent"),
        ("output", COUNT, {"type": "number"}, "was integer, and is number"),
        ("output", TEXT, {"anyOf": [TEXT, NULL]}, "is null or string"),
        ("output", one_of("a", "b"), one_of("a", "c"), 'lost = "b"'),
    ],
)
def test_a_breaking_change_is_named(direction, before, after, fault):
    (found,) = compare(direction, before, after)
    assert fault in found
