import pytest

from gateway.errors import Invalid
from release.tables.reading import read_sheet

HEADER = "序号,姓名,地区,经费\n"
BODY = "1,张三,贵阳市,12.5\n2,李四,遵义市,7\n3,王五,贵阳市,30\n"


def read(text, **options):
    return read_sheet(text.encode(), **options)


def skipped(sheet):
    return {entry.row: str(entry.reason) for entry in sheet.skipped}


@pytest.mark.parametrize("expected", [(), ("姓名", "经费")])
@pytest.mark.parametrize(
    "above",
    [
        "附件1\n2024年科技特派员名单\n",
        "名单,,,\n填报单位：科技厅,,日期：2024年1月,单位：万元\n",
        "Exported by,Lee\nDate,2024-01-31\n",
        "名单,名单,名单,名单\n,,,单位：万元\n",
        "名单\n,基本情况,,资金\n",
    ],
)
def test_the_header_is_found_below_titles(above, expected):
    sheet = read(above + HEADER + BODY, expected=expected)
    assert (sheet.header_row, sheet.frame.height) == (3, 3)
    assert sheet.frame.columns == HEADER.strip().split(",")
    assert list(skipped(sheet)) == [1, 2]


def test_a_table_of_words_keeps_its_first_row_as_header():
    sheet = read(",name,city\na,Lee,Guiyang\nb,Wu,Zunyi\n")
    assert (sheet.header_row, sheet.frame.height) == (1, 2)


def test_expected_names_find_the_header_of_one_column():
    assert read("名单\n姓名\n张三\n", expected=["姓名"]).frame.rows() == [("张三",)]


@pytest.mark.parametrize("first", ["#", "年龄：岁"])
def test_a_name_may_look_like_a_label(first):
    assert read(f"{first},收入\n1,20\n3,40\n").frame.columns == [first, "收入"]


def test_years_can_be_names():
    assert read("地区,2019,2020\n贵州,12,14\n云南,9,11\n").frame.columns == ["地区", "2019", "2020"]


@pytest.mark.parametrize("text", [BODY, "1.5,7\n2.5,9\n3,4\n", "甲,11010519491231002X\n乙,1\n丙,2\n"])
def test_a_first_record_is_not_taken_for_a_header(text):
    sheet = read(text)
    assert (sheet.header_row, sheet.frame.height, sheet.frame.columns[0]) == (0, 3, "column_1")


def test_the_header_row_can_be_given():
    assert read(HEADER + BODY, header_row=0).frame.height == 4
    assert read(HEADER + BODY, header_row=2).frame.columns == ["1", "张三", "贵阳市", "12.5"]


@pytest.mark.parametrize("row", [-1, 2, 99, 10**30])
def test_a_header_row_outside_the_table_is_refused(row):
    with pytest.raises(Invalid, match="cannot be the header"):
        read(HEADER + "\n" + BODY, header_row=row)


@pytest.mark.parametrize(
    ("tiers", "names"),
    [
        ("序号,姓名,经费,\n,,财政,自筹\n", ["序号", "姓名", "财政", "自筹"]),
        ("序号,姓名,经费,\n,,2022,2023\n", ["序号", "姓名", "2022", "2023"]),
        ("收入,,支出,\n预算,决算,预算,决算\n", ["收入 预算", "收入 决算", "支出 预算", "支出 决算"]),
    ],
)
def test_a_header_in_two_tiers_is_joined(tiers, names):
    sheet = read(tiers + "1,5,3,4\n2,6,5,6\n3,7,7,8\n")
    assert (sheet.frame.columns, sheet.frame.height, len(sheet.skipped)) == (names, 3, 1)


@pytest.mark.parametrize("units", [",,,万元", ",,,(kg)", "-,,,-"])
def test_a_row_of_units_is_skipped(units):
    assert skipped(read(f"{HEADER}{units}\n{BODY}")) == {2: "A row of units."}


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("合  计,,,49.5", "total"),
        (",贵阳市小计,2人,42.5", "total"),
        ("Total,,,49.5", "total"),
        ("注：经费单位为万元。,,,", "note"),
        ("填表人：赵六,,审核人：钱七,", "note"),
        ("遵义市（2人）", "banner"),
        ("黔南州", "banner"),
        (HEADER.strip(), "repeat"),
    ],
)
def test_rows_that_are_not_records_are_reported(row, reason):
    sheet = read(f"{HEADER}{BODY}{row}\n{BODY}")
    assert sheet.row_numbers.to_list() == [2, 3, 4, 6, 7, 8]
    assert reason in skipped(sheet)[5]


def test_a_note_runs_on_to_the_end():
    sheet = read("姓名,地区\n张三,贵阳市\n李四,遵义市\n王五,\n说明：\n1.按地区排序\n2.不含省直\n")
    assert sheet.frame["姓名"].to_list() == ["张三", "李四", "王五"]
    assert list(skipped(sheet)) == [5, 6, 7]


@pytest.mark.parametrize(
    "text",
    [
        HEADER + BODY + "4,,,\n",
        HEADER + ",赵六,,\n" + BODY,
        HEADER + BODY + "N/A,,,\n",
        HEADER + "无,赵六,,未知\n" + BODY,
        "name,city,n\nLee,Guiyang,1\nWu,,\nLi,Zunyi,2\nZhang San,,\n",
        "firm,city,n\nShell,London,1\nBP,London,2\nENI,Rome,3\nTotal,Paris,4\n",
        "loss,n\ntotal,1\npartial,2\npartial,3\ntotal,4\n",
        "行业,n\n会计,1\n统计,2\n设计,3\n审计,4\n",
        "firm,city,n\n甲公司,贵阳,1\n乙公司,遵义,2\n丙公司,安顺,3\n贵州省黔东南苗族侗族自治州凯里市某某农业科技有限责任公司,,\n",
        "id,city,n\nA1,x,1\nA2,y,2\nA3,z,3\nABC,,\n",
    ],
)
def test_sparse_or_odd_records_are_kept(text):
    sheet = read(text)
    assert (sheet.frame.height, sheet.skipped) == (4, [])


def test_a_web_page_gives_its_largest_table():
    sheet = read(
        "<html><table><tr><td>单位:%</table><table><tr><th>地区<th>R&amp;D<th>n"
        "<tr><td rowspan=2>贵州<td>a<br>b<td>1<tr><td colspan=2>c</table>"
    )
    assert sheet.frame.columns == ["地区", "R&D", "n"]
    assert sheet.frame.rows() == [("贵州", "a b", "1"), ("贵州", "c", "")]


@pytest.mark.parametrize("page", ["<!DOCTYPE html><p>请登录</p>", "<html><![x[ <table>"])
def test_a_web_page_without_a_table_says_how_to_save_it(page):
    with pytest.raises(Invalid, match=r"web page.*save it as XLSX"):
        read(page)


THREE_TIERS = ["单位,经费,,,,人数", ",2023年,,2024年,,", ",预算,决算,预算,决算,"]
REPEATED_DOWN = ["单位,经费,,,,人数", "单位,2023年,,2024年,,人数", "单位,预算,决算,预算,决算,人数"]
THREE_NAMES = ["单位", "2023年 预算", "2023年 决算", "2024年 预算", "2024年 决算", "人数"]


@pytest.mark.parametrize("tiers", [THREE_TIERS, REPEATED_DOWN])
@pytest.mark.parametrize("expected", [(), ("单位", "人数"), THREE_NAMES])
@pytest.mark.parametrize("title", ["", "2024年经费表\n,,,,,单位：万元\n"])
def test_a_header_in_three_tiers_is_joined_also_when_its_row_is_given(tiers, expected, title):
    text = title + "\n".join([*tiers, "甲,10,9,12,11,5", "乙,20,19,22,21,6", *tiers, *["丙,3,2,1,0,7"] * 9])
    sheet = read(text, expected=expected)
    assert (sheet.frame.columns, sheet.frame.height) == (THREE_NAMES, 11)
    assert read(text, header_row=sheet.header_row, expected=THREE_NAMES).frame.equals(sheet.frame)


def test_a_headers_further_lines_are_no_records():
    text = "地区,企业数,收入\n,Firms,Revenue\n,(个),(万元)\n贵州,1,2\n云南,3,4\n四川,5,6\n"
    assert read(text).frame.height == 3
    assert read(text, expected=["地区", "企业数", "收入"]).frame.columns == ["地区", "企业数", "收入"]


@pytest.mark.parametrize(
    "row",
    [
        "贵阳市,小计,30,",
        "贵阳市,小  计,30,含省级",
        "贵阳市,贵阳市合计,30,",
        "贵阳市,Subtotal,30,",
        "合计,Total,30,",
    ],
)
def test_a_subtotal_after_its_groups_name_is_skipped(row):
    sheet = read(f"市州,企业,金额,备注\n贵阳市,甲,10,\n贵阳市,乙,20,\n{row}\n遵义市,丙,5,\n")
    assert (sheet.frame.height, skipped(sheet)) == (3, {4: "A total."})


@pytest.mark.parametrize(
    "rows",
    [
        "贵阳市,王小计,30\n遵义市,会计,5\n",
        "贵阳市,合计,30\n遵义市,合计,5\n",
        "贵阳市,30,合计\n遵义市,5,单项\n",
    ],
)
def test_a_value_that_only_resembles_a_subtotal_is_kept(rows):
    assert read("地区,a,b\n" + rows, header_row=1).frame.height == 2


@pytest.mark.parametrize(
    ("rows", "kept"),
    [
        ("全 国,All,60 | 东部地区,East,30 | 北 京,Beijing,10 | 天 津,Tianjin,20 | 贵 州,Guizhou,30", 3),
        ("贵阳市,,10 | 遵义市,,20 | 黔南州,,5 | 全省,,36", 3),
        ("贵州省,,30 | 贵阳市,,10 | 遵义市,,20", 2),
        ("全国,2020,3 | 北京,2020,1 | 贵州,2020,2 | 全国,2021,7 | 北京,2021,3 | 贵州,2021,4", 4),
        # An average, the province's own level, and a scope among people's records.
        ("全国,,2.4 | 北京,,6.4 | 贵州,,0.9", 3),
        ("贵州省,,50 | 贵阳市,,10 | 遵义市,,20", 3),
        ("全省,,50 | 贵阳市,,10 | 贵阳市,,5 | 遵义市,,20", 4),
        ("全省,,50 | 全省,,9 | 贵阳市,,10 | 贵阳市,,5 | 遵义市,,20", 5),
        ("全省,张三,50 | 贵阳市,李四,10 | 遵义市,王五,20", 3),
    ],
)
def test_a_place_that_adds_up_the_others_is_a_total(rows, kept):
    assert read("地区,b,经费\n" + rows.replace(" | ", "\n")).frame.height == kept


PART = "地区,教育,科技\n北京,100,40\n天津,50,10\n"


@pytest.mark.parametrize(
    "rest",
    [
        "表1 续表,,\n地区,卫生,交通\n",
        "续表1\n单位：万元\n省份,卫生,交通\n",
        "地区,科技,教育\n",
        "\n表2 其他支出\n地区,卫生,交通\n",
        "续表\n地区,2021,2022\n",
    ],
)
def test_a_continuation_with_other_columns_is_refused(rest):
    with pytest.raises(Invalid, match="continued or second table"):
        read(f"{PART}{rest}北京,70,30\n天津,20,8\n")


@pytest.mark.parametrize("rest", ["表1 续表,,\n地区,教育,科 技\n", "1-2 续表 1 continued\n", "（续）\n"])
def test_a_continuation_with_the_same_columns_is_read_on(rest):
    assert read(f"{PART}{rest}河北,70,30\n").frame["地区"].to_list() == ["北京", "天津", "河北"]


@pytest.mark.parametrize("expected", [(), ("name", "n"), ("column_1", "column_2")])
@pytest.mark.parametrize(
    "text",
    [
        "1,甲\n2,乙\n3,丙\n",
        "甲,50\n乙,7.5\n丙,12\n",
        "甲,2016\n乙,2013\n丙,2020\n",
        "甲有限公司,贵阳\n乙有限公司,遵义\n丙厂,安顺\n",
    ],
)
def test_a_file_with_no_header_is_recognized_whatever_is_expected(text, expected):
    sheet = read(text, expected=expected)
    assert (sheet.header_row, sheet.frame.height) == (0, 3)


@pytest.mark.parametrize(
    "header", ["x,2019,2021", "x,1,2", "x,0-14,15-64", "x,1月,3月", "地区,10,50", "x,202401,202403"]
)
def test_figures_may_be_names(header):
    assert read(f"{header}\n甲,12,14\n乙,9,11\n").header_row == 1


def test_columns_that_had_no_names_expect_no_header():
    assert read("张三,贵阳\n李四,遵义\n", expected=["column_1", "column_2"]).frame.height == 2
