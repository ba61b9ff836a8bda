import json

import pytest

from gateway.errors import Invalid
from release.tables.descriptor import describe, load_schema, parse_schema
from release.tables.links import linked_schema
from release.tables.packages import read_package
from release.tables.schema import Kind, Link, Role

AMOUNT = {"name": "amount", "type": "integer", "constraints": {"minimum": 0, "maximum": 99}}
ID_NUMBER = "11010519491231002X"


def to(table, column, reference="id"):
    return {"fields": column, "reference": {"resource": table, "fields": reference}}


def keys(*names):
    return [{"name": name, "type": "integer"} for name in names]


SCHEMAS = {
    "items": {
        "fields": [*keys("order", "line"), AMOUNT],
        "primaryKey": ["order", "line"],
        "foreignKeys": [to("orders", "order")],
    },
    "orders": {
        "fields": [*keys("id", "buyer"), AMOUNT],
        "primaryKey": "id",
        "foreignKeys": [to("customers", ["buyer"], ["no"])],
    },
    "customers": {
        "fields": [*keys("no", "town"), AMOUNT],
        "primaryKey": "no",
        "foreignKeys": [to("towns", "town")],
    },
    "towns": {"fields": [*keys("id", "size"), {"name": "name"}], "privacy": {"public": True}},
}
FILES = {
    "items": "order,line,amount\n11,1,5\n10,1,6\n11,2,7\n",
    "orders": "id,buyer,amount\n10,7,1\n11,8,2\n",
    "customers": "no,town,amount\n7,1,1\n8,,2\n",
    "towns": "id,size,name\n1,1e30,1.5E+20\n2,400000,贵阳\n",
}


@pytest.fixture
def read(tmp_path):
    def read(files=None, entry=None, **changes):
        resources = []
        for name in SCHEMAS | changes:
            (tmp_path / f"{name}.csv").write_text((FILES | (files or {}))[name], encoding="utf-8")
            schema = SCHEMAS.get(name, {}) | changes.get(name, {})
            resources.append({"name": name, "path": f"{name}.csv", "schema": schema})
        (tmp_path / "items.json").write_text(json.dumps(resources[0]["schema"]))
        resources[0] |= {"schema": "items.json"} | (entry or {})
        (tmp_path / "datapackage.json").write_text(json.dumps({"resources": resources}))
        return read_package(tmp_path / "datapackage.json")

    return read


def test_a_unit_is_inherited_along_foreign_keys(read):
    items, orders, customers, towns = read().values()
    assert [each.schema.unit for each in (items, orders, customers, towns)] == ["buyer", "buyer", "no", None]
    assert [each.schema.max_rows for each in (items, orders, customers)] == [1000, 100, 1]
    assert items.rows["buyer"].to_list() == ["8", "7", "8"]
    assert items.unit_kind == orders.unit_kind == customers.unit_kind != towns.unit_kind
    assert parse_schema(describe(items.schema)) == items.schema


def test_a_stored_schema_can_be_given_again(read):
    schemas = {name: each.schema for name, each in read().items()}
    assert linked_schema("items", describe(schemas["items"]), schemas) == schemas["items"]


def test_a_schema_is_not_believed_about_what_it_inherits(read):
    claimed = {
        "foreignKeys": [to("customers", "buyer", "no") | {"inherits": True}],
        "privacy": {"unit": "id"},
    }
    package = read(orders=claimed)
    assert package["orders"].schema.unit_link is None
    assert package["items"].schema.unit_link == Link(("order",), "orders", ("id",), inherits=True)
    assert load_schema(json.dumps(SCHEMAS["orders"] | claimed).encode()).unit_link is None


def test_a_public_table_needs_no_domains(read):
    towns = read()["towns"]
    assert towns.public
    assert (towns.schema.field("name").kind, towns.schema.field("size").maximum) == (Kind.TEXT, None)
    assert towns.rows.rows() == [(1, None, "1.5E+20"), (2, 400000, "贵阳")]
    with pytest.raises(Invalid, match="bounds"):
        load_schema(json.dumps(SCHEMAS["towns"]).encode())


@pytest.mark.parametrize(
    ("privacy", "unit"), [({"maxRows": 7}, "buyer"), ({"unit": "no", "maxRows": 7}, "no")]
)
def test_privacy_may_speak_of_an_inherited_unit(read, privacy, unit):
    package = read(items={"privacy": privacy})
    items = package["items"]
    assert (items.schema.max_rows, items.rows[unit].to_list()) == (7, ["8", "7", "8"])
    assert items.unit_kind == package["customers"].unit_kind


def test_a_table_keeps_its_own_unit(read):
    package = read(orders={"privacy": {"unit": "id"}})
    assert package["items"].schema.unit == "order"
    assert package["items"].unit_kind == package["orders"].unit_kind != package["customers"].unit_kind


def test_a_copy_of_an_identifier_is_one_whatever_it_declares(read):
    fields = [*keys("id"), AMOUNT | {"name": "buyer", "role": "quasi"}, AMOUNT]
    assert read(orders={"fields": fields})["orders"].schema.field("buyer").role is Role.IDENTIFIER


def test_a_person_in_two_units_is_one_in_every_table(read):
    fields = [*SCHEMAS["customers"]["fields"], {"name": "身份证号", "role": "identifier"}]
    rows = f"no,town,amount,身份证号\n7,1,1,{ID_NUMBER}\n8,1,2,{ID_NUMBER}\n"
    assert read({"customers": rows}, customers={"fields": fields})["items"].rows["buyer"].n_unique() == 1


def test_two_kinds_of_unit_need_a_choice(read):
    files = {"firms": "code,amount\n1,1\n2,1\n"}
    firms = {"fields": [*keys("code"), AMOUNT]}
    items = {"foreignKeys": [to("orders", "order"), to("firms", "line", "code")]}
    with pytest.raises(Invalid, match="different units, in orders, firms"):
        read(files, firms=firms, items=items)
    package = read(files, firms=firms, items=items | {"privacy": {"unit": "line"}})
    assert package["items"].unit_kind == package["firms"].unit_kind


@pytest.mark.parametrize(
    ("table", "row", "code", "said"),
    [
        ("items", "12,1,1", "missing_parent", "Row 5: No row of “orders”"),
        ("customers", "9,3,1", "missing_parent", "Row 4: No row of “towns”"),
        ("items", "11,2,1", "repeated_key", "2. Row 4"),
        ("orders", ",7,1", "blank_key", "Row 4"),
        ("orders", "12,,1", "invalid_unit", "Row 4"),
        ("towns", "2,1,x", "repeated_key", "Row 3"),
    ],
)
def test_wrong_keys_are_refused_by_row(read, table, row, code, said):
    with pytest.raises(Invalid, match=f"Table “{table}”.*{said}") as refusal:
        read({table: f"{FILES[table]}{row}\n"})
    assert refusal.value.code == code


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"items": {"primaryKey": "nothing"}}, "not one of the schema's fields"),
        ({"items": {"primaryKey": ["line", "line"]}}, "different names"),
        ({"items": {"foreignKeys": {"fields": "order"}}}, "must be a list"),
        ({"items": {"foreignKeys": [{"fields": "order"}]}}, "Foreign key 1 needs"),
        ({"items": {"foreignKeys": [to("orders", ["order", "line"])]}}, "as many fields"),
        ({"items": {"foreignKeys": [to("order", "order")]}}, "the package lacks"),
        ({"items": {"foreignKeys": [to("orders", "order", "no")]}}, "which “orders” lacks"),
        (
            {"items": {"fields": [*keys("line"), AMOUNT | {"name": "order", "type": "number"}]}},
            "another type",
        ),
        ({"items": {"privacy": {"unit": "nobody"}}}, "must be the name of a field"),
        ({"customers": {"foreignKeys": [to("orders", "town")]}}, "in a circle"),
        ({"entry": {"path": "../items.csv"}}, "inside the package's folder"),
        ({"entry": {"schema": "https://example.invalid/items.json"}}, "inside the package's folder"),
        ({"entry": {"path": "absent.csv"}}, "no file “absent.csv”"),
        ({"entry": {"name": "ORDERS"}}, "of its own"),
    ],
)
def test_a_wrong_package_is_refused(read, changes, said):
    with pytest.raises(Invalid, match=said):
        read(**changes)


def test_a_table_may_link_to_itself(read):
    towns = {"primaryKey": "id", "foreignKeys": [to("", "size")]}
    package = read({"towns": "id,size,name\n1,,省\n2,1,市\n"}, towns=towns)
    assert package["towns"].schema.links == (Link(("size",), "towns", ("id",)),)
