"""From a file to records. The same reader serves the portal and the API."""

from datetime import date

import pytest

from gateway.errors import Invalid
from release.data.registries.models import CredentialType
from release.data.registries.records import Record
from release.data.registries.sheets import read_registry
from release.data.uploads import Upload
from tests.release.data.registries.office import ANN, BO, CAI, FIRM, counted, table, workbook

START, END = date(2020, 5, 1), date(2023, 4, 30)


def read(header, *rows, subject_type="resident_id"):
    upload = Upload(table(*rows, header=header).encode())
    return list(read_registry(CredentialType(subject_type=subject_type), upload, None).rows.values())


def test_every_spelling_of_an_id_is_one_person(office):
    wide = "".join(chr(ord(character) + 0xFEE0) for character in ANN)
    spellings = [ANN, ANN.lower(), wide, "110105 19491231 002X", "110105491231002"]
    change = office.load(table(*(f"{spelling},2020-05-01" for spelling in spellings)))
    assert counted(change) == {"added": 1, "skipped": 4}
    assert [office.answers(spelling) for spelling in spellings] == ["Y"] * 5


def test_permits_and_retired_districts_are_accepted(office):
    numbers = ["830000199001010012", "810000199001010019", "911840199001010018", "522101800101001"]
    office.load(table(*(f"{number},2020-05-01" for number in numbers)))
    assert [office.answers(number) for number in numbers] == ["Y"] * 4


def test_an_id_saved_as_a_number_is_refused_by_row_and_cause(office):
    rows = [["身份证号", "起始日期"], [ANN, START], [830000199001010012, START], ["5.20102E+17", START]]
    errors = office.errors(workbook(名单=rows))
    assert list(errors) == [3, 4]
    assert all("saved as a number" in cause for cause in errors.values())
    assert office.records(ANN) == []


def test_one_file_in_every_encoding_gives_the_same_records(office):
    text = table(f"{ANN},2020-05-01,,,黔东南州,,刘䶮", f"{BO},2021-05-01,,,贵阳市,,李四")
    office.load(text)
    assert office.records(ANN)[0]["name"] == "刘䶮"
    for content in (
        text.encode("utf-8-sig"),
        text.encode("gb18030"),
        text.replace(",", "\t").encode("utf-16"),
    ):
        assert counted(office.preview(content, mode="replace")) == {"unchanged": 2}


def test_every_spelling_of_a_date_is_one_date(office):
    spellings = ["2023年5月1日", "2023.5.1", "2023/05/01", "20230501", 20230501, date(2023, 5, 1)]
    change = office.load(workbook(名单=[["身份证号", "起始日期"], *([ANN, day] for day in spellings)]))
    assert counted(change) == {"added": 1, "skipped": 5}
    assert office.answers(ANN, "2023-04-30", "2023-05-01") == "nY"


def test_titles_totals_and_other_sheets_are_reported_as_skipped(office):
    rows = [
        ["科技特派员名单"],
        ["序号", "身份证号", "起始日期"],
        [1, ANN, START],
        [2, BO, START],
        ["合计", 2],
    ]
    change = office.preview(workbook(贵阳=rows, 遵义=[rows[1], [1, CAI, START]]))
    skipped = {line["row"]: line["detail"] for line in office.report(change) if line["outcome"] == "skipped"}
    assert set(skipped) == {None, 1, 5}
    assert "遵义" in skipped[None]
    assert change["reading"]["ignored_columns"] == ["序号"]


@pytest.mark.parametrize(
    "header",
    [
        "*姓  名,身份证号码（必填）,有效期起,有效期止",
        "特派员姓名,公民身份证号码,有效期（起）,有效期（止）",
        "科技特派员姓名,本人身份证号,服务开始时间,服务结束时间",
        "姓名,有效证件号码,聘期自,聘期至",
        "姓名【必填】,证件号码,派驻时间,派驻截止日期",
        "Name,ID Number,Start Date,End Date",
    ],
)
def test_headings_as_offices_write_them(header):
    assert read(header, f"张三,{ANN},2020-05-01,2023-04-30") == [Record(ANN, START, END, name="张三")]


def test_the_name_is_the_holders_not_an_employers_or_a_contacts():
    header = "姓名,企业名称,统一社会信用代码/组织机构代码,认定时间,有效发明专利数"
    assert read(header, f"张三,甲公司,{FIRM},2020-05-01,4", subject_type="uscc")[0].name == "甲公司"
    assert read("单位名称,身份证号,起始日期", f"甲公司,{ANN},2020-05-01")[0].name == ""


@pytest.mark.parametrize(
    "cells",
    [
        ",2020.5.1-2023.4.30",
        ",2020-05-01 - 2023-04-30",
        ",2020年5月1日至2023年4月30日",
        ",20200501～20230430",
        "2020-05-01,三年",
        "2020-05-01,3年",
        "2020-05-01,2023-04-30",
    ],
)
def test_a_period_in_one_cell(cells):
    years = 3 if cells.endswith("年") else 0
    assert read("身份证号,起始日期,聘期", f"{ANN},{cells}") == [Record(ANN, START, END, years=years)]


@pytest.mark.parametrize(
    ("headings", "cells", "cause"),
    [
        ("截止日期", "不详", "cannot be read"),
        ("截止日期", "2023年4月", "cannot be read"),
        ("截止日期", "2023-02-30", "cannot be read"),
        ("截止日期", "2019-01-01", "before the start"),
        ("撤销日期", "未知", "cannot be read"),
        ("撤销日期", "1900-01-01", "before 1949"),
        ("聘期", "2021.1.1-2023.4.30", "disagree"),
        ("聘期", "2020-2023", "cannot be read"),
        ("状态", "已撤销", "no date says"),
        ("状态", "未知", "no date says"),
        ("是否在岗", "否", "no date says"),
        ("状态,截止日期", "已到期,2190-01-01", "no date says"),
        ("状态,撤销日期", "有效,2021-01-01", "has a revocation date"),
        ("备注", "已取消资格", "备注"),
        ("取消原因", "弄虚作假", "取消原因"),
        ("服务地区", "长" * 201, "at most 200"),
    ],
)
def test_a_row_that_leaves_its_end_in_doubt_is_refused(headings, cells, cause):
    assert cause in str(read(f"身份证号,起始日期,{headings}", f"{ANN},2020-05-01,{cells}")[0])


@pytest.mark.parametrize(
    ("headings", "cells", "ends"),
    [
        ("截止日期,撤销日期,状态", "—,无,有效", {}),
        ("截止日期,撤销日期", "至今,9999-12-31", {}),
        ("备注,取消原因,退出情况", "优秀,,", {}),
        ("状态,截止日期", "已到期,2023-04-30", {"valid_until": END}),
        ("状态,取消日期,取消原因", "已取消,2023-04-30,弄虚作假", {"revoked_on": END}),
    ],
)
def test_a_row_whose_words_agree_with_its_dates_is_read(headings, cells, ends):
    assert read(f"身份证号,起始日期,{headings}", f"{ANN},2020-05-01,{cells}") == [Record(ANN, START, **ends)]


@pytest.mark.parametrize(
    ("heading", "code"),
    [
        *((name, "unknown_column") for name in ("是否撤销", "结束年份", "离任时间", "审核状态", "Ended")),
        ("起始日期", "repeated_column"),
        ("证件号码", "repeated_column"),
    ],
)
def test_a_column_that_could_change_answers_is_never_ignored(heading, code):
    with pytest.raises(Invalid) as refused:
        read(f"身份证号,起始日期,{heading}", f"{ANN},2020-05-01,2021")
    assert refused.value.code == code
    assert heading in str(refused.value)


def test_a_placeholder_is_nobodys_code():
    assert "blank" in str(read("代码,起始日期", "无,2020-05-01", subject_type="code")[0])


def titled(*lines):
    upload = Upload("\n".join(lines).encode())
    return list(read_registry(CredentialType(subject_type="resident_id"), upload, None).rows.values())


@pytest.mark.parametrize(
    "title",
    [
        "撤销科技特派员名单",
        "关于取消张三等2人科技特派员资格的公告",
        "解 聘 、注 销 名 单",
        "Revoked certificates",
    ],
)
def test_a_list_that_only_its_title_calls_revoked_is_refused(title):
    for header in ("身份证号,起始日期,姓名", "身份证号,起始日期,撤销日期"):
        with pytest.raises(Invalid, match="no date says since when") as refused:
            titled(title, header, f"{ANN},2020-05-01,", f"{BO},2020-05-01,")
        assert refused.value.code == "undated_revocations"
    dated, blank = titled(title, header, f"{ANN},2020-05-01,2023-04-30", f"{BO},2020-05-01,")
    assert dated.revoked_on == END
    assert "no date says since when" in str(blank)


@pytest.mark.parametrize(
    ("title", "revoked_on"),
    [
        ("特派员名单（不含已撤销、注销的）", ""),
        ("名单（已解聘人员除外）", ""),
        ("在任者的撤销日期请留空", ""),
        ("认定及撤销名单", "2023-04-30"),
    ],
)
def test_a_title_may_mention_revocations_without_listing_them(title, revoked_on):
    rows = titled(title, "身份证号,起始日期,撤销日期", f"{ANN},2020-05-01,{revoked_on}", f"{BO},2020-05-01,")
    assert rows[1] == Record(BO, START)


def test_a_banner_of_revocations_stands_over_its_own_rows_only():
    rows = titled(
        "身份证号,起始日期,撤销日期",
        *(f"{ANN},2020-05-01,2023-04-30", "二、取消资格,,", f"{BO},2020-05-01,"),
        *("三、新增,,", f"{CAI},2020-05-01,"),
    )
    assert [isinstance(row, Record) for row in rows] == [True, False, True]


def test_a_sheet_named_for_revocations_adds_nobody(office):
    change = office.preview(workbook(撤销名单=[["身份证号", "起始日期"], [ANN, START]]))
    assert (change["state"], change["error"]["code"]) == ("failed", "undated_revocations")
    assert "“撤销”" in change["error"]["detail"]
