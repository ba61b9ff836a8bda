"""Made-up lists of people, and the steps that the tests of persons, populations and holds share."""

from release.data.datasets import actions as datasets
from release.data.uploads import Upload
from release.ledger import actions as ledger
from release.operations.demo.records import resident_id
from release.privacy.accounting import Spend
from release.privacy.cost import Cost
from tests.world import fresh, run_jobs

ONE = resident_id(1, 1980)
FIELDS = [
    {"name": "project", "title": "项目编号", "role": "identifier"},
    {"name": "number", "title": "身份证号", "role": "identifier"},
    {"name": "field", "title": "领域", "constraints": {"enum": ["农业", "信息"]}},
]
BY_ROW = {"fields": FIELDS[1:]}
BY_PROJECT = {"fields": FIELDS, "privacy": {"unit": "project", "maxRows": 1}}


def projects(serials, of_one=0):
    """A project for each of these people, and `of_one` more that are all one person's."""
    people = [(resident_id(n, 1980), "农业") for n in serials] + [(ONE, "信息")] * of_one
    return "project,number,field\n" + "".join(
        f"P{n},{who},{field}\n" for n, (who, field) in enumerate(people)
    )


def add_version(world, dataset, rows, **hints):
    version = datasets.add_version(
        actor=world.steward, dataset=dataset, upload=Upload(rows.encode(), **hints)
    )
    run_jobs()
    return fresh(version)


def charge(world, dataset, epsilon="0.5"):
    dataset = fresh(dataset)
    return ledger.charge(
        actor=world.steward,
        requester=world.steward,
        budgets=dataset.budgets,
        spend=dataset.current.priced(Spend(Cost.parse(epsilon))),
        version_id=dataset.current_id,
    )
