"""Results that are JSON, with `rules` as the example."""

import io
import re
import zipfile
from dataclasses import replace

import pytest

from gateway.errors import Invalid
from gateway.messages import Message
from release.exits.publications.labels import options_in_words
from release.exits.publications.models import Publication
from release.exits.release_requests.forms import ReleaseForm
from release.privacy import choosing
from release.privacy.method import Option, OptionKind
from release.privacy.registry import METHODS
from release.tables import manifest
from tests.release.exits.publications.calls import ask, download, refusal, step
from tests.release.privacy.tables import MIXED
from tests.world import run_jobs

SCHEMA = {
    "fields": [
        {"name": "id", "role": "identifier"},
        {"name": "item", "constraints": {"enum": ["<b>茶", "米", "盐"]}},
    ],
    "privacy": {"unit": "id", "maxRows": 3},
}
ROWS = "id,item\n" + "".join(f"p{n},<b>茶\np{n},米\n" for n in range(900))


def test_a_document_is_reviewed_shown_signed_and_downloaded(world):
    world.dataset(rows=ROWS, schema=SCHEMA, epsilon="10")
    steward, approver, portal = (
        world.api(world.steward),
        world.api(world.approver),
        world.portal(world.steward),
    )
    form = {"purpose": "研究", "epsilon": "9", "delta": "0", "columns": ["item"], "top": "1"}
    quoted = re.search(
        r'name="quoted" value="(\w+)"', portal.post("/datasets/people/release/rules", form).text
    )
    portal.post("/datasets/people/release/rules", form | {"quoted": quoted[1]})
    id = Publication.objects.get().id
    step(approver, id, "approve")
    run_jobs()
    evidence = approver.get(f"/api/v1/publications/{id}/review").json()
    assert (evidence["quality"], evidence["itemsets"][0]["true"], evidence["missed"]) == ("good", 900, [])
    page = world.portal(world.approver).get(f"/publications/{id}").text
    assert "itemset by itemset" in page
    assert "item=&lt;b&gt;茶 &amp; item=米" in page.replace(" & ", " &amp; ")
    assert refusal(download(steward, id, "json")) == (409, "not_published")

    step(approver, id, "publish")
    document, package = download(steward, id, "json"), download(steward, id, "package").content
    assert document.json()["itemsets"][0]["items"] == ["item=<b>茶", "item=米"]
    manifest.verify(package)
    assert zipfile.ZipFile(io.BytesIO(package)).read("result.json") == document.content
    link = re.search(r'href="([^"]+)">JSON<', portal.get(f"/publications/{id}").text)[1]
    assert portal.get(link).content == document.content
    assert download(steward, id).content.decode("utf-8-sig").startswith("if,then,support,")
    assert portal.get(f"/publications/{id}/rows").status_code == 200
    filtered = steward.get(f"/api/v1/publications/{id}/download", {"format": "json", "lift__gt": "1"})
    assert refusal(filtered) == (400, "invalid_filter")


def test_a_table_has_no_json(world):
    world.dataset()
    steward, approver = world.api(world.steward), world.api(world.approver)
    id = ask(steward, method="tables").json()["id"]
    step(approver, id, "approve")
    run_jobs()
    step(approver, id, "publish")
    assert refusal(download(steward, id, "json")) == (400, "unknown_format")


def test_a_choice_is_offered_read_and_worded():
    option = Option("how", OptionKind.CHOICE, Message("How"), Message(""), (("a", Message("First way")),))
    method = replace(METHODS["laplace"], options=(option,))

    def form(how):
        sent = {"purpose": "研究", "epsilon": "1", "delta": "0", "how": how}
        return ReleaseForm(sent, method=method, schema=MIXED, names_recipient=False)

    chosen = form("a")
    assert (chosen.is_valid(), chosen.options, form("b").is_valid()) == (True, {"how": "a"}, False)
    assert options_in_words(method, MIXED, chosen.options) == [("How", "First way")]
    with pytest.raises(Invalid, match="one of: a"):
        choosing.choice(option, ["a"])
