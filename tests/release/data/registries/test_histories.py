"""Any sequence of imports and rollbacks answers like a dictionary that replays the imports still applied."""

import random
from datetime import date, timedelta

import pytest
from django.utils import timezone

from release.data.registries import records
from release.data.registries.models import CredentialType
from tests.release.data.registries.office import ANN, BO, CAI, counted, refusal, table

SUBJECTS, STARTS, SCOPES = (ANN, BO, CAI), (date(2018, 1, 1), date(2020, 2, 29)), ("甲", "乙")
ENDS, REVOCATIONS = (date(2021, 6, 30), date(2150, 1, 1)), (date(2019, 1, 1), date(2022, 1, 1))
APPOINTMENTS = [(subject, start, scope) for subject in SUBJECTS for start in STARTS for scope in SCOPES]


def replay(imports, today):
    held = {}
    for _, mode, rows in imports:
        if mode == "replace":
            for key, (end, revoked) in held.items():
                held[key] = end, min(revoked or today, today)
            held |= rows
        else:
            for key, (end, revoked) in rows.items():
                old_end, old_revoked = held.get(key, (None, None))
                held[key] = end or old_end, revoked or old_revoked
    return held


def holds(held, subject, day):
    return any(
        who == subject and start <= day <= (end or date.max) and day < (revoked or date.max)
        for (who, start, _), (end, revoked) in held.items()
    )


def some_rows(chance, revocable):
    return {
        key: (chance.choice([None, *ENDS]), chance.choice([None, *REVOCATIONS]) if key in revocable else None)
        for key in chance.sample(APPOINTMENTS, chance.randint(1, 4))
    }


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_imports_and_rollbacks_answer_like_a_plain_model(office, seed):
    chance, today, imports = random.Random(seed), timezone.localdate(), []
    kind = CredentialType.objects.get(slug=office.slug)
    days = [day + timedelta(step) for day in (*STARTS, *ENDS, *REVOCATIONS, today) for step in (-1, 0, 1)]
    for _ in range(14):
        if imports and chance.random() < 0.4:
            chosen = chance.choice(imports)
            response = office.step(chosen[0], "rollback")
            if response.status_code == 200:
                imports.remove(chosen)
            else:
                assert refusal(response) == (409, "built_upon")
                assert chosen is not imports[-1]
        else:
            mode = chance.choice(["merge", "merge", "replace"])
            rows = some_rows(chance, APPOINTMENTS if mode == "replace" else replay(imports, today))
            content = table(
                *(
                    f"{subject},{start},{end or ''},{revoked or ''},{scope}"
                    for (subject, start, scope), (end, revoked) in rows.items()
                )
            )
            imports.append((office.load(content, "add", mode=mode), mode, rows))
            assert counted(office.preview(content, mode=mode)) == {"unchanged": len(rows)}
        held = replay(imports, today)
        for subject in SUBJECTS:
            stored = list(records.held_by(kind, subject))
            answers = [any(row.holds_on(day) for row in stored) for day in days]
            assert answers == [holds(held, subject, day) for day in days]
        if imports:
            subject, day = chance.choice(SUBJECTS), chance.choice(days)
            assert office.ask(subject, as_of=day).json()["holds"] == holds(held, subject, day)
