from django.utils import timezone

from gateway import keys
from release.data.archives import feeding, permits, subject_records
from release.data.archives.sections import SECTIONS
from release.data.uploads import Upload
from release.operations.demo.records import credit_code, resident_id
from tests.world import fresh, run_jobs

ME, OTHER, FIRM = resident_id(1, 1975), resident_id(2, 1976), credit_code(7)
YEAR = timezone.localdate().year
PROJECTS, RESEARCH = "person-projects", "organization-research"
HEADER = "记录编号,身份证号,年度,项目名称,级别,本人角色,状态,经费（万元）,操作\n"


def project(id="P1", subject=ME, **changes):
    """Worth 4 points."""
    usual = {"year": YEAR, "title": "刺梨保鲜", "level": "provincial", "role": "lead", "status": "running"}
    return {"id": id, "subject": subject, **usual, "funding": 30, **changes}


def feeder(world, *sections, name="项目系统"):
    partner = world.partner(name)
    permit = permits.propose(
        actor=world.steward, client_id=partner.client_id, sections=sections or [PROJECTS]
    )
    world.approve(permit, world.approver)
    return partner


def feed(world, *records, section=PROJECTS, source="台账"):
    return feeding.send_records(
        actor=world.steward, section=SECTIONS[section], records=records, source=source
    )


def send(client, *records, section=PROJECTS, **more):
    return client.post(f"/api/v1/archives/sections/{section}/records", {"records": records, **more})


def feed_file(world, content, section=PROJECTS):
    upload = Upload(content.encode() if isinstance(content, str) else content)
    sent = feeding.send_file(actor=world.steward, section=SECTIONS[section], upload=upload, source="台账")
    run_jobs()
    return fresh(sent)


def outcome(counts):
    return {name: count for name, count in counts.items() if count}


def held(subject=ME):
    return subject_records.records_of(keys.subject_token(subject))
