"""A dataset's life, through the API and the portal: in, asked about, and released."""

import json
import re

from release.data.datasets.models import Dataset
from release.exits.publications.models import Publication
from tests.benchmarks.sweep.cases import USUAL, Shape, cases
from tests.benchmarks.sweep.commands import MODEL, OPTIONS, STATEMENTS
from tests.benchmarks.sweep.meter import served
from tests.release.data.sources.business import in_a_file
from tests.release.exits.catalogue import office as listings
from tests.release.exits.deliveries.platform import Platform
from tests.release.exits.exact.lists import declare
from tests.release.exits.linked import office as linked
from tests.release.exits.publications.calls import dataset_fields, file

API, PAGE = "/api/v1/datasets/people", "/datasets/people"
BUDGET = {"epsilon": "10", "delta": "1e-6"}
PRICE = {"epsilon": "0.5", "delta": "0"}


def load(meter, shape, slug="people"):
    return meter.world.dataset(slug, rows=shape.table().write_csv(), schema=shape.schema(), **BUDGET)


def current():
    return Dataset.objects.get(slug="people").current


@cases("import", **USUAL)
def importing(meter, shape):
    api, portal, table = meter.api, meter.portal, shape.table()
    fields = dataset_fields(rows=table.write_csv(), schema=shape.schema(), **BUDGET)
    meter.call("API: a new dataset", api.post, "/api/v1/datasets", fields, "multipart")
    assert current().report["rows"] == shape.rows
    meter.call("API: the dataset", api.get, API)
    meter.call("page: the dataset", portal.get, PAGE)
    meter.call("page: the import's report", portal.get, f"/datasets/imports/{current().id}")
    meter.call("page: its population", portal.get, f"{PAGE}/population")
    meter.call("page: its budget", portal.get, f"{PAGE}/budget")
    meter.call("API: dummy rows", api.get, f"{API}/dummy")
    sent = {"file": file(shape.table(1).write_csv())}
    meter.call("API: a new version", api.post, f"{API}/versions", sent, "multipart")
    sent = {"file": file(table.head(100).write_csv()), "mode": "upsert" if shape.rows_each == 1 else "append"}
    meter.call("API: 100 more rows", api.post, f"{API}/versions", sent, "multipart")
    meter.call("page: revising", portal.get, f"{PAGE}/revise", follow=True)
    wider = shape.schema()
    wider["fields"][3]["constraints"]["maximum"] = 2000
    wider["fields"][1]["constraints"]["enum"].reverse()
    sent = {"schema": file(json.dumps(wider), "schema.json"), "reason": "新一年度"}
    asked = meter.call("API: a revision", api.post, f"{API}/revisions", sent, "multipart").json()["approval"]
    api, portal = meter.world.visitors["approver"]
    meter.call("page: its approval", portal.get, f"/approvals/{asked}", follow=True)
    meter.call("API: applying it", api.post, f"/api/v1/approvals/{asked}/approve")


@cases("editor", **USUAL)
def editor(meter, shape):
    portal, fields = meter.portal, shape.schema()["fields"]
    named = {"title": "专家", "slug": "people"}
    sent = named | BUDGET | {"file": file(shape.table().write_csv()), "accounting": "basic"}
    url = meter.call("page: the upload", portal.post, "/new-dataset", sent).url
    meter.call("page: the columns", portal.get, url)
    uses = {
        f"c{at}-use": field.get("format") or field.get("type", "category") for at, field in enumerate(fields)
    }
    sent = named | uses | {"unit": "person", "max_rows": shape.rows_each}
    assert meter.call("page: saving them", portal.post, url, sent).status_code == 302
    meter.call("page: the values", portal.get, url := f"{url}/values")
    typed = {"epsilon": "2", "delta": "1e-9", "approximate_rows": shape.rows} | {
        f"c{at}-{name}": "\n".join(value) if name == "enum" else value
        for at, field in enumerate(fields)
        for name, value in field.get("constraints", {}).items()
    }
    meter.call("page: saving those", portal.post, url, typed | {"save": ""}, follow=True)
    finished = meter.call("page: finishing", portal.post, url, typed | {"finish": ""})
    meter.call("page: accepting", portal.post, finished.url, {"accept": ""})
    assert current().report["rows"] == shape.rows


def buy(meter, name, address, form):
    """A page quotes first, and answers when the quote is sent back."""
    quote = meter.call(f"page: quoting {name}", meter.portal.post, address, form)
    form |= {"quoted": re.search(r'name="quoted" value="(\w+)"', quote.text)[1]}
    return meter.call(f"page: {name}", meter.portal.post, address, form, follow=True).redirect_chain[-1][0]


@cases("questions", **USUAL | {"categories": 900})
def questions(meter, shape):
    api, portal = meter.api, meter.portal
    load(meter, shape)
    mean = {"statistic": "mean", "column": "amount", "group_by": ["kind"]} | PRICE
    meter.call("API: quoting a query", api.post, f"{API}/queries/quote", mean)
    meter.call("API: a query", api.post, f"{API}/queries", mean)
    meter.call(
        "API: the top categories", api.post, f"{API}/queries", {"statistic": "top", "column": "kind"} | PRICE
    )
    statement = {"sql": STATEMENTS["counts"]}
    meter.call("API: the tables", api.get, "/api/v1/sql/tables")
    meter.call("API: a price for an accuracy", api.post, "/api/v1/sql/quote", statement | {"within": 50})
    meter.call("API: SQL", api.post, "/api/v1/sql", statement | PRICE)
    free = {"sql": "SELECT COUNT(*) FROM people WHERE kind LIKE '%1%'", "epsilon": "0"}
    meter.call("API: a free answer", api.post, "/api/v1/sql", free)
    formula = OPTIONS["regression"] | PRICE
    meter.call("API: quoting a regression", api.post, f"{API}/regressions/quote", formula)
    meter.call("API: a regression", api.post, f"{API}/regressions", formula)
    for name, address in {"asking": f"{PAGE}/ask", "regressing": f"{PAGE}/regress", "SQL": "/sql"}.items():
        meter.call(f"page: the form for {name}", portal.get, address)
    answer = buy(
        meter, "a query", f"{PAGE}/ask", {"statistic": "sum", "column": "c1", "group_by": "kind"} | PRICE
    )
    meter.call("page: its workbook", portal.get, f"{answer}/0/xlsx")
    answer = buy(meter, "SQL", "/sql", {"sql": "SELECT kind, c0, COUNT(*) FROM people GROUP BY 1, 2"} | PRICE)
    meter.call("page: its CSV", portal.get, f"{answer}/csv")


@cases("questions", earlier_answers=10)
def history(meter, count):
    load(meter, Shape())
    for n in range(count):
        sql = f"SELECT kind, COUNT(*) FROM people WHERE amount > {n} GROUP BY 1"
        served(meter.api.post("/api/v1/sql", {"sql": sql, "epsilon": "0.01"}))
    meter.call("API: SQL", meter.api.post, "/api/v1/sql", {"sql": STATEMENTS["counts"]} | PRICE)
    free = {"sql": "SELECT COUNT(*) FROM people", "epsilon": "0"}
    meter.call("API: a free answer", meter.api.post, "/api/v1/sql", free)
    meter.call("API: the answers", meter.api.get, "/api/v1/sql/answers")
    meter.call("page: SQL", meter.portal.get, "/sql")
    meter.call("page: the budget", meter.portal.get, f"{PAGE}/budget")


def publish(meter, method, options, formats, epsilon="2", delta="1e-9"):
    """From the quote to the files."""
    api, portal = meter.world.visitors["approver"]
    asked = {"dataset": "people", "method": method, "options": options, "epsilon": epsilon, "delta": delta}
    meter.call("API: the quote", meter.api.post, "/api/v1/publications/quote", asked)
    made = meter.call("API: the request", meter.api.post, "/api/v1/publications", asked | {"purpose": "研究"})
    page = f"/publications/{made.json()['id']}"
    meter.call("page: the request", portal.get, page)
    meter.call("API: drawing and reviewing", api.post, f"/api/v1{page}/approve")
    assert Publication.objects.get().state == "review", meter.api.get(f"/api/v1{page}").json()
    meter.call("page: the review", portal.get, page)
    meter.call("API: publishing", api.post, f"/api/v1{page}/publish")
    meter.call("page: the publication", meter.portal.get, page)
    for format in formats:
        meter.call(f"API: {format}", meter.api.get, f"/api/v1{page}/download", {"format": format})
    return page


@cases("forecasts", **USUAL)
def forecasts(meter, shape):
    load(meter, shape)
    meter.call("API: advice", meter.api.get, f"{API}/advice")
    meter.call("page: choosing a method", meter.portal.get, f"{PAGE}/release")
    for method in ("adaptive", "pca", "logistic", "rules", "masked"):
        meter.call(f"page: the form for {method}", meter.portal.get, f"{PAGE}/release/{method}")
    meter.call("API: a proposed bulletin", meter.api.post, f"{API}/bulletin-proposal", {})
    meter.call("page: a new bulletin", meter.portal.get, f"{PAGE}/bulletins/new", follow=True)
    meter.call("page: applying for a grant", meter.world.portal(meter.world.person()).get, f"{PAGE}/apply")


@cases("publication", slow_seconds=6, **USUAL | {"people": 3000, "columns": 20})
def publication(meter, shape):
    load(meter, shape)
    page = publish(meter, "laplace", {}, ("csv", "xlsx", "parquet", "package"), epsilon="8")
    meter.call("API: its rows", meter.api.get, f"/api/v1{page}/rows", {"passed": "是"})
    meter.call("page: its rows", meter.portal.get, f"{page}/rows")


@cases("model", slow_seconds=6, people=5000, **MODEL)
def model(meter, shape):
    load(meter, shape)
    publish(meter, "logistic", OPTIONS["logistic"], ("package",), epsilon="8")


@cases("linked", slow_seconds=10, researchers=200)
def linked_release(meter, count):
    linked.load(meter.world, max(count, 200))
    publish(meter, "linked", {}, ("xlsx", "package"), epsilon="8", delta="0")


def bulletin(meter, pivots):
    tables = [{"title": f"表{at}", "pivot": pivot} for at, pivot in enumerate(pivots)]
    publish(meter, "bulletin", {"title": "公报", "tables": tables}, ("xlsx", "package"))
    free = {"sql": "SELECT COUNT(*) FROM people WHERE kind = '类别1'", "epsilon": "0"}
    meter.call("API: a free answer", meter.api.post, "/api/v1/sql", free)


@cases("bulletin", people=5000, categories=500)
def long_tables(meter, shape):
    load(meter, shape)
    bulletin(
        meter,
        [{"rows": ["kind"], "columns": ["passed"]}, {"rows": ["kind"], "measure": "sum", "of": "amount"}],
    )


@cases("bulletin", tables=8)
def many_tables(meter, count):
    load(meter, Shape(columns=4 + 2 * count))
    bulletin(meter, [{"rows": ["kind"], "columns": [f"c{2 * n}"]} for n in range(count)])


@cases("public-list", **USUAL | {"people": 2000, "rows_each": 10, "columns": 20})
def public_list(meter, shape):
    api, portal, dataset = meter.api, meter.portal, load(meter, shape)
    meter.call("page: the form", portal.get, f"{PAGE}/declare")
    with meter.step("declaring it"):
        columns = ["kind", "passed", "amount", *shape.further]
        declare(meter.world, dataset, columns, approvers=meter.world.approvers)
    meter.call("API: its rows", api.get, f"{API}/exact/rows", {"passed": "是"})
    meter.call("page: its rows", portal.get, f"{PAGE}/exact")
    for format in ("csv", "xlsx"):
        meter.call(f"API: {format}", api.get, f"{API}/exact/download", {"format": format})
    meter.call(
        "API: SQL",
        api.post,
        "/api/v1/sql",
        {"sql": "SELECT kind, SUM(amount) FROM people GROUP BY 1", "epsilon": "0"},
    )
    with in_a_file() as database:
        database.run("SELECT 1")  # It makes the file.
        platform = Platform(meter.world, database)
        with meter.step("delivering it"):
            platform.deliver(dataset)
        assert platform.batches() == [shape.rows]


@cases("catalogue", datasets=5)
def catalogue(meter, count):
    shape = Shape(people=50, columns=20)
    for n in range(count):
        listings.listed(meter.world, load(meter, shape, f"table-{n}"))
    with meter.step("one more import"):
        load(meter, shape)
    for name in ("catalogue", "catalogue?q=table", "catalogue/export", "datasets", "sql/tables"):
        meter.call(f"API: {name}", meter.api.get, f"/api/v1/{name}")
    for name in (
        "",
        "datasets",
        "sql",
        "datasets/people",
        "datasets/people/population",
        "datasets/people/join",
    ):
        meter.call(f"page: /{name}", meter.portal.get, f"/{name}")
