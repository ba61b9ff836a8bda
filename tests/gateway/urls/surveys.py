from types import SimpleNamespace

from tests.gateway.urls.callers import (
    APPROVER,
    AUDITOR,
    PARTNER,
    PEOPLE,
    STEWARD,
    STEWARDS,
    USERS,
    allow,
    page,
)
from tests.release.exits.surveys import office

# `survey` is open to every verified person, with results, and the partner collects for it.
OVERSEERS = STEWARD | APPROVER | AUDITOR
CONCERNED = OVERSEERS | PEOPLE

TABLE = {
    "/api/v1/surveys": allow(get=USERS | PARTNER, post=STEWARDS),
    "/api/v1/surveys/{survey}": allow(get=CONCERNED | PARTNER, post=STEWARD),
    "/api/v1/surveys/{unsent_survey}": allow(get=STEWARD, post=STEWARD),
    "/api/v1/surveys/{survey}/plan": allow(get=OVERSEERS),
    **{
        f"/api/v1/surveys/{{survey}}/{step}": allow(post=STEWARD)
        for step in ("submit", "withdraw", "open", "extend")
    },
    "/api/v1/surveys/{survey}/close": allow(post=STEWARD | APPROVER),
    "/api/v1/surveys/{survey}/choice": allow(post=PEOPLE),
    "/api/v1/surveys/{survey}/responses": allow(post=PEOPLE),
    "/api/v1/surveys/{survey}/batches": allow(post=PARTNER),
    "/api/v1/surveys/{survey}/rounds/1": allow(get=OVERSEERS),
    "/api/v1/surveys/{survey}/rounds/1/download": allow(get=OVERSEERS),
    "/surveys": page(USERS),
    "/surveys/new": page(STEWARDS),
    "/surveys/{survey}": page(CONCERNED),
    "/surveys/{unsent_survey}/terms": page(STEWARD),
    "/surveys/{unsent_survey}/questions/new/number": page(STEWARD),
    "/surveys/{unsent_survey}/questions/yes_no/{question}": page(STEWARD),
    "/surveys/{survey}/respond": page(CONCERNED),
    "/surveys/{survey}/rounds/1": page(OVERSEERS),
    "/surveys/{survey}/rounds/1/csv": page(OVERSEERS),
}


def objects(world, made):
    survey = office.survey(world, collector=made["partner"].client_id)
    for start in (0, 50):
        office.collect(survey, range(start, start + 50))
    unsent = office.survey(world, until="editing")
    question = SimpleNamespace(pk=unsent.design.questions[0].key)
    return {"survey": survey, "unsent_survey": unsent, "question": question}
