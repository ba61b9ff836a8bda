"""Registries, archives, surveys and the log: features whose input is a list of items."""

import numpy as np
import polars as pl

from gateway.audit import chaining
from gateway.audit.models import Event
from release.operations.demo.records import resident_id
from tests.benchmarks.datasets import resident_ids
from tests.benchmarks.sweep.cases import Shape, cases
from tests.benchmarks.sweep.commands import shuzha
from tests.benchmarks.sweep.datasets import load
from tests.release.data.archives import office as archives
from tests.release.data.pushes.system import given_leave, held
from tests.release.data.registries.office import Office, as_file
from tests.release.exits.surveys import office as surveys
from tests.world import COMMISSIONER, PURPOSE

ASKED = {"credential": COMMISSIONER, "purpose": PURPOSE}


def credentials(people, each=1):
    """Each person's follow one another, a month apart."""
    numbers = np.arange(people * each)
    starts = np.datetime64("2005-01-01") + 30 * (numbers // people)
    columns = {"起始日期": starts, "截止日期": starts + 20, "证书编号": [f"K{n}" for n in numbers]}
    return pl.DataFrame({"身份证号": resident_ids(numbers % people), **columns})


def registry(meter, table):
    api, office = meter.api, Office(meter.world)
    for name, rows in (("a list", table), ("it again, changed", table.with_columns(服务地区=pl.lit("甲村")))):
        change = meter.call(f"API: comparing {name}", office.send, rows.write_csv()).json()["id"]
        meter.call(f"page: previewing {name}", meter.portal.get, f"/registries/changes/{change}")
        meter.call(f"API: applying {name}", api.post, f"/api/v1/imports/{change}/apply")
    meter.call("page: the report", meter.portal.get, f"/registries/changes/{change}/report")
    meter.call("page: the registry", meter.portal.get, f"/registries/{COMMISSIONER}")
    partner, people = office.partner, table["身份证号"].unique(maintain_order=True)
    meter.call("API: a lookup", office.ask, people[0])
    subjects = [{"type": "resident_id", "id": each} for each in people[:100]]
    meter.call("API: a batch", partner.post, "/api/v1/lookups/batch", ASKED | {"subjects": subjects})
    sent = ASKED | {"file": as_file(people.to_frame().write_csv())}
    job = meter.call("API: a bulk job", partner.post, "/api/v1/bulk-lookups", sent, "multipart").json()["id"]
    meter.call("API: its answers", partner.get, f"/api/v1/bulk-lookups/{job}/download")
    meter.call("API: rolling back", api.post, f"/api/v1/imports/{change}/rollback")


cases("registry", holders=1000)(lambda meter, count: registry(meter, credentials(count)))
cases("registry", records_each=15)(lambda meter, count: registry(meter, credentials(50, count)))


@cases("pushes", rows=500)
def pushes(meter, count):
    shape = Shape(people=count)
    load(meter, shape)
    for into, target, rows in (
        ("registry", COMMISSIONER, [held(each) for each in resident_ids(np.arange(count))]),
        ("dataset", "people", shape.table(1).to_dicts()),
    ):
        system = given_leave(meter.world, into, target, name=into)
        with meter.step(f"API: to a {into}"):
            told, state = system.push(*rows)
            assert state == "applied", told


def archive(meter, people, each):
    lines = (
        f"P{n},{resident_id(1 + n % people, 1975)},{archives.YEAR - n % 5},项目{n},省部级,主持,在研,30,\n"
        for n in range(people * each)
    )
    url, content = f"/api/v1/archives/sections/{archives.PROJECTS}/files", archives.HEADER + "".join(lines)
    for name in ("a file", "it again"):
        sent = {"file": as_file(content), "source": "台账"}
        meter.call(f"API: {name}", meter.api.post, url, sent, "multipart")
    assert len(archives.held()) == each
    me = meter.world.person(id_number=archives.ME)
    meter.call("API: one's own", meter.world.api(me).get, "/api/v1/archives/me")
    meter.call("page: one's own", meter.world.portal(me).get, "/archives/me")
    meter.call("API: all of one's data", meter.world.api(me).post, "/api/v1/subjects/me/export", {})
    sent = {"table": "person", "population": "archived"}
    meter.call("API: compiling a dataset", meter.api.post, "/api/v1/archives/compilations", sent)


cases("archives", subjects=300)(lambda meter, count: archive(meter, count, 2))
cases("archives", records_each=30)(lambda meter, count: archive(meter, 5, count))


def survey(meter, questions, answers, count):
    collector = meter.world.partner()
    with meter.step("writing and opening it"):
        made = surveys.survey(meter.world, questions, collector=collector.client_id)
    url, api = f"/surveys/{made.id}", meter.world.api(collector)
    meter.call("page: the survey", meter.portal.get, url)
    reports = [surveys.report(made, answers) for _ in range(10)]
    responses = [
        {"id_number": resident_id(n, 1990), "report": reports[n % 10]} for n in range(max(count, 100))
    ]
    meter.call("API: a batch", api.post, f"/api/v1{url}/batches", {"round": 1, "responses": responses})
    meter.call("API: closing", meter.api.post, f"/api/v1{url}/close")
    meter.call("API: the results", meter.api.get, f"/api/v1{url}/rounds/1")
    meter.call("page: the results", meter.portal.get, f"{url}/rounds/1")


@cases("surveys", responses=100)
def many_responses(meter, count):
    survey(meter, surveys.EVERY_KIND, surveys.ANSWERS, count)


@cases("surveys", options=20)
def many_options(meter, count):
    options = [f"选项{n}" for n in range(count + 1)][-200:]
    questions = [{"kind": kind, "text": kind, "options": options} for kind in ("single", "multiple")]
    survey(meter, [questions[0], questions[1] | {"most": 2}], [options[0], options[:2]], 100)


@cases("audit", slow_seconds=5, entries=2000)
def audit(meter, count):
    said = ASKED | {"disclosed": [], "as_of": "2027-01-01", "holds": True}
    partner = meter.world.partner()
    who = {"actor_id": partner.actor_id, "actor_name": partner.name, "target": f"grant:{partner.id}"}
    Event.objects.bulk_create(
        Event(action="lookup.answered", subject=f"{n:032x}", detail=said, **who) for n in range(count)
    )
    api, portal = meter.world.visitors["auditor"]
    with meter.step("sealing"):
        chaining.seal()
    meter.call("API: a search", api.post, "/api/v1/audit/search", {"action": "lookup"})
    meter.call("page: a search", portal.post, "/audit", {"who": partner.name}, follow=True)
    meter.call("API: the export", api.post, "/api/v1/audit/export", {})
    meter.call("page: the export", portal.post, "/audit/export/csv", {})
    meter.call("API: verifying", api.post, "/api/v1/audit/verification")
    with meter.step("shuzha backup"):
        shuzha("backup", meter.folder / "backup")
