import csv
import io

import pytest

from release.exits.surveys import actions
from release.privacy.local.questions import build_question
from release.privacy.local.results import Estimate, Measure, too_few
from tests.release.exits.surveys import office

FUNDS = office.EVERY_KIND[4]


def test_a_key_that_nobody_holds_has_no_mean(world):
    survey = office.survey(world, [FUNDS | {"most": 1}], epsilon="10", collector=world.partner().client_id)
    office.collect(survey, range(200), [{"省级": 100}])
    actions.close_round(actor=world.steward, survey=survey)
    url, portal = f"/surveys/{survey.id}/rounds/1", world.portal(world.steward)
    rows = world.api(world.steward).get(f"/api/v1{url}").json()["questions"][0]["estimates"]
    nobody, all = (row for row in rows if row["measure"] == "holders_mean")
    assert (nobody["too_few"], nobody["value"], nobody["consistent"]) == (True, None, None)
    assert (all["too_few"], all["value"]) == (False, pytest.approx(100, abs=5))
    assert portal.get(url).text.count("Too few to tell") == 1
    portal.cookies["django_language"] = "zh-hans"
    text = portal.get(f"{url}/csv", HTTP_ACCEPT_LANGUAGE="zh-hans").content.decode("utf-8-sig")
    assert not any(letter.isascii() and letter.isalpha() for letter in text)
    assert list(csv.reader(io.StringIO(text)))[5][3:] == ["", "", "", "", "人数太少，无法判断"]


@pytest.mark.parametrize(
    ("share", "reach", "mean", "expected"),
    [
        (0.5, 0.1, (40, 60), [False, False]),
        (0.5, 0.1, (0, 100), [False, True]),
        # By chance, a share of nothing sometimes stands just clear of 0.
        (0.11, 0.1, (0, 60), [False, True]),
        (1.03, 0.5, (40, 60), [True, False]),
    ],
)
def test_what_is_all_noise_is_too_few_to_tell(share, reach, mean, expected):
    rows = [
        Estimate("国家", Measure.SHARE, share, share - reach, share + reach, share),
        Estimate("国家", Measure.HOLDERS_MEAN, 50, *mean, 50),
    ]
    assert too_few(build_question(**FUNDS), rows) == expected
