import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from release.data.datasets.models import Dataset
from release.exits.catalogue import matching
from tests.gateway.helpers import REGISTRY, wrong_fields
from tests.release.exits.catalogue.office import assess, listed, propose, registry, schema_of
from tests.world import COMMISSIONER, ENTERPRISE

URL = "/api/v1/catalogue"


def found(api, **asked):
    return [entry["slug"] for entry in api.get(URL, asked).json()["results"]]


@pytest.mark.parametrize(
    ("query", "matches"),
    [
        ("专家", True),
        ("库", True),
        ("专家职称", True),
        ("职称专家库", True),
        ("专家的职称信息", True),
        ("专家　职称，经费", True),
        ("专家 的 职称", True),
        ("2024年专家", True),
        ("ｒ＆Ｄ经费", True),
        ("科专", True),
        ("专家学历", False),
        ("专家 学历", False),
        ("家专", False),
        ("职家", False),
        ("2020", False),
        ("的", False),
        ("%", False),
        (".*", False),
    ],
)
def test_what_a_query_matches(query, matches):
    fields = [("科技专家库", 8), ("职称\nr&d经费", 3), ("2024年入库", 2)]
    assert (matching.score(matching.words_of(query), "科技专家库", fields) > 0) == matches


def test_a_word_found_whole_beats_its_pieces():
    whole, pieces = (matching.score(["科技项目"], "", [(text, 1)]) for text in ("科技项目", "科技计划项目"))
    assert whole > pieces > 0


def test_a_long_search_is_not_cut_into_pieces():
    title = "全省科技计划项目" * 4
    assert len(title) > matching.LONGEST_CUT
    assert matching.score([title], "", [(f"历年{title}", 1)]) > 0
    assert matching.score([title], "", [("全省科技计划项目", 1)]) == 0
    assert matching.score([title[:24]], "", [("全省科技计划项目", 1)]) > 0


@pytest.mark.slow
def test_search_ranks_names_over_items_over_abstracts_and_filters(world):
    listed(world, world.dataset("experts", **schema_of("职称")), name="科技专家库", update_frequency="annual")
    listed(world, world.dataset("panels", **schema_of("人数")), name="历年评审专家组成情况")
    listed(world, world.dataset("projects", **schema_of("推荐专家")), sharing_class="unconditional")
    world.dataset("firms", description="不含专家。", **schema_of("Ｒ＆Ｄ 经费"))
    listed(world, registry(ENTERPRISE))
    person = world.person()
    api, portal = world.api(person), world.portal(person)
    for asked, expected in [
        ({"q": "专家"}, ["experts", "panels", "projects", "firms"]),
        ({"q": "专家职称"}, ["experts"]),
        ({"q": "r&d经费"}, ["firms"]),
        ({"q": "高企"}, [ENTERPRISE]),
        ({"q": "HIGH-TECH"}, [ENTERPRISE]),
        ({"q": "307/panels"}, ["panels"]),
        ({"q": "专家", "sharing_class": "conditional"}, ["experts", "panels", "firms"]),
        ({"update_frequency": "annual"}, ["experts"]),
        ({"listed": "false"}, ["firms"]),
        ({"kind": "registry", "listed": "true"}, [ENTERPRISE]),
        ({"grade": "core"}, []),
    ]:
        assert found(api, **asked) == expected, asked
        assert [entry.slug for entry in portal.get("/datasets", asked).context["entries"]] == expected, asked
    for asked in ({"q": "长" * 101}, {"q": "a\0"}, {"sharing_class": "secret"}):
        assert wrong_fields(api.get(URL, asked)) == wrong_fields(portal.get("/datasets", asked)) == [*asked]


def test_nothing_on_hold_or_unapproved_is_shown_or_found(world):
    dataset = world.dataset(schema_on_hold=True, **schema_of("罕见病种"))
    listed(world, dataset)
    propose(world, dataset, name="未批准的名称")
    world.dataset("empty", rows="wrong\n1\n")
    person, steward = world.person(), world.api(world.steward)
    api, portal = world.api(person), world.portal(person)
    assert found(steward, q="病种") == ["people"]
    assert (found(api), found(api, q="病种"), found(api, q="未批准")) == (["people"], [], [])
    seen = [portal.get(path).text for path in ("/datasets", "/datasets/people", "/catalogue/dataset/people")]
    seen += [api.get(path).text for path in (URL, f"{URL}/dataset/people")]
    seen += [steward.get(f"{URL}/export?format={format}").text for format in ("csv", "ttl", "jsonld")]
    assert all("People" in text and "病种" not in text and "未批准" not in text for text in seen)
    assert found(world.api(world.person("unchecked", verified=False))) == []


def test_a_registry_shows_once_it_is_loaded_or_listed(world):
    api = world.api(world.partner())
    assert (found(api), found(world.api(world.steward))) == ([], [COMMISSIONER, ENTERPRISE])
    world.registry(REGISTRY)
    assess(world, registry(ENTERPRISE))
    pending = propose(world, registry(ENTERPRISE))
    assert found(api) == [COMMISSIONER]
    world.approve(pending, world.approver)
    assert found(api) == [COMMISSIONER, ENTERPRISE]
    shown = api.get(f"{URL}/registry/{ENTERPRISE}").json()
    assert (shown["lookups"]["subject_type"], shown["queries"]) == ("uscc", None)
    assert shown["listing"]["data_class"] == "organizations"


def test_an_entry_holds_what_a_partner_needs_to_write_a_query(world):
    partner = world.partner()
    world.dataset_grant(partner, world.dataset())
    api = world.api(partner)
    shown = api.get(f"{URL}/dataset/people").json()
    age, field = shown["data_items"]
    assert (age["type"], age["minimum"], age["maximum"], shown["queries"]["max_rows"]) == (
        "integer",
        20,
        80,
        1,
    )
    query = {"statistic": "mean", "column": age["name"], "group_by": [field["name"]], "epsilon": "1"}
    rows = api.post("/api/v1/datasets/people/queries", query).json()["rows"]
    assert [row["field"] for row in rows] == field["categories"]
    assert api.get(f"{URL}/dataset/people").json()["queries"]["budget"]["epsilon"]["remaining"] == "4"


def test_the_number_of_queries_does_not_grow_with_the_catalogue(world):
    api, portal = world.api(world.steward), world.portal(world.steward)

    def queries():
        with CaptureQueriesContext(connection) as made:
            api.get(URL, {"q": "示例"}), api.get(f"{URL}/export"), portal.get("/datasets")
        return len(made)

    listed(world, world.dataset())
    before = queries()
    for slug in ("second", "third"):
        listed(world, world.dataset(slug))
    assert (queries(), Dataset.objects.count()) == (before, 3)
