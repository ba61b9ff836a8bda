"""Requests that are large or deep are refused in few steps and little memory.

Steps are calls of functions, which unlike seconds are the same on a busy machine.
"""

import cProfile
import gzip
import json
import tracemalloc
from io import BytesIO

import pytest

from gateway.errors import Refusal
from tests.fuzzing import parsers
from tests.gateway.helpers import PERSON, problem
from tests.gateway.test_bad_requests import multipart
from tests.gateway.urls.callers import QUESTION, RELEASE

pytestmark = pytest.mark.slow
MAX_STEPS, MAX_MIB = 1_500_000, 48
JSON, MULTIPART = "application/json", "multipart/form-data; boundary=B"
QUERIES, SELECT = "datasets/people/queries/quote", "SELECT COUNT(*) FROM data WHERE "


def cheaply(call, *arguments, **more):
    tracemalloc.start()
    try:
        with cProfile.Profile() as profile:
            result = call(*arguments, **more)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    steps = sum(entry.callcount for entry in profile.getstats())
    assert steps < MAX_STEPS, str(arguments)[:200]
    assert peak < MAX_MIB * 2**20, str(arguments)[:200]
    return result


def asking(**query):
    return QUERIES, {"epsilon": "1"} | query


def test_large_and_deep_json(world):
    world.dataset()
    client, many = world.api(world.steward), 100_000
    client.post(f"/api/v1/{QUERIES}", {"sql": SELECT + "age > 30", "epsilon": "1"})  # Imports the parser.
    for address, body in [
        ("lookups/batch", QUESTION | {"subjects": [{}] * many}),
        ("surveys", {"questions": [{"options": [[]] * many}]}),
        ("federation/runs", {"parties": [None] * many}),
        ("archives/feeders", {"sections": [0] * many}),
        ("archives/indexes/person/weights", {"weights": dict.fromkeys(map(str, range(many // 2)), "")}),
        ("publications/quote", RELEASE | {"epsilon": "1e999999999"}),
        ("publications/quote", RELEASE | {"options": {"columns": ["age"] * 10_000 + ["x"]}}),
        ("publications/quote", RELEASE | {"options": {"where": "age>30;" * many + "x"}}),
        ("publications/quote", RELEASE | {"options": {"where": {"age": [30] * 5000 + ["x"]}}}),
        ("publications/quote", RELEASE | {"options": {"where": "x" + " " * 9 * many + "x"}}),
        asking(queries=[{}] * many),
        asking(statistic="count", group_by=["age"] * many),
        asking(statistic="count", group_by=[{"column": "age", "bins": [*range(many)]}]),
        asking(statistic="count", group_by=[{"column": "age", "width": "1e-999999999"}]),
        asking(statistic="count", where={"age": [30] * 5000 + ["x"]}),
        asking(statistic="count", where={"age": {"gte": "1e999999999"}}),
        asking(sql=SELECT + "(" * 9000 + "age > 1" + ")" * 9000),
        asking(sql=SELECT + "NOT " * 4000 + "age > 1"),
        asking(sql=SELECT + "age > " + "- " * 9000 + "1"),
        asking(sql=SELECT + "age > " + "DATE(" * 8 + "1 x" + ")" * 8),
        asking(sql=SELECT + "age > " + "ARRAY<" * 2000),
        asking(sql=SELECT + "age > " + "INTERVAL " * 2000),
        asking(sql=SELECT + "age > 1 OR " * 500 + "x"),
    ]:
        sent = json.dumps(body, separators=",:")
        answer = cheaply(client.generic, "POST", f"/api/v1/{address}", sent, JSON)
        assert (answer.status_code, len(answer.content) < 2**17) == (400, True), (address, answer.text[:200])


def test_large_bodies_where_files_are_taken(world, settings):
    # The work stops at this limit, and tracing the 12,000 parts that the real one allows takes seconds.
    settings.DATA_UPLOAD_MAX_NUMBER_FIELDS = 200
    world.dataset()
    client = world.api(world.steward)
    file = '--B\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n\r\n'
    for body, kind in [
        (json.dumps({"stack": ["a"] * 2**20}), JSON),
        (multipart(title="a" * 2**22), MULTIPART),
        (multipart(**dict.fromkeys(map(str, range(12_001)), "")), MULTIPART),
        (file * 20_000, MULTIPART),
    ]:
        answer = cheaply(client.generic, "POST", "/api/v1/datasets/people/views", body, kind)
        assert problem(answer) in [(400, "bad_request"), (413, "too_large")]


@pytest.mark.django_db
def test_a_compressed_body_is_not_unpacked(client):
    packed = gzip.compress(json.dumps(PERSON).encode())
    answer = client.post("/api/v1/people", packed, JSON, headers={"Content-Encoding": "gzip"})
    assert problem(answer) == (415, "unsupported_encoding")


def test_a_chunked_body_is_not_taken_for_an_empty_one(world):
    def search(body):
        framing = {"HTTP_TRANSFER_ENCODING": "chunked", "CONTENT_LENGTH": "", "wsgi.input": body}
        return world.api(world.auditor).generic("POST", "/api/v1/audit/search", **framing)

    assert problem(search(body := BytesIO(b'{"who": "admin"}' + b" " * 2**22))) == (411, "length_required")
    assert body.tell() == 1
    assert search(BytesIO()).status_code == 200


@pytest.mark.parametrize(
    ("parser", "reply"),
    [
        (parsers.cas_reply, "<a>" * 35_000 + "</a>" * 35_000),
        (parsers.cas_reply, '<!DOCTYPE a [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">]><a><b>&b;</b></a>'),
        (parsers.oauth_reply, "[" * 250_000),
        (parsers.oauth_reply, json.dumps({"sub": "[" * 250_000})),
        (parsers.oauth_reply, '{"sub": ' + "9" * 250_000 + "}"),
        (parsers.oauth_reply, json.dumps({"a": [[]] * 10_000})),
    ],
    ids=["deep XML", "entities", "deep JSON", "deep JSON in text", "long number", "long list"],
)
def test_replies_from_providers(parser, reply):
    def refused():
        with pytest.raises(Refusal):
            parser(reply)

    cheaply(refused)
