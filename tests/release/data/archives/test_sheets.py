import io

import polars as pl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from gateway.errors import Refusal
from release.data.archives import sheets, validation
from release.data.archives.sections import SECTIONS
from release.data.uploads import Upload
from release.tables.reading import read_sheet
from release.tables.writing import to_xlsx
from tests.release.data.archives.office import (
    HEADER,
    ME,
    PROJECTS,
    feed,
    feed_file,
    feeder,
    held,
    outcome,
    project,
)
from tests.world import run_jobs


def row(id="P1", subject=ME, year="2020", funding="1200.5", action=""):
    return f'{id},{subject},{year},刺梨保鲜,省部级,主持,在研,"{funding}",{action}\n'


def read(text, encoding="utf-8"):
    return sheets.read(SECTIONS[PROJECTS], Upload(text.encode(encoding)))


def refusal(text):
    with pytest.raises(Refusal) as caught:
        read(text)
    return caught.value


@pytest.mark.parametrize(
    "cells",
    [
        {"year": "2020年"},
        {"year": "2020.0"},
        {"year": "2020年3月"},
        {"year": "2020/3/1"},
        {"year": "03/04/2020"},
        {"funding": "1,200.50"},
        {"funding": "1200.5万元"},
        {"funding": "12,005,000元"},
        {"funding": "0.12005亿"},
        {"subject": f"'{ME}"},
        {"action": "保存"},
    ],
)
def test_cells_are_read_as_offices_write_them(cells):
    (entry,), _ = read(HEADER + row(**cells), "gb18030")
    assert (entry.subject, entry.values["year"], entry.values["funding"]) == (ME, 2020, 1200.5)


@pytest.mark.parametrize(
    ("cells", "heading"),
    [
        ({"funding": "¥300,000.00"}, "经费（万元）"),
        ({"funding": "$30"}, "经费（万元）"),
        ({"funding": "30%"}, "经费（万元）"),
        ({"year": "2019-2021"}, "年度"),
        ({"subject": "5.299E+17"}, "身份证号"),
        ({"id": "2.0201E+17"}, "记录编号"),
        ({"id": "—"}, "记录编号"),
    ],
)
def test_a_doubtful_cell_is_named_by_its_row_in_the_file(cells, heading):
    (fault,) = refusal("项目清单\n\n" + HEADER + row("P0") + row(**cells)).details
    assert str(fault).startswith(f"Row 5, {heading}:")


def test_a_column_in_yuan_is_converted():
    (entry,), _ = read(HEADER.replace("万元", "元") + row(funding="¥300,000.00"))
    assert entry.values["funding"] == 30


def test_a_column_in_another_currency_or_given_twice_is_refused():
    assert "经费（万元）" in str(refusal(HEADER.replace("万元", "万美元") + row()))
    assert refusal(HEADER.replace("操作", "year") + row(action="2021")).code == "repeated_column"
    assert refusal(HEADER).code == "empty_file"


def test_a_file_of_faults_or_of_too_many_rows_gets_a_short_answer(monkeypatch):
    rows = HEADER + "".join(row(f"P{n}", year="x") for n in range(300))
    assert ("300" in str(refusal(rows)), len(refusal(rows).details)) == (True, validation.MAX_NAMED + 1)
    monkeypatch.setattr(sheets, "MAX_ROWS", 299)
    assert refusal(rows).status == 413


@pytest.mark.parametrize("section", SECTIONS.values(), ids=SECTIONS)
def test_each_template_has_the_headings_that_the_reader_wants(section):
    with pytest.raises(Refusal, match="no rows of data"):
        sheets.read(section, Upload(sheets.template(section, "csv")))
    assert sheets.template(section, "xlsx").startswith(b"PK")


def test_a_partner_fills_in_the_workbook_and_it_matches_what_json_gave(world):
    api, url = world.api(feeder(world)), f"/api/v1/archives/sections/{PROJECTS}"
    api.post(f"{url}/records", {"records": [project(year=2020), project("P2")]})
    headings = read_sheet(api.get(f"{url}/template").content, header_row=1).frame.columns
    cells = [("P1", ME, 2020, "刺梨保鲜", "省部级", "主持", "在研", 30.0, None), ("P2", *[None] * 7, "删除")]
    file = SimpleUploadedFile("项目.xlsx", to_xlsx(pl.DataFrame(cells, headings, orient="row")))
    queued = api.post(f"{url}/files", {"file": file}, format="multipart")
    assert (queued.status_code, queued.json()["state"]) == (202, "queued")
    run_jobs()
    done = api.get(f"/api/v1/archives/feeds/{queued.json()['id']}").json()
    assert outcome(done["counts"]) == {"unchanged": 1, "removed": 1}


def test_a_bad_last_row_leaves_all_as_it_was(world):
    feed(world, project())
    failed = feed_file(world, HEADER + ",".join(["P1", *[""] * 7, "删除\n"]) + row("P2") + row("P3", year=""))
    assert (failed.state, failed.upload, [record["id"] for record in held()]) == ("failed", "", ["P1"])
    assert (
        "Row 4, 年度: A value is needed."
        in world.portal(world.steward).get(f"/archives/feeds/{failed.id}").text
    )


def test_the_portal_says_what_was_passed_over(world):
    portal, file = (
        world.portal(world.steward),
        HEADER.replace("操作", "姓名") + row() + "合计,,,,,,,1200.5,\n",
    )
    sent = {"source": "台账", "file": io.BytesIO(file.encode())}
    url = portal.post(f"/archives/sections/{PROJECTS}/files", sent).url
    assert "Working on it" in portal.get(url).text
    run_jobs()
    page = portal.get(url).text
    assert "The column “姓名”" in page
    assert "Row 3 · A total." in page
