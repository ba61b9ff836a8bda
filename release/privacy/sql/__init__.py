"""SQL under differential privacy. The arguments are in docs/privacy/query-methods.md.

`read` and `plan` use public facts. Only `measure` sees true rows. `fit` and `answer` see what it drew.
"""

from release.privacy.accounting import Spend
from release.privacy.sql.answers import Answer, answer, serving
from release.privacy.sql.cells import allowed
from release.privacy.sql.forecasts import Forecast, Plan, epsilon_for, plan, suffices
from release.privacy.sql.measurements import Measurement, fit
from release.privacy.sql.measuring import Noisy, measure
from release.privacy.sql.passes import Tables
from release.privacy.sql.sources import Catalogue, Scan, Source, prepare, row_bytes
from release.privacy.sql.statement import Statement, read
from release.privacy.sql.text import folded, statements, words
from release.privacy.sql.truth import truth

__all__ = [
    "Answer",
    "Catalogue",
    "Forecast",
    "Measurement",
    "Noisy",
    "Plan",
    "Scan",
    "Source",
    "Statement",
    "Tables",
    "allowed",
    "answer",
    "epsilon_for",
    "fit",
    "folded",
    "measure",
    "plan",
    "prepare",
    "read",
    "row_bytes",
    "run",
    "serving",
    "statements",
    "suffices",
    "truth",
    "words",
]


def run(tables: Tables, planned: Plan) -> list[Answer]:
    """A rehearsal, held to the plan's cost."""
    found = fit(measure(tables, planned, Spend(planned.cost, concentrated=planned.concentrated)))
    return [
        answer(statement, [each for each in found if place in each.statements])
        for place, statement in enumerate(planned.statements)
    ]
