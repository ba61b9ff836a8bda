import io
import json
import zipfile

import polars as pl
import pytest
from django.db import DatabaseError

from gateway.audit.models import Event
from gateway.crypto import sm3
from release.exits.publications import downloads
from release.tables.reading import read_sheet
from tests.release.exits.publications.calls import download, refusal, show
from tests.world import SCHEMA

DAY = {"name": "day", "type": "date", "constraints": {"minimum": "2020-01-01", "maximum": "2020-12-31"}}


@pytest.fixture
def published(world):
    rows = "age,field,day\n" + "30,农业,2020-03-01\n50,信息,\n70,医药,2020-09-01\n" * 100
    dataset = world.dataset(rows=rows, schema={"fields": [*SCHEMA["fields"], DAY]})
    return world.publication(dataset, epsilon="5").id


@pytest.mark.slow
@pytest.mark.parametrize("method", ["laplace", "pca"])
def test_four_formats_hold_the_same_rows_and_the_label(world, method):
    id, api = world.publication(world.dataset(), method=method).id, world.api(world.steward)
    files = {format: download(api, id, format).content for format in ("csv", "xlsx", "parquet", "package")}
    table, package = pl.read_csv(files["csv"]), zipfile.ZipFile(io.BytesIO(files["package"]))
    assert table.columns == ["age", "field"]
    assert pl.read_parquet(files["parquet"]).rows() == table.rows()
    assert read_sheet(files["xlsx"], sheet="data").frame.rows() == table.cast(pl.String).rows()
    assert package.read("data.csv") == files["csv"]

    label = show(api, id)["label"]
    facts = {"unit": "row", "epsilon": "1", "delta": "0", "method": method, "rows": table.height}
    assert facts.items() <= label.items()
    assert all(label[part] for part in ("options", "error_bounds", "not_protected"))
    shipped = json.loads(package.read("label.json"))
    english = shipped.pop("english")
    assert shipped | english == label != shipped
    assert json.loads(pl.read_parquet_metadata(io.BytesIO(files["parquet"]))["privacy"]) == label
    assert f"/api/v1/publications/{id}>" in download(api, id)["Link"]
    workbook = zipfile.ZipFile(io.BytesIO(files["xlsx"])).read("xl/sharedStrings.xml").decode()
    for words in ("ε = 1, δ = 0", "Options", "Error bounds", "Not protected"):
        assert words in workbook
        assert words in package.read("README.txt").decode()

    logged = {event.detail["sm3"] for event in Event.objects.filter(action="publication.downloaded")}
    assert logged == {sm3.digest(content).hex() for content in files.values()}
    assert world.portal(world.steward).get(f"/publications/{id}/download/csv").content == files["csv"]


def test_a_format_that_cannot_be_made_is_refused(world, published, monkeypatch):
    api = world.api(world.steward)
    monkeypatch.setattr(downloads, "MAX_XLSX_CELLS", 10)
    assert refusal(download(api, published, "pdf")) == (400, "unknown_format")
    assert refusal(download(api, published, "xlsx")) == (400, "too_many_cells")
    assert not Event.objects.filter(action="publication.downloaded").exists()


def test_pages_add_up_to_the_download(world, published):
    api, rows = world.api(world.steward), []
    link = f"/api/v1/publications/{published}/rows?page_size=70"
    while link:
        page = api.get(link).json()
        rows, link = rows + page["results"], page["next"]
        assert len(page["results"]) <= 70
    assert rows == pl.read_csv(download(api, published).content).to_dicts()
    assert api.get(f"/api/v1/publications/{published}/rows?page=999").json()["results"] == []


def test_filters_select_from_the_published_rows(world, published):
    api = world.api(world.steward)
    table = pl.read_csv(download(api, published).content)
    age, field, day = map(pl.col, table.columns)
    for query, condition in {
        "field=农业": field == "农业",
        "field=农业&field=医药": field != "信息",
        "age__gte=40&age__lt=60.5&field=信息": age.is_between(40, 60) & (field == "信息"),
        "age__gt=1e30": pl.lit(False),
        "day=": day.is_null(),
        "day__lte=2020-06-01": day <= "2020-06-01",
    }.items():
        page = api.get(f"/api/v1/publications/{published}/rows?page_size=1000&{query}").json()
        assert page["results"] == table.filter(condition).to_dicts(), query


def test_a_bad_filter_is_refused(world, published):
    api = world.api(world.steward)
    for query in (
        "absent=1",
        "age__in=1",
        "age=old",
        "age__lt=nan",
        "age__gte=",
        "field=x",
        "day=2020-13-01",
    ):
        answer = api.get(f"/api/v1/publications/{published}/rows?{query}")
        assert refusal(answer) == (400, "invalid_filter"), query


def test_nothing_is_handed_over_if_the_audit_row_cannot_be_written(world, published, monkeypatch):
    api, portal = world.api(world.steward), world.portal(world.steward)

    def fail(*args, **kwargs):
        raise DatabaseError("The disk is full.")

    monkeypatch.setattr(Event, "save", fail)
    for client, paths in (
        (api, [f"/api/v1/publications/{published}/{end}" for end in ("download", "rows", "review")]),
        (portal, [f"/publications/{published}", f"/publications/{published}/download/csv"]),
    ):
        client.raise_request_exception = False
        for path in paths:
            answer = client.get(path)
            assert (answer.status_code, "农业" in answer.text) == (500, False), path


def test_the_label_says_what_a_change_to_part_of_a_unit_costs(world):
    fields = [{"name": "id", "role": "identifier"}, {"name": "field", "constraints": {"enum": ["a", "b"]}}]
    rows = "id,field\n" + "".join(f"p{n // 2},{'ab'[n % 2]}\n" for n in range(40))
    for most in (1, 2):
        schema = {"fields": fields, "privacy": {"unit": "id", "maxRows": most}}
        id = world.publication(world.dataset(f"most{most}", rows=rows, schema=schema)).id
        limits = show(world.api(world.steward), id)["label"]["not_protected"]
        assert any("twice the ε" in line or "两倍" in line for line in limits) == (most > 1)
