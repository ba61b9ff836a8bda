"""Made-up people, their projects and their institutions, and calls that ask about them in SQL."""

from release.access.grants.models import Grant
from release.operations.demo.records import resident_id
from tests.world import fresh

URL = "/api/v1/sql"
CITIES, KINDS, YEARS = ["贵阳", "遵义", "安顺"], ["高校", "企业"], [2021, 2022, 2023]


def category(name, values):
    return {"name": name, "constraints": {"required": True, "enum": values}}


def whole(name, low, high):
    return {
        "name": name,
        "type": "integer",
        "constraints": {"required": True, "minimum": low, "maximum": high},
    }


def link(column, table, reference):
    return {"fields": column, "reference": {"resource": table, "fields": reference}}


def csv(heading, rows):
    return heading + "\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


def institutions(world):
    fields = [{"name": "code", "role": "identifier"}, {"name": "name", "role": "identifier"}]
    fields += [category("kind", KINDS), category("town", CITIES), whole("staff", 0, 100)]
    rows = [(f"I{n}", f"=单位{n}", KINDS[n % 2], CITIES[n % 3], 10 * n) for n in range(6)]
    schema = {"fields": fields, "primaryKey": "code", "privacy": {"unit": "code"}}
    return world.dataset("institutions", rows=csv("code,name,kind,town,staff", rows), schema=schema)


def people(world, **more):
    fields = [
        {"name": "no", "role": "identifier"},
        {"name": "id", "role": "identifier", "format": "resident_id"},
    ]
    fields += [category("city", CITIES), whole("age", 20, 69)]
    rows = [(f"P{n}", resident_id(n, 1980), CITIES[n % 3], 20 + n % 50) for n in range(120)]
    schema = {"fields": fields, "primaryKey": "no", "privacy": {"unit": "no"}}
    return world.dataset("people", rows=csv("no,id,city,age", rows), schema=schema, epsilon="10", **more)


def projects(world, *, hosted=False):
    """Two for each person. If `hosted`, they link to the institutions, which must be declared by then."""
    fields = [
        {"name": "key", "role": "identifier"},
        {"name": "leader"},
        {"name": "host", "role": "identifier"},
    ]
    links = [link("leader", "people", "no"), *[link("host", "institutions", "code")] * hosted]
    rows = [(f"J{n}", f"P{n // 2}", f"I{n % 6}", YEARS[n // 2 % 3], n % 10) for n in range(240)]
    schema = {
        "fields": [*fields, whole("year", 2021, 2023), whole("amount", 0, 10)],
        "primaryKey": "key",
        "foreignKeys": links,
        "privacy": {"unit": "leader", "maxRows": 2},
    }
    return world.dataset(
        "projects", rows=csv("key,leader,host,year,amount", rows), schema=schema, epsilon="10"
    )


def granted(world, holder, dataset, epsilon="5", **scope):
    grant = world.dataset_grant(holder, fresh(dataset), epsilon)
    Grant.objects.filter(id=grant.id).update(**scope)
    return fresh(grant)


def post(api, sql, epsilon="1", url=URL, **more):
    price = {} if "within" in more or epsilon is None else {"epsilon": epsilon}
    return api.post(url, {"sql": sql} | price | more)


def ask(api, sql, epsilon="1", **more):
    response = post(api, sql, epsilon, **more)
    assert response.status_code == 200, response.text
    return response.json()


def quote(api, sql, epsilon="1", **more):
    return ask(api, sql, epsilon, url=f"{URL}/quote", **more)


def spent(*budgets):
    return [float(fresh(budget).epsilon_spent) for budget in budgets]
