import html
import re

import pytest

from release.data.datasets import actions as datasets
from release.data.uploads import Upload
from release.exits.queries import reading
from release.exits.questions.examples import examples
from release.ledger.models import Charge
from tests.release.exits.exact.lists import declare
from tests.release.exits.queries import linked
from tests.world import ROWS, fresh, run_jobs

pytestmark = pytest.mark.django_db
BY_FIELD = "SELECT field, COUNT(*) AS n FROM people GROUP BY 1"


def run(portal, sql, **more):
    return portal.post("/sql", {"sql": sql, "epsilon": "1", "delta": "0"} | more, follow=True)


def quoted(page):
    return re.search(r'name="quoted" value="(\w+)"', page.text)[1]


def buy(portal, sql, **more):
    return run(portal, sql, quoted=quoted(run(portal, sql, **more)), **more)


def test_nothing_is_spent_but_on_what_was_quoted(world):
    world.dataset()
    portal = world.portal(world.steward)
    promise = quoted(run(portal, BY_FIELD))
    assert "Spend ε 2 and" in run(portal, BY_FIELD, epsilon="2", quoted=promise).text
    assert "Spend ε" not in run(portal, BY_FIELD, epsilon="6").text
    assert "not worth paying for" in run(portal, BY_FIELD.replace("field", "age"), epsilon="0.001").text
    assert "result" not in portal.post("/sql", {"start": BY_FIELD, "quoted": promise}).context
    assert not Charge.objects.exists()
    assert run(portal, BY_FIELD, quoted=promise).context["result"].charged.epsilon == 1

    total = "SELECT COUNT(*) FROM people"
    assert "Get the free answer" in run(portal, total, epsilon="3").text
    assert "Free: already paid for" in run(portal, total, epsilon="3", free="").text
    assert Charge.objects.count() == 1


@pytest.mark.parametrize(
    ("sent", "field"),
    [
        ({"sql": "SELECT age FROM people"}, "sql"),
        ({"sql": ""}, "sql"),
        ({"sql": "SELECT COUNT(*) FROM nothing"}, "sql"),
        ({"epsilon": "many"}, "epsilon"),
        ({"epsilon": "0"}, "epsilon"),
        ({"within": "3"}, "within"),
        ({"delta": "2"}, "delta"),
    ],
)
def test_an_error_stands_beside_its_field(world, sent, field):
    world.dataset()
    page = run(world.portal(world.steward), **{"sql": BY_FIELD} | sent)
    assert list(page.context["form"].errors) == [field]


def test_a_subtotal_is_named_and_not_drawn(world):
    world.dataset()
    page = buy(world.portal(world.steward), BY_FIELD + " WITH ROLLUP")
    assert page.context["shown"]["lines"][-1][0]["text"] == "(total, or missing)"
    assert page.text.count('<span class="plot">') == 3


def test_an_older_version_answers_on_request(world):
    dataset, portal = world.dataset(), world.portal(world.steward)
    first = buy(portal, BY_FIELD)
    datasets.add_version(actor=world.steward, dataset=fresh(dataset), upload=Upload(ROWS.encode()))
    run_jobs()
    assert "Version of People" in run(portal, BY_FIELD).text
    again = run(portal, BY_FIELD, **{"version-people": "1"})
    assert again.context["result"].rows == first.context["result"].rows
    assert again.context["form"]["version-people"].value() == 1
    assert Charge.objects.count() == 1


@pytest.mark.slow
def test_every_example_runs_within_the_readers_grants(world):
    declare(world, linked.institutions(world), ["code", "name", "kind", "town"])
    people, projects, reader = linked.people(world), linked.projects(world, hosted=True), world.person()
    linked.granted(world, reader, people, columns=["city"], region_column="city", regions=["贵阳"])
    linked.granted(world, reader, projects, columns=["year"])
    for user, least in ((world.steward, 9), (reader, 5)):
        tables, api = reading.tables_for(user), world.api(user)
        offered = {example.sql for table in tables for example in examples([table], tables)}
        assert len(offered) >= least
        assert any("JOIN people" in sql for sql in offered)
        for sql in offered:
            assert linked.ask(api, sql, "0.1")["rows"], sql
    page = world.portal(reader).get("/sql").text
    assert set(re.findall(r'data-insert="&quot;(year|amount|city|age)&', page)) == {"year", "city"}


def test_the_form_shows_sql_that_the_page_then_answers_free(world):
    world.dataset()
    portal, asked = world.portal(world.steward), {"statistic": "count", "group_by": "field", "delta": "0"}
    asked["epsilon"] = "1"
    promise = quoted(portal.post("/datasets/people/ask", asked))
    page = portal.post("/datasets/people/ask", asked | {"quoted": promise}, follow=True)
    text = html.unescape(re.search(r'name="start" value="([^"]+)"', page.text)[1])
    assert portal.post("/sql", {"start": text}).context["form"]["sql"].value() == text
    result = run(portal, text).context["result"]
    assert [row[1] for row in result.rows] == [line["value"] for line in page.context["charts"][0]["lines"]]
    assert len(portal.get("/datasets/people/ask").context["page"]) == 1
    assert portal.get(f"/answers/{result.id}").status_code == 404
    assert Charge.objects.count() == 1
