"""checkrail's JSON Schema validator agrees with the `jsonschema` package."""

import json
from pathlib import Path
from typing import Any

import pytest
from jsonschema import Draft202012Validator

from checkrail import Policy

SCHEMAS: list[Any] = [
    False,
    {"type": "integer"},
    {"type": ["string", "null"]},
    {"enum": [1, "a", [1, 2], {"a": 1}]},
    {"const": {"b": "x", "a": 1.0}},
    {"minimum": 1, "exclusiveMaximum": 6},
    {"exclusiveMinimum": 1, "maximum": 6, "multipleOf": 0.5},
    {"minLength": 2, "maxLength": 2},
    {"pattern": "^[a-z]+\\d?$"},
    {"items": {"type": "number"}, "minItems": 1, "maxItems": 2},
    {"prefixItems": [{"const": 1}], "items": False},
    {"uniqueItems": True},
    {"contains": {"const": 1}, "maxContains": 1},
    {"contains": {"type": "number"}, "minContains": 2},
    {"required": ["a"], "properties": {"a": {"type": "integer"}}, "additionalProperties": False},
    {"patternProperties": {"^b": {"type": "string"}}, "additionalProperties": {"const": 1}},
    {"propertyNames": {"const": "a"}, "minProperties": 1},
    {"maxProperties": 1, "dependentRequired": {"a": ["b"]}},
    {"dependentSchemas": {"b": {"required": ["a"]}}},
    {"anyOf": [{"type": "array"}, {"type": "boolean"}], "not": {"const": []}},
    {"oneOf": [{"type": "integer"}, {"minimum": 2}]},
    {"allOf": [{"type": "number"}, {"maximum": 2}]},
    {"if": {"type": "string"}, "then": {"minLength": 2}, "else": {"type": "object"}},
    {
        "$defs": {"tree": {"type": "array", "items": {"$ref": "#/$defs/tree"}}},
        "$ref": "#/$defs/tree",
    },
]
VALUES: list[Any] = [None, True, 1, 1.0, 2.5, 6, "", "a", "é😀", "ab1", [], [1], [1, 2], [1, 1.0]]
VALUES += [[1, True, "a"], [[], [[]]], {}, {"a": 1}, {"a": "x"}, {"a": 1, "b": "x"}, {"b": 2}]


@pytest.mark.parametrize("value", VALUES, ids=json.dumps)
def test_the_same_schemas_reject_a_value(value: Any, project: Path) -> None:
    screens = (
        f"[[screen]]\nname = '{at}'\njson_schema = '{json.dumps(it)}'\n"
        for at, it in enumerate(SCHEMAS)
    )
    (file := project / "schemas.toml").write_text("".join(screens))
    rejecting = {it.rule for it in Policy(file).check("answer", json.dumps(value)).findings}
    expected = (at for at, it in enumerate(SCHEMAS) if not Draft202012Validator(it).is_valid(value))
    assert rejecting == {f"screen.{at}" for at in expected}
