"""Requesters cannot see whether a sync or a push changed anything."""

import re
from datetime import timedelta

from django.utils import timezone

from release.data.pushes import forwarding
from release.data.registries.models import CredentialType
from release.exits.publications import labels
from tests.release.data.pushes.system import given_leave, held
from tests.release.data.registries.office import ANN, BO, CAI, Office
from tests.release.data.sources.business import dataset, follow, sync
from tests.release.data.sources.test_lists import enter
from tests.release.exits.exact.lists import declare
from tests.world import COMMISSIONER, fresh

COUNT = "SELECT count(*) FROM projects"
CHANGE = "UPDATE projects SET amount = amount + 1 WHERE code = 'P1'"


def test_no_page_answer_or_label_has_a_versions_number(world, business):
    projects, source, person = dataset(world), follow(world), world.person()
    world.dataset_grant(person, fresh(projects))
    api, portal = world.api(person), world.portal(person)

    def seen():
        return [api.get(f"/api/v1/{path}").json() for path in ("datasets", "datasets/projects", "sql/tables")]

    before = seen()
    business.run(CHANGE)
    assert (sync(source).state, seen()) == ("applied", before)
    assert world.api(world.steward).get("/api/v1/datasets/projects").json()["version"] == 3

    answer = api.post("/api/v1/sql", {"sql": COUNT, "epsilon": "0.1"}).json()
    assert [(each["version"], each["date"]) for each in answer["versions"]] == [(None, None)]
    publication = world.publication(fresh(projects), by=person)
    assert api.get(f"/api/v1/publications/{publication.id}").json()["version"] is None
    label = labels.label(publication, publication.draw)
    assert (label["version"], "None" in str(labels.as_lines(publication, label))) == (None, False)
    for path in (
        "/datasets",
        "/datasets/projects",
        f"/sql/{answer['id']}",
        f"/publications/{publication.id}",
    ):
        page = portal.get(path)
        assert (page.status_code, re.findall(r"[> ]v(?:\d|None)", page.text)) == (200, []), path


def test_an_older_version_is_named_by_the_day_it_was_paid_for(world, business):
    dataset(world)
    source, api, day = follow(world), world.api(world.steward), f"{timezone.localdate():%Y%m%d}"

    def ask(epsilon="0", **versions):
        return api.post("/api/v1/sql", {"sql": COUNT, "epsilon": epsilon, "versions": versions}).json()

    paid = ask("0.1")
    business.run(CHANGE)
    sync(source)
    assert day in ask()["detail"]
    assert ask(projects=int(day))["rows"] == paid["rows"]
    tried = [ask(projects=2), ask(projects=9), ask(PROJECTS=2)]
    assert {(each["code"], each["detail"]) for each in tried} == {("unknown_version", tried[0]["detail"])}


def shown():
    return timezone.localtime(CredentialType.objects.get(slug=COMMISSIONER).updated_at)


def midnight():
    return timezone.localtime().replace(hour=0, minute=0, second=0, microsecond=0)


def test_a_followed_registrys_date_moves_with_the_schedule_alone(world, business, clock):
    enter(business, 1, ANN)
    source, first = follow(world, "registry", COMMISSIONER, table="people"), shown()
    enter(business, 2, BO)
    assert (sync(source).state, shown()) == ("applied", first)
    clock.run(days=1)
    assert (source.syncs.first().state, shown()) == ("unchanged", midnight())
    enter(business, 3, CAI)
    clock.run(days=1)
    assert (source.syncs.first().state, shown()) == ("applied", midnight())


def test_a_pushed_registrys_date_moves_daily(world, clock):
    office, system = Office(world), given_leave(world)
    system.push(held(ANN))
    first = office.ask(ANN).json()["registry_updated_at"]
    assert (system.push(held(BO))[1], office.ask(ANN).json()["registry_updated_at"]) == ("applied", first)
    clock.ahead = timedelta(days=1)
    forwarding.on_tick()
    assert shown() == midnight()


def test_an_exact_files_name_has_no_versions_number(world, business):
    projects, _ = dataset(world), follow(world)
    declare(world, projects, ["year", "field"])
    file = world.api(world.person()).get("/api/v1/datasets/projects/exact/download?format=csv")
    assert re.findall(r"projects(-v\d)?", file["Content-Disposition"]) == [""]
