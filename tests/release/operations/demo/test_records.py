from datetime import date

import polars as pl
import pytest

from gateway import identifiers
from release.operations.demo.records import NO_DISTRICT, Generator
from release.tables.conform import conform
from release.tables.descriptor import parse_schema
from release.tables.reading import read_sheet
from release.tables.writing import to_csv


@pytest.fixture(scope="module")
def tables():
    generator = Generator(date(2028, 2, 29))
    experts = generator.experts(3000)
    return {
        "experts": experts,
        "projects": generator.projects(experts.rows, 2000),
        "firms": generator.firms(2000),
    }


@pytest.mark.parametrize("name", ["experts", "projects", "firms"])
def test_generated_rows_fit_their_schema_untouched(tables, name):
    table = tables[name]
    report = conform(read_sheet(to_csv(table.rows)), parse_schema(table.descriptor)).report
    assert report.rows == table.rows.height
    assert [column.name for column in report.columns if column.first_rows] == []


@pytest.mark.parametrize(
    ("name", "kind"), [("experts", identifiers.RESIDENT_ID), ("firms", identifiers.USCC)]
)
def test_identifiers_are_valid_distinct_and_nobodys(tables, name, kind):
    numbers, names = tables[name].rows.get_columns()[:2]
    assert numbers.is_unique().all()
    assert all(identifiers.normalize(kind, number) == number and NO_DISTRICT in number for number in numbers)
    assert names.str.starts_with("示例").all()


def test_columns_move_together(tables):
    ages = dict(tables["experts"].rows.group_by("职称").agg(pl.mean("年龄")).rows())
    assert ages["中级"] + 3 < ages["副高级"] < ages["正高级"] - 3
    assert tables["firms"].rows.select(pl.corr("从业人数", "营业收入（万元）")).item() > 0.5
    assert set(tables["projects"].rows["负责人身份证号"]) <= set(tables["experts"].rows["身份证号"])
