import csv
import io

import pytest
from django.utils import timezone
from python_calamine import CalamineWorkbook
from rdflib import RDF, RDFS, Graph, Literal, Namespace
from rdflib.compare import isomorphic

from release.exits.catalogue import exports
from tests.gateway.helpers import CREDIT_CODE, logged, problem, set_clock
from tests.release.exits.catalogue.office import NOT_SHARED, listed, registry

EXPORT, COLUMNS = "/api/v1/catalogue/export", "/api/v1/catalogue/columns"
HEADINGS = (
    "信息资源分类,名称,代码,提供方,提供方代码,摘要,格式,信息项名称,"
    "数据类型,共享类型,共享条件,共享方式,开放属性,更新周期,发布日期"
)
DCAT, DCTERMS = Namespace("http://www.w3.org/ns/dcat#"), Namespace("http://purl.org/dc/terms/")
FOAF, SDO = Namespace("http://xmlns.com/foaf/0.1/"), Namespace("https://schema.org/")
AWKWARD = '=1+1 "引号" \\ <b>\n"""第二行"'


def sheet(client, url=f"{EXPORT}?format=csv"):
    return list(csv.reader(io.StringIO(client.get(url).content.decode("utf-8-sig"))))


def test_the_sheet_has_a_row_for_each_data_item_in_the_platforms_words(world):
    api = world.api(world.partner())
    assert sheet(api) == [HEADINGS.split(",")]
    listed(world, world.dataset(), abstract=AWKWARD, code="007")
    listed(world, registry(), **NOT_SHARED)
    world.dataset("unlisted")
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(api.get(EXPORT).content))
    headings, age, field, *lookups = workbook.get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert headings == HEADINGS.split(",")
    assert age[:10] == [
        *("科技", "People", "007", "示例省科学技术厅", CREDIT_CODE, AWKWARD),
        *("电子表格", "age", "数值型N", "有条件共享"),
    ]
    assert age[11:] == ["接口、文件", "不予开放", "不定期", str(timezone.localdate())]
    assert all(part in age[10] for part in ("省级部门", "规划研究", "ε 5"))
    assert field == [*age[:7], "field", "字符型C", *age[9:]]
    assert {tuple(row[9:12]) for row in lookups} == {("不予共享", "不予共享。依据：《示例法》第九条", "")}
    assert sheet(api)[1:] == [[*row[:5], f"'{AWKWARD}", *row[6:]] for row in (age, field)] + lookups
    assert sheet(world.portal(world.person()), "/catalogue/export/csv?kind=registry")[1:] == lookups
    assert logged("listing.exported").last().detail == {"format": "csv", "listings": 1}
    assert api.get(EXPORT, {"format": "pdf"}).status_code == 400


def test_staff_rename_reorder_drop_and_add_columns_in_the_portal(world):
    listed(world, world.dataset())
    portal, api = world.portal(world.admin), world.api(world.steward)
    rows = portal.get("/catalogue/columns").context["rows"]
    fields = [*rows.management_form, *(field for row in rows for field in row)]
    sent = {field.html_name: field.value() for field in fields if field.value() is not None}
    sent |= {f"form-{n}-DELETE": "on" for n in range(15) if n not in (1, 2, 7)}
    sent |= {"form-1-heading": "资源名称", "form-7-position": "2.5"}
    sent |= {"form-15-heading": "区划", "form-15-source": "constant", "form-15-text": "520000"}
    sent |= {"form-16-heading": "序号", "form-16-source": "row_number", "form-16-position": "0"}
    assert "Two columns have" in portal.post("/catalogue/columns", sent | {"form-2-heading": "区 划"}).text
    assert portal.post("/catalogue/columns", sent).status_code == 302
    assert sheet(api) == [
        ["序号", "资源名称", "信息项名称", "代码", "区划"],
        ["1", "People", "age", "307/people", "520000"],
        ["2", "People", "field", "307/people", "520000"],
    ]
    portal.post("/catalogue/columns", {"restore": ""})
    assert sheet(api)[0] == HEADINGS.split(",")


def test_the_column_map_by_api(world):
    listed(world, world.dataset())
    api = world.api(world.steward)
    name = {"heading": "*", "source": "name", "text": ""}
    many = [name | {"heading": str(n)} for n in range(61)]
    for wrong in ([], [name, name], [name | {"text": "甲"}], many):
        assert problem(api.post(COLUMNS, {"columns": wrong})) == (400, "invalid_columns")
    assert problem(api.post(COLUMNS, {"columns": [name | {"source": "reason"}]})) == (400, "invalid")
    columns = [name, {"heading": "=备注", "source": "constant", "text": ""}]
    assert api.post(COLUMNS, {"columns": columns}).json() == api.get(COLUMNS).json() == {"columns": columns}
    assert sheet(api) == [["*", "'=备注"], ["People", ""]]
    assert len(api.post(COLUMNS, {"columns": None}).json()["columns"]) == 15


@pytest.mark.filterwarnings("ignore::DeprecationWarning:rdflib")
def test_dcat_reads_back_the_same_from_turtle_and_json_ld(world, settings):
    settings.PUBLIC_URL = "https://gateway.example"
    listed(world, world.dataset(), abstract=AWKWARD, update_frequency="monthly")
    listed(world, registry(), **NOT_SHARED)
    api = world.api(world.partner())
    files = [api.get(EXPORT, {"format": format}) for format in ("ttl", "jsonld")]
    graph, twin = (
        Graph().parse(data=file.content, format=file["Content-Type"].split(";")[0]) for file in files
    )
    assert isomorphic(graph, twin)

    catalogue = graph.value(predicate=RDF.type, object=DCAT.Catalog, any=False)
    datasets = {
        str(graph.value(node, DCTERMS.title)): node for node in graph.objects(catalogue, DCAT.dataset)
    }
    assert datasets.keys() == {"People", "科技特派员"}

    def said(path, name="People"):
        return sorted(map(str, graph.objects(datasets[name], path)))

    assert said(DCTERMS.description) == [AWKWARD]
    assert graph.value(datasets["People"], DCTERMS.issued) == Literal(timezone.localdate())
    assert said(DCTERMS.publisher / FOAF.name) == ["示例省科学技术厅"]
    assert said(DCTERMS.publisher) == said(DCTERMS.publisher, "科技特派员")
    assert said(DCTERMS.accrualPeriodicity) == ["http://purl.org/cld/freq/monthly"]
    assert said(SDO.variableMeasured / SDO.name) == ["age", "field"]
    assert "ε 5" in said(DCTERMS.rights / RDFS.label)[0]
    assert said(DCAT.distribution / DCAT.accessURL) == [
        "https://gateway.example/api/v1/datasets/people/queries"
    ]
    assert said(DCAT.distribution, "科技特派员") == []
    assert said(DCTERMS.accessRights / RDFS.label, "科技特派员") == ["不予共享"]


def test_exports_are_limited_for_each_caller(world, monkeypatch):
    monkeypatch.setattr(exports, "EXPORTS_AN_HOUR", 1)
    set_clock(monkeypatch, timezone.now())
    api = world.api(world.steward)
    assert api.get(EXPORT).status_code == 200
    assert problem(api.get(EXPORT)) == (429, "rate_limited")
    assert world.api(world.approver).get(EXPORT).status_code == 200
