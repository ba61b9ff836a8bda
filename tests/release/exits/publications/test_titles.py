"""People get titles and Chinese. Programs get names."""

import io
import re
import zipfile

import polars as pl
import pytest
from django.utils.html import strip_tags

from release.exits.publications import actions, naming, quotes
from release.privacy.registry import METHODS
from release.tables.descriptor import parse_schema
from tests.release.exits.exact.lists import two_approvers
from tests.release.exits.publications.calls import download, step
from tests.world import run_jobs

SCHEMA = {
    "fields": [
        {"name": "zzid", "title": "编号", "type": "string", "role": "identifier"},
        {
            "name": "zzage",
            "title": "年龄",
            "type": "integer",
            "role": "quasi",
            "constraints": {"minimum": 20, "maximum": 80},
        },
        {
            "name": "zzfield",
            "title": "领域",
            "type": "string",
            "constraints": {"enum": ["农业", "信息", "医药"]},
        },
        {"name": "zzsex", "title": "性别", "type": "string", "constraints": {"enum": ["男", "女"]}},
    ],
    "privacy": {"unit": "zzid", "maxRows": 1},
}
ROWS = "zzid,zzage,zzfield,zzsex\n" + "".join(
    f"{n},{25 + n % 3 * 15 + n % 7},{('农业', '信息', '医药')[n % 3]},{'男女'[n % 2]}\n" for n in range(600)
)
OPTIONS = {
    "lda": {"label": "zzfield"},
    "logistic": {"label": "zzfield"},
    "svm": {"label": "zzsex"},
    "linear": {"label": "zzage"},
    "tables": {"by": "zzsex"},
    "bayes": {"weights": {"zzage": 2}},
}


def published(world, dataset, method):
    question = {"dataset": dataset, "method": method, "purpose": "研究"}
    id = actions.request(
        actor=world.steward,
        cost=quotes.read_cost(method, "0" if method == "masked" else "4", "0"),
        options=OPTIONS.get(method, {}) | {"where": "zzage>=21"},
        **question,
    ).id
    for approver in two_approvers(world) if method == "masked" else [world.approver]:
        step(world.api(approver), id, "approve")
    run_jobs()
    assert step(world.api(world.approver), id, "publish").json()["state"] == "published"
    return id


def latin_words(text):
    return set(re.findall(r"(?<![\w.-])[a-z][a-z_]+(?![a-z\d.-])", text, re.ASCII))


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_chinese_pages_and_files_show_no_internal_name(world, method):
    id = published(world, world.dataset(rows=ROWS, schema=SCHEMA, slug="people", population="专家"), method)
    portal = world.portal(world.steward)

    def get(path):
        return portal.get(f"/publications/{id}{path}", headers={"Accept-Language": "zh-CN"})

    for path in ("", "/rows"):
        main = re.search(r"<main.*</main>", get(path).text, re.DOTALL)[0]
        text = strip_tags(re.sub(r"<(pre|code).*?</\1>|&\w+;", "", main).replace(">", "> "))
        assert latin_words(text) <= {"steward", "approver", "approver2", "second"}
    csv = get("/download/csv").content
    assert latin_words(csv.decode()) <= (
        {*re.findall(r"\w{12,}", csv.decode())} if method == "masked" else set()
    )
    workbook = zipfile.ZipFile(io.BytesIO(get("/download/xlsx").content))
    words = latin_words(
        strip_tags(workbook.read("xl/sharedStrings.xml").decode().replace(">", "> ").replace("&amp;", "&"))
    )
    assert {word for word in words if method != "masked" or len(word) < 12} <= {"steward"}

    package = zipfile.ZipFile(io.BytesIO(get("/download/package").content))
    assert package.read("data.zh.csv") == csv
    for name in package.namelist():
        if name.endswith(".zh.csv") and name != "data.zh.csv":
            assert latin_words(package.read(name).decode()) == set(), name
    assert "zz" not in package.read("README.txt").decode().partition("data.csv")[0]

    for_programs = download(world.api(world.steward), id).content
    assert for_programs == package.read("data.csv")
    assert all(name.isascii() for name in pl.read_csv(for_programs, infer_schema=False).columns)


def test_columns_that_share_a_title_stay_apart():
    fields = [field | {"title": "同名"} for field in SCHEMA["fields"][1:3]]
    table = pl.DataFrame({"zzage": [30], "zzfield": ["农业"]})
    titled = naming.result(table, METHODS["laplace"], parse_schema({"fields": fields}))
    assert titled.to_dicts() == [{"同名 (zzage)": 30, "同名 (zzfield)": "农业"}]


def test_the_form_names_an_option_by_its_title(world):
    world.dataset(rows=ROWS, schema=SCHEMA)
    sent = {"purpose": "研究", "epsilon": "1", "delta": "0", "columns": ["zzage", "zzsex"], "top": 900}
    page = world.portal(world.steward).post("/datasets/people/release/rules", sent).text
    assert "“Number of itemsets” must be a whole number" in page
