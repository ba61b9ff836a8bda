import json
from datetime import date

import frictionless
import pytest

from gateway.errors import Invalid
from release.tables.descriptor import describe, load_schema, parse_schema
from release.tables.schema import Kind


def bounded(kind, low, high, **more):
    return {"name": "x", "type": kind, "constraints": {"minimum": low, "maximum": high}, **more}


def listed(*values, **more):
    return {"name": "x", "constraints": {"enum": list(values)}, **more}


FULL = {
    "fields": [
        {"name": "id", "role": "identifier", "format": "resident_id", "title": "身份证号"},
        {"name": "serial", "type": "integer", "role": "identifier"},
        bounded("year", 2000, 2030, name="year", role="quasi"),
        bounded("number", "0.5", 9, name="sum", decimalChar=",", missingValues=["-99"]),
        bounded("date", "2000-01-31", "31/01/2030", name="day", format="%d/%m/%Y"),
        listed(3, 1, 2, name="grade", type="integer"),
        {"name": "active", "type": "boolean", "trueValues": ["在职"], "constraints": {"required": True}},
    ],
    "missingValues": ["", "?"],
    "privacy": {"unit": "id", "maxRows": 3, "approximateRows": 5000},
}


def test_frictionless_types_map_to_kinds():
    schema = load_schema(json.dumps(FULL, ensure_ascii=False).encode("utf-8-sig"))
    kinds = [Kind.TEXT, Kind.TEXT, Kind.INTEGER, Kind.NUMBER, Kind.DATE, Kind.CATEGORY, Kind.CATEGORY]
    assert [field.kind for field in schema.fields] == kinds
    assert schema.field("id").format == "resident_id"
    assert schema.field("grade").categories == ("3", "1", "2")
    assert schema.field("day").maximum == date(2030, 1, 31)
    assert (schema.unit, schema.max_rows, schema.approximate_rows) == ("id", 3, 5000)


def test_a_description_round_trips_and_is_valid_frictionless():
    schema = parse_schema(FULL)
    assert load_schema(json.dumps(describe(schema)).encode()) == schema
    assert frictionless.Schema.validate_descriptor(describe(schema)).valid


@pytest.mark.parametrize(
    ("field", "words"),
    [
        ({"name": "x"}, "List its categories"),
        ({"name": "x", "type": "number"}, "constraints.minimum"),
        ({"name": "x", "type": "geopoint"}, "“type” must be one of"),
        ({"name": "x", "type": ["string"]}, "“type” must be one of"),
        ({"name": "x", "constraints": []}, "must be an object"),
        ({"name": "x", "role": "identifier", "format": "residentid"}, "“format” must be one of"),
        (listed("a", role="public"), "“role” must be one of"),
        (listed("a", format="uscc"), "need the role"),
        (listed("a", "a "), "listed twice"),
        (listed("a", None), "Each category"),
        (listed("a", missingValues=["a"]), "both a category and a missing value"),
        (listed(*range(10_001)), "10,000 categories"),
        (bounded("number", 0, 1e308), "not exact"),
        (bounded("number", float("nan"), 1), "not exact"),
        (bounded("number", False, True), "must be numbers"),
        (bounded("number", 0, 1e-320), "apart"),
        (bounded("integer", 0, 4 * 10**18), "not exact"),
        (bounded("integer", 0, 1.5), "whole numbers"),
        (bounded("integer", 6, 5), "less than"),
        (bounded("date", 0, "2020-01-01"), "must be dates"),
        (bounded("date", "2019-01-01", "2020-01-01", format="%Q"), "pattern"),
    ],
)
def test_a_bad_field_is_named_with_its_cause(field, words):
    with pytest.raises(Invalid, match=f"Field “x”.*{words}") as caught:
        parse_schema({"fields": [field]})
    assert caught.value.field == "schema"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"privacy": {"unit": "year"}}, "role is “identifier”"),
        ({"privacy": {"unit": "id", "maxrows": 3}}, "holds only"),
        ({"privacy": {"unit": "id", "maxRows": 0}}, "whole number"),
        ({"privacy": {"unit": "id", "maxRows": True}}, "whole number"),
        ({"privacy": {"maxRows": 3}}, "needs a “unit”"),
        ({"fields": []}, "needs “fields”"),
        ({"fields": [7]}, "Field 1 needs"),
        ({"fields": [listed("a"), listed("a", name="Ｘ")]}, "same column"),
        ({"fields": FULL["fields"][:1]}, "nothing could be released"),
        ({"missingValues": "?"}, "list of texts"),
    ],
)
def test_a_bad_schema_is_refused(change, words):
    with pytest.raises(Invalid, match=words):
        parse_schema(FULL | change)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b'{\n"fields": [,]}', "line 2"),
        (b"[]", "needs “fields”"),
        (b'{"a": 1, "a": 2}', "twice"),
        ('{"贵州": 1}'.encode("gb18030"), "UTF-8"),
        (b'{"a": "\\ud800"}', "broken character"),
        (b"[" * 30 + b"]" * 30, "nested"),
        (b"[" * 100_000, "nested"),
        (b" " * 3_000_000, "2 MiB"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_refused(data, words):
    with pytest.raises(Invalid, match=words):
        load_schema(data)
