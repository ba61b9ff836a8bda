"""The builder's forms, sent as a browser sends them."""

import re

import pytest
from django.template.loader import render_to_string

from release.exits.bulletins.templatetags import bulletins
from release.exits.publications import actions
from release.exits.publications.models import Publication
from release.exits.series.models import Series
from tests.release.exits.bulletins import awards
from tests.release.exits.bulletins.test_layout import stored
from tests.world import run_jobs

pytestmark = pytest.mark.django_db


class Builder:
    def __init__(self, world, **start):
        self.dataset, self.client = awards.load(world, 200), world.portal(world.steward)
        sent = {"template": "blank", "method": "bulletin"} | start
        self.started = self.client.post("/datasets/awards/bulletins/new", sent)
        self.address = f"/bulletins/drafts/{self.dataset.id}"

    @property
    def tables(self):
        return self.client.session[f"bulletin:{self.dataset.id}"]["options"]["tables"]

    def post(self, path="", **values):
        """The page's form as it was drawn, with these changes."""
        page = self.client.get(self.address + path).context
        drawn = {each.name: each.value() for each in page["form"] if each.value() not in (None, False)}
        hidden = {"state": page["state"], "seen": page.get("seen") or ""}
        return self.client.post(self.address + path, drawn | hidden | values)

    def add(self, **values):
        return self.post("/tables/new/pivot", **{"rows-0": "city"} | values)


def errors(response):
    return {name: " ".join(each) for name, each in response.context["form"].errors.items()}


def test_the_ready_bulletin_needs_columns_and_then_only_a_purpose(world):
    builder = Builder(world, template="ready")
    assert errors(builder.started) == {"columns": "Tick from 1 to 10 columns."}
    sent = {"template": "ready", "method": "bulletin", "columns": ["city", "field"]}
    builder.client.post("/datasets/awards/bulletins/new", sent)
    assert builder.post(step="send", purpose="研究").status_code == 302
    publication = Publication.objects.get()
    assert (len(publication.options["tables"]), publication.epsilon) == (4, 1)
    assert builder.client.get(builder.address).url == "/datasets/awards/bulletins/new"


def test_a_title_and_unit_follow_the_choices_until_they_are_typed(world):
    builder = Builder(world)
    builder.add(measure="sum:funds", divide_by="10000.0")
    assert [builder.tables[0][name] for name in ("title", "unit")] == ["Total of 经费 by 市州", "亿元"]
    builder.post("/tables/1", **{"rows-0": "field", "divide_by": "1.0"})
    assert [builder.tables[0][name] for name in ("title", "unit")] == ["Total of 经费 by 领域", "万元"]
    builder.post("/tables/1", title="经费")
    builder.post("/tables/1", measure="count:")
    assert [builder.tables[0][name] for name in ("title", "unit")] == ["经费", ""]


@pytest.mark.parametrize(
    ("values", "field", "words"),
    [
        ({"columns-0": "city"}, "columns-0", "only once"),
        ({"rows-0": "funds"}, "bins-4", "required"),
        ({"rows-0": "funds", "bins-4": "100, 1,000"}, "bins-4", "rising numbers"),
        ({"rows-0": "funds", "bins-4": "100, 900"}, "bins-4", "within the column"),
        ({"into-1-0": "其他"}, "merge-1-0", "Choose the categories"),
        ({"growth": "on", "period": ""}, "period", "Growth needs a period"),
        ({"measure": "mean:age", "shares": "on"}, "__all__", "Shares need a count or a sum"),
    ],
)
def test_a_wrong_table_is_not_added_and_its_field_says_why(world, values, field, words):
    builder = Builder(world)
    assert words in errors(builder.add(**values))[field]
    assert builder.tables == []


def test_an_unchanged_table_is_saved_as_it_was(world):
    builder = Builder(world)
    coarse = {"merge-1-0": ["毕节", "铜仁"], "into-1-0": "其他", "columns-0": "age", "bins-3": "４０、50"}
    builder.add(**coarse, **{"is-2": ["农业"], "gte-4": "10", "period": "year", "growth": "on"})
    (before,) = builder.tables
    assert before["pivot"]["rows"][0]["merge"] == {"其他": ["毕节", "铜仁"]}
    assert builder.post("/tables/1").status_code == 302
    assert builder.tables == [before]


def test_a_page_from_before_a_change_removes_nothing(world):
    builder = Builder(world)
    for title in "abc":
        builder.add(title=title)
    stale = builder.client.get(builder.address).context["state"]
    builder.post(step="raise 3")
    builder.post(step="remove 2", state=stale)
    assert [each["title"] for each in builder.tables] == ["a", "c", "b"]
    builder.post(step="remove 2")
    assert [each["title"] for each in builder.tables] == ["a", "b"]


@pytest.mark.slow
def test_only_terms_whose_price_was_shown_are_sent(world):
    builder = Builder(world)
    assert errors(builder.post(step="send", purpose="研究")) == {"__all__": "Add at least one table."}
    builder.add()
    assert "Check the cost" in errors(builder.post(step="send", purpose="研究", epsilon="2"))["__all__"]
    assert "epsilon" in errors(builder.post(step="send", epsilon="two"))
    builder.post(epsilon="50")
    assert "budget" in str(errors(builder.post(step="send")))
    assert not Publication.objects.exists()
    builder.post(epsilon="2", pace="yearly")
    builder.post(step="send")
    assert (Series.objects.get().epsilon, Series.objects.get().pace) == (2, "yearly")


def test_a_year_that_breaks_a_table_is_said_beside_it(world):
    builder = Builder(world)
    builder.add(period="")
    builder.add()
    lines = builder.client.get(builder.address, {"year": "2030"}).context["lines"]
    assert [bool(line["error"]) for line in lines] == [False, True]
    assert not errors(builder.client.get(builder.address))


def test_a_request_is_changed_in_the_builder(world):
    builder = Builder(world)
    builder.add()
    builder.post(step="send", purpose="研究")
    publication = Publication.objects.get()
    actions.send_back(actor=world.approver, publication=publication, reason="请补充")
    builder.address = builder.client.get(f"/publications/{publication.id}/amend").url
    builder.add(**{"rows-0": "field"})
    assert builder.post(step="send", note="补一张表").url == f"/publications/{publication.id}"
    publication = Publication.objects.get()
    assert (len(publication.options["tables"]), publication.revision) == (2, 2)


@pytest.mark.slow
def test_a_published_bulletin_is_made_a_standing_one_whose_approver_sees_its_tables(world):
    builder = Builder(world)
    builder.add(title="各市州")
    builder.post(step="send", purpose="研究")
    publication = world.approve(Publication.objects.get(), world.approver)
    run_jobs()
    world.approve(publication, world.approver)
    again = f"/publications/{publication.id}/again"
    refused = builder.client.post(again, follow=True)
    assert "needs the year 2025" in refused.content.decode()
    assert builder.client.post(again, {"step": "standing"}).url == builder.address
    shown = world.portal(world.approver).get(builder.post(step="send").url)
    assert (Series.objects.get().pace, shown.context["quote"].tables[0].title) == ("yearly", "各市州")


def test_a_long_bulletin_is_read_a_table_and_a_page_at_a_time(rf, monkeypatch):
    for name, most in (("MOST_TABLES", 1), ("MOST_CELLS", 1), ("MOST_CELLS_ALONE", 2)):
        monkeypatch.setattr(bulletins, name, most)
    table = stored(["city", "n"], [["<a>", 1], ["bbb", 2], ["ccc", 3]])
    document = {"title": "公报", "official": False, "tables": [table, table]}

    def read(query):
        page = render_to_string("publications/results/bulletin.html", {"document": document}, rf.get(query))
        return re.findall(r'<section class="card" id="(.*?)"|<th scope="row"><span>(.*?)<', page), page

    found, page = read("/?table=9")
    assert found == [("table-1", ""), ("", "&lt;a&gt;")]
    assert all(f'href="?table={number}#' in page for number in (1, 2))
    assert read("/?table=2&page=2")[0] == [("table-2", ""), ("", "ccc")]
