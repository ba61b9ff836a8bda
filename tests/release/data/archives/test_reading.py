from datetime import timedelta

from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from accounts.organizations.models import Appointment, Membership, Organization
from gateway import keys
from gateway.audit.models import Event
from tests.release.data.archives.office import FIRM, ME, OTHER, PROJECTS, RESEARCH, YEAR, feed, project

OWN, WEIGHTS = "/api/v1/archives/me", "/api/v1/archives/indexes/person/weights"


def figures(id, year, spending):
    return {"id": id, "subject": FIRM, "year": year, "spending": spending}


def appoint(user, organization, role):
    member = Membership.objects.create(user=user, organization=organization, standing="verified")
    Appointment.objects.create(membership=member, role=role)
    return user


def logged(subject):
    events = Event.objects.filter(subject=keys.subject_token(subject), action__startswith="archive.")
    return list(events.order_by("id").values_list("action", "actor_name"))


def test_records_wait_for_their_subject_and_are_shown_to_nobody_else(world):
    feed(world, project(title="<b>刺梨</b>"), project("P2", OTHER, title="别人的"))
    squatter = world.person("squatter", id_number=ME, verified=False)
    assert world.api(squatter).get(OWN).status_code == 403
    me = world.person(id_number=ME)
    (record,) = world.api(me).get(f"{OWN}/records").json()["results"]
    assert (record["id"], record["source"], record["values"]["title"]) == ("P1", "台账", "<b>刺梨</b>")
    for url in ("/archives/me", f"/archives/me?section={PROJECTS}"):
        page = world.portal(me).get(url).text
        assert "&lt;b&gt;刺梨" in page
        assert "别人的" not in page
    assert logged(ME) == [("archive.read", "person")] * 3


def test_an_organizations_archive_is_for_the_administrators_of_the_whole(world):
    feed(world, figures("R1", YEAR, 6000), section=RESEARCH)
    head = world.person("head")
    firm = world.organization(head, FIRM)
    unit = Organization.objects.create(name="实验室", kind=firm.kind, parent=firm, standing="verified")
    rival = world.person("rival")
    world.organization(rival)
    url = f"/api/v1/archives/organizations/{firm.id}"
    officer, unit_head = (
        appoint(world.person("officer"), firm, "agent"),
        appoint(world.person("unit"), unit, "admin"),
    )
    for user in (rival, officer, unit_head):
        assert world.api(user).get(url).status_code == 404
    assert world.api(head).get(url.replace(str(firm.id), str(unit.id))).status_code == 404
    assert world.api(head).get(f"{url}/records").json()["results"][0]["values"]["spending"] == 6000
    assert world.api(head).get(f"{url}/records?section={PROJECTS}").json()["code"] == "wrong_section"
    assert logged(FIRM) == [("archive.read", "head")]


def test_a_steward_opens_an_archive_for_a_purpose_and_a_while(world):
    feed(world, project())
    portal = world.portal(world.steward)
    url = portal.post("/archives/openings", {"archive": "person", "subject": ME, "purpose": "feed_check"}).url
    assert ME not in url
    assert "刺梨保鲜" in portal.get(url).text
    assert logged(ME) == [("archive.opened", "steward"), ("archive.consulted", "steward")]
    assert Event.objects.get(action="archive.consulted").detail["purpose"] == "feed_check"
    Event.objects.filter(action="archive.opened").update(at=timezone.now() - timedelta(minutes=31))
    assert portal.get(url).status_code == 403


def test_the_growth_index_follows_the_documented_example_whoever_else_is_fed(world):
    feed(world, project(year=YEAR - 2), project("P2", level="national"), project("P3", status="stopped"))
    feed(world, project("P4", year=YEAR + 1))
    paper = {"id": "W1", "subject": ME, "year": YEAR - 1, "title": "论文", "indexed": "sci", "role": "other"}
    feed(world, paper, section="person-papers")
    api = world.api(world.person(id_number=ME))
    alone = api.get(OWN).json()
    # 30% of 100 × 4/20; then 25% of 100 × 1/21 more; then 12/28 in place of 4/20.
    assert alone["trend"] == [
        {"year": YEAR - 2 + n, "index": value} for n, value in enumerate([6.0, 7.2, 14.0])
    ]
    assert alone["index"] == 14.0
    feed(world, *(project(f"Q{n}", OTHER) for n in range(20)))
    assert api.get(OWN).json() == alone


def test_the_innovation_index_looks_back_three_years_and_counts_a_year_once(world):
    feed(world, figures("A", YEAR - 3, 6000), figures("B", YEAR, 2000), section=RESEARCH)
    feed(world, figures("年报1", YEAR, 1000), section=RESEARCH, source="年报")
    head = world.person()
    url = f"/archives/organizations/{world.organization(head, FIRM).id}"
    assert [year["index"] for year in world.api(head).get(f"/api/v1{url}").json()["trend"]] == [12.5] * 3 + [
        6.2
    ]
    assert f"{YEAR - 1}: 12.5; {YEAR}: 6.2." in world.portal(head).get(url).text


def test_weights_are_checked_logged_and_apply_to_the_whole_trend(world):
    feed(world, project(year=YEAR - 1))
    api = world.api(world.steward)
    before = api.get(WEIGHTS).json()["weights"]
    nothing = dict.fromkeys(before, 0)
    for wrong in (nothing, {PROJECTS: 1}, before | {PROJECTS: 101}, before | {RESEARCH: 1}):
        assert api.post(WEIGHTS, {"weights": wrong}).json()["code"] == "invalid_weights"
    after = nothing | {PROJECTS: 7}
    assert world.portal(world.steward).post("/archives/indexes/person/weights", after).status_code == 302
    detail = Event.objects.get(action="archive.weights_set").detail
    assert (detail["before"], detail["after"]) == (before, after)
    assert [year["index"] for year in world.api(world.person(id_number=ME)).get(OWN).json()["trend"]] == [
        20,
        20,
    ]


def test_pages_make_no_more_queries_for_more_records(world):
    own, desk = world.portal(world.person(id_number=ME)), world.portal(world.steward)
    visits = [(own, "/archives/me"), (own, f"/archives/me?section={PROJECTS}")]
    visits += [(desk, "/archives"), (desk, "/archives/feeds")]

    def queries():
        with CaptureQueriesContext(connection) as made:
            assert {client.get(url).status_code for client, url in visits} == {200}
        return len(made)

    feed(world, project())
    queries()
    few = queries()
    for source in "abcd":
        feed(world, *(project(f"{source}{n}", title=source) for n in range(10)), source=source)
    assert queries() == few
