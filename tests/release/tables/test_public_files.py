import pytest

from gateway.errors import Invalid
from release.tables.conform import conform, expected_names
from release.tables.descriptor import load_schema
from release.tables.reading import read_sheet


@pytest.fixture
def official(shared):
    return lambda name, **options: read_sheet((shared / "data/official-files" / name).read_bytes(), **options)


def test_universities(official):
    sheet = official("moe_universities_2025.xls")
    assert (sheet.header_row, sheet.frame.height) == (3, 2919)
    assert sheet.frame.filter(学校名称="贵州大学")["学校标识码"].item() == "4152010657"
    assert sum("banner" in str(entry.reason) for entry in sheet.skipped) == 31


def test_listed_companies(official):
    frame = official("szse_a_share_companies.xlsx").frame
    assert (frame.shape, frame["A股代码"][0]) == ((2880, 22), "000001")


def test_green_manufacturing(official):
    sheet = official("miit_green_manufacturing.xlsx")
    assert (sheet.name, len(sheet.sheets), sheet.frame.height) == ("绿色工厂名单", 5, 662)


def test_green_factories(official):
    frame = official("miit_green_factories.csv").frame
    assert (frame.height, frame.filter(地区="贵州").height) == (2783, 42)


@pytest.mark.parametrize("header_row", [0, None])
def test_innovation_platforms(official, header_row):
    assert official("shenzhen_innovation_platforms.xlsx", header_row=header_row).frame.shape == (1487, 7)


def test_research_intensity(official):
    frame = official("rd_intensity_html_as.xls").frame
    assert (frame.shape, frame["2020"][0]) == ((32, 10), "2.4")


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("adult", 48842),
        ("adult_coded", 48842),
        ("letters", 20000),
        ("health_panel", 19609),
        ("groceries", 43367),
    ],
)
def test_tables_conform_to_their_schemas(shared, name, rows):
    schema = load_schema((shared / f"data/tables/{name}.schema.json").read_bytes())
    report = conform(read_sheet((shared / f"data/tables/{name}.csv").read_bytes()), schema).report
    assert report.rows == rows
    assert not any(column.unreadable or column.undeclared for column in report.columns)


@pytest.mark.parametrize(
    ("name", "last_column"),
    [
        ("subtotal.csv", [10, 20, 5, 7]),
        ("percent.xlsx", [5.2, 12, 7.8]),
        ("units-in-cells.csv", [50, 120, 12000, 0.8]),
        ("unit-row.csv", [0.5, 0.8, 0.3]),
        ("wan-format.xlsx", [8.5, 120, 0.6]),
        ("merged-amount.xlsx", [300, None, None, 50]),
        ("three-tier.xlsx", [5, 6, 7, 8]),
        ("year-suffix.csv", [2016, 2013]),
    ],
)
def test_awkward_files_conform(shared, name, last_column):
    path = shared / "data/awkward-files" / name
    schema = load_schema(path.with_suffix(".schema.json").read_bytes())
    table = conform(read_sheet(path.read_bytes(), expected=expected_names(schema)), schema).table
    assert table.to_series(-1).to_list() == last_column


@pytest.mark.parametrize(
    ("name", "rows"), [("national.csv", 3), ("headerless.csv", 4), ("yearbook-protected.xls", 31)]
)
def test_awkward_files_give_their_records(shared, name, rows):
    assert read_sheet((shared / "data/awkward-files" / name).read_bytes()).frame.height == rows


@pytest.mark.parametrize(("name", "words"), [("continued.csv", "Row 7 begins"), ("xml2003.xls", "as XLSX")])
def test_awkward_files_that_need_their_steward_say_why(shared, name, words):
    with pytest.raises(Invalid, match=words):
        read_sheet((shared / "data/awkward-files" / name).read_bytes())
