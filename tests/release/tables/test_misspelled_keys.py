import json

import pytest

from gateway.errors import Invalid
from release.tables.descriptor import load_schema


def load(top=(), field=(), constraints=()):
    entry = {"name": "x", "type": "integer", "constraints": {"minimum": 0, "maximum": 9, **dict(constraints)}}
    return load_schema(json.dumps({"fields": [entry | dict(field)], **dict(top)}).encode())


@pytest.mark.parametrize(
    ("level", "key", "advice"),
    [
        ("top", "Privacy", "Write “privacy”"),
        ("top", "privcy", "Write “privacy”"),
        ("top", "missing_values", "Write “missingValues”"),
        ("top", "maxRows", "belongs in “privacy”"),
        ("top", "unit", "belongs in “privacy”"),
        ("field", "Role", "Write “role”"),
        ("field", "constraint", "Write “constraints”"),
        ("field", "required", "belongs in “constraints”"),
        ("field", "privacy", "at the top"),
        ("constraints", "maximun", "Write “maximum”"),
        ("constraints", "role", "belongs in “fields”"),
    ],
)
def test_a_misspelt_or_misplaced_key_is_refused_with_its_fix(level, key, advice):
    with pytest.raises(Invalid, match=f"“{key}”.*{advice}"):
        load(**{level: {key: 1}})


def test_other_properties_are_allowed():
    top = ("$schema", "name", "title", "description", "primaryKey", "foreignKeys", "fieldsMatch", "source")
    field = (
        "description",
        "example",
        "rdfType",
        "groupChar",
        "bareNumber",
        "categoriesOrdered",
        "unit",
        "备注",
    )
    constraints = ("unique", "pattern", "minLength", "maxLength", "exclusiveMinimum")
    assert load(*map(dict.fromkeys, (top, field, constraints))) == load()
