from release.access.subjects.models import Petition
from release.data.datasets import actions as datasets
from release.data.uploads import Upload
from tests.gateway.helpers import decide
from tests.release.exits.exact.lists import PEOPLE, as_csv
from tests.world import COMMISSIONER, PURPOSE, fresh, run_jobs

OWN = "/api/v1/subjects/me"
ME, MY_NAME, MY_PHONE = PEOPLE[4][:3]
OTHER = PEOPLE[5][0]
ALL = ["registries", "archives", "datasets"]


def listing(*numbers, scope="甲县"):
    return "身份证号,姓名,起始日期,服务地区\n" + "".join(f"{n},示例,2020-01-01,{scope}\n" for n in numbers)


def look_up(api, number=ME, credential=COMMISSIONER, type="resident_id"):
    question = {"credential": credential, "subject": {"type": type, "id": number}, "purpose": PURPOSE}
    return api.post("/api/v1/lookups", question)


def add_version(world, dataset, people=PEOPLE, **options):
    upload = Upload(as_csv(people).encode())
    version = datasets.add_version(actor=world.steward, dataset=dataset, upload=upload, **options)
    run_jobs()
    if fresh(version).is_held and not options:
        datasets.accept(actor=world.steward, version=version)
    return fresh(version)


def count(world, slug, epsilon="0.1", **more):
    question = {"statistic": "count", "epsilon": epsilon, **more}
    answer = world.api(world.steward).post(f"/api/v1/datasets/{slug}/queries", question)
    assert answer.status_code < 300, answer.text
    return answer.json()


def have_deleted(world, user, parts=ALL, own=OWN, *, run=True):
    sent = world.api(user).post(f"{own}/requests", {"kind": "deletion", "parts": parts})
    petition = Petition.objects.get(id=sent.json()["id"])
    assert decide(world, world.approver, petition, reason="无保存义务").status_code == 200
    if run:
        run_jobs()
    return fresh(petition)
