from datetime import date

import polars as pl
import pytest

from release.data.drafts.code_lists import CODE_LISTS
from release.data.drafts.proposals import propose, propose_bounds, propose_unit
from release.operations.demo.records import credit_code, resident_id
from release.tables.reading import read_sheet


def proposed(columns, above=""):
    text = above + pl.DataFrame({"行号": range(len(next(iter(columns.values())))), **columns}).write_csv()
    return propose(read_sheet(text.encode(), header_row=1 + above.count("\n")))[1:]


@pytest.mark.parametrize(
    ("heading", "cell", "use"),
    [
        ("证件", lambda n: resident_id(n, 1980), "resident_id"),
        ("身份证号码", lambda n: "5.29900E+17", "resident_id"),
        ("单位", credit_code, "uscc"),
        ("备用", lambda n: f"138-0000-{n:04}", "phone"),
        ("联系人", lambda n: "张三", "name"),
        ("Full name", lambda n: f"Li {n}", "name"),
        ("联系", lambda n: f"p{n}@example.org", "email"),
        ("项目名称", lambda n: f"关于第{n}号的研究", "code"),
        ("序号", str, "skip"),
        ("备注", lambda n: "无", "skip"),
        ("金额（万元）", lambda n: f"1,{n:03}.5" if n % 9 else "—", "number"),
        ("经费", str, "number"),
        ("论文数", str, "integer"),
        ("从业人数（万人）", str, "number"),
        ("认定", lambda n: f"{2010 + n % 9}年", "integer"),
        ("年度", lambda n: str(2020 + n % 5), "integer"),
        ("出生年份", lambda n: str(1960 + n % 30), "integer"),
        ("立项日期", lambda n: f"2023{1 + n % 12:02}01", "date"),
        ("开始", lambda n: f"2023年{1 + n % 12}月1日", "date"),
        ("行政区划代码", lambda n: str(520102 + n % 3), "category"),
        ("学校标识码", lambda n: str(4111010001 + n), "code"),
        ("登记", lambda n: str(52010000 + n), "code"),
        ("经费（元）", lambda n: str(52010000 + n), "number"),
        ("类别", lambda n: f"0{n % 4}", "category"),
    ],
)
def test_a_column_is_recognized_and_never_given_a_domain(heading, cell, use):
    (column,) = proposed({heading: [cell(n) for n in range(60)]})
    assert (column.use, column.domain) == (use, {})


def test_a_public_list_is_offered_and_the_id_number_is_the_unit():
    columns = proposed({"姓名": ["甲"], "性别": ["女"], "证件": [resident_id(1, 1980)]})
    assert (columns[1].code_list, columns[1].quasi) == ("sex", True)
    assert propose_unit(columns) == "证件"


@pytest.mark.parametrize(
    ("heading", "usual", "rare"),
    [
        ("经费", "12", "12.5"),
        ("人数", "12", "12.5"),
        ("经费", "12", "012"),
        ("经费", "12.5", "1,5"),
        ("经费", "12", "12%"),
        ("开始", "01/02/2024", "13/02/2024"),
        ("出生", "1980", "1980-05-01"),
        ("市州", "贵阳市", "黔南州"),
        ("处分", "", "警告"),
    ],
)
def test_one_rare_cell_changes_no_proposal(heading, usual, rare):
    assert proposed({heading: [usual] * 40}) == proposed({heading: [*[usual] * 40, rare]})


def test_a_unit_that_the_file_gives_elsewhere_is_proposed_in_the_name():
    columns = proposed({"经费": ["5", "6"], "人数": ["1", "2"], "占比": ["5%", "6%"]}, above="单位：千元\n")
    assert [column.title for column in columns] == ["经费（千元）", "", "占比（%）"]


def test_bounds_are_offered_from_the_heading_alone():
    columns = proposed({"年龄": ["131"], "立项年度": ["1950"], "出生年份": ["1800"], "经费": ["5"]})
    offers = [tuple(propose_bounds(column, date(2030, 6, 1)).values()) for column in columns]
    assert offers == [(0, 100), (2010, 2030), (1930, 2030), ()]


def test_a_credit_code_is_the_unit_only_among_organizations():
    columns = proposed({"工号": ["7"], "单位": [credit_code(1)]})
    assert (propose_unit(columns), propose_unit(columns, organizations=True)) == ("工号", "单位")


def test_the_lists_are_whole():
    sizes = {name: len(set(listed.categories)) for name, listed in CODE_LISTS.items()}
    assert (sizes["provinces"], sizes["provinces_short"], sizes["ethnic_groups"]) == (34, 34, 57)


def test_the_prefectures_are_those_of_the_national_list(shared):
    divisions = pl.read_csv(shared / "data/codes/gbt2260_guizhou.csv")
    assert CODE_LISTS["prefectures"].categories == divisions.filter(level="prefecture")["name"].to_list()


def test_a_real_official_list(shared):
    sheet = read_sheet((shared / "data/official-files/moe_universities_2025.xls").read_bytes())
    uses = {column.name: column.use for column in propose(sheet)}
    assert (uses["序号"], uses["学校名称"], uses["办学层次"]) == ("skip", "code", "category")
